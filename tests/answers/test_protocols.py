"""What goes over the wire, and how each API's replies are read."""

import asyncio
from dataclasses import replace
from typing import get_args

import anthropic
import openai
import pytest
from anthropic.types import message_create_params
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletion, ChatCompletionChunk, completion_create_params
from openai.types.responses import response_create_params
from pydantic import TypeAdapter
from support.asking import CHAT, CLAUDE, GPT, changed, requests_for
from support.fake_model_wire import Responses
from support.fake_models import Says

from aspect_ci.answers import Asker
from aspect_ci.answers.failure import from_error
from aspect_ci.answers.reply import ENDINGS, Reply
from aspect_ci.records.answer import MAX_ANSWER, Prompt, Turn, Usage

both_ways = pytest.mark.parametrize("batch", [False, True], ids=["stream", "batch"])


@both_ways
def test_an_answer_has_its_text_tokens_and_cost(server, run, model, batch):
    server.reply = lambda _: Says("é😀\u2028x" * 50, thinking="hmm " * 50)
    server.chunk, server.served_by = 7, "snapshot-1"
    outcome = run(requests_for(model, kb=392), batch=batch)
    [answer] = outcome.answers
    assert (answer.text, answer.ending) == ("é😀\u2028x" * 50, "complete")
    assert (answer.usage, answer.served_by) == (Usage(input=100, output=100), "snapshot-1")
    assert answer.uncached_cost == pytest.approx((100 * 2 + 100 * 10) / 1e6)
    assert answer.cost == outcome.spent == pytest.approx(answer.uncached_cost / (1 + batch))
    assert [call.batch for call in server.requests] == [batch]


@both_ways
@pytest.mark.parametrize("ending", ["truncated", "refused"])
def test_cut_off_and_refused_answers_are_results(server, run, model, ending, batch):
    server.reply = lambda _: Says("so far", ending)
    for _ in range(2):
        [answer] = run(requests_for(model), batch=batch).answers
        assert (answer.text, answer.ending) == ("so far", ending) and answer.reason
    assert len(server.requests) == 1


def test_an_ending_we_do_not_know_is_never_scored(server, run, model):
    server.reply = lambda _: Says("half", "out_of_gpus")
    [answer] = run(requests_for(model)).answers
    assert (answer.ending, answer.text) == ("missing", "") and "out_of_gpus" in answer.reason
    assert len(server.requests) == 2


def test_an_answer_past_the_size_limit_is_truncated(server, run):
    server.reply, server.chunk = lambda _: "x" * (MAX_ANSWER + 1), 100_000
    [answer] = run(requests_for(changed(CLAUDE, max_tokens=MAX_ANSWER))).answers
    assert (answer.ending, len(answer.text)) == ("truncated", MAX_ANSWER)


def test_a_character_split_between_events_is_joined(server, run, model):
    server.reply, server.chunk = lambda _: "\ud83d\ude00 \ud83d", 1
    assert run(requests_for(model)).answers[0].text == "😀 \ufffd"


@pytest.mark.parametrize("shared, rest", [("", "task"), ("kb", ""), ("kb", "\n"), ("\n", "task")])
def test_no_blank_block_is_sent(server, run, model, shared, rest):
    request = replace(requests_for(model)[0], prompt=Prompt(shared=shared, rest=rest))
    assert run([request]).endings == ["complete"]
    assert server.requests[0].prompt == shared + rest


def test_a_repair_turn_sends_the_conversation_and_is_never_batched(server, settings, model):
    first = requests_for(model)[0]
    repair = replace(first, history=(Turn(answer="", feedback="No edit."),))

    async def converse():
        async with Asker(settings(batch=True)) as asker:
            return await asyncio.gather(asker.ask(repair), asker.ask(repair))

    one, two = asyncio.run(converse())
    assert one.text == two.text and (one.reused, two.reused) == (False, True)
    [call] = server.requests
    assert call.prompt == f"{first.prompt.text}\n\n(empty)\n\nNo edit." and not call.batch


def _complete(value):
    """Pydantic validates iterables lazily."""
    if isinstance(value, dict):
        return {key: _complete(item) for key, item in value.items()}
    return value if isinstance(value, str | int | bool) else [_complete(item) for item in value]


@pytest.mark.parametrize(
    "model, params",
    [
        (CLAUDE, message_create_params.MessageCreateParamsStreaming),
        (GPT, response_create_params.ResponseCreateParamsStreaming),
        (CHAT, completion_create_params.CompletionCreateParamsStreaming),
    ],
)
def test_bodies_hold_only_what_the_sdks_declare(server, run, model, params):
    history = (Turn(answer="a", feedback="b"),)
    requests = requests_for(changed(model, effort="low"), samples=2, kb=5000)
    run([replace(request, history=history) for request in requests])
    body, adapter = server.requests[0].body, TypeAdapter(params)
    assert _complete(adapter.validate_python(body)) == body  # an unknown key would be dropped
    assert "temperature" not in body and "'low'" in str(body)
    assert model is not GPT or body["store"] is False


def test_every_ending_that_the_sdks_list_is_accounted_for():
    needs_a_feature_we_do_not_use = {"pause_turn", "schema_enforcement_failed"}
    listed = set(get_args(anthropic.types.StopReason))
    assert listed - ENDINGS.keys() == needs_a_feature_we_do_not_use
    reasons = openai.types.chat.chat_completion.Choice.__annotations__["finish_reason"]
    assert set(get_args(reasons)) <= ENDINGS.keys()


def test_the_sdks_own_readers_accept_the_fake_server(server):
    server.reply, server.chunk = lambda _: Says("hello there", thinking="hm"), 3
    messages = [{"role": "user", "content": "hi"}]
    with anthropic.Anthropic(api_key="dummy", base_url=server.url) as claude:
        with claude.messages.stream(model="m", max_tokens=9, messages=messages) as stream:
            assert stream.get_final_text() == "hello there"
        params = {"model": "m", "max_tokens": 9, "messages": messages}
        batch = claude.messages.batches.create(requests=[{"custom_id": "a", "params": params}])
        [line] = claude.messages.batches.results(batch.id)
        assert line.result.message.content[-1].text == "hello there"
    with openai.OpenAI(api_key="dummy", base_url=f"{server.url}/v1") as gpt:
        assert gpt.responses.create(model="m", input="hi").output_text == "hello there"
        with gpt.responses.stream(model="m", input="hi") as stream:
            assert stream.get_final_response().output_text == "hello there"
        whole = gpt.chat.completions.create(model="m", messages=messages)
        ChatCompletion.model_validate(whole.to_dict())
        for chunk in gpt.chat.completions.create(model="m", messages=messages, stream=True):
            ChatCompletionChunk.model_validate(chunk.to_dict())


@pytest.mark.parametrize(
    "fields, word, message",
    [
        ({"api": "chat"}, "'stream_options'", "Extra inputs are not permitted: stream_options"),
        ({"api": "chat", "base_url": True}, "'max_tokens'", "Use 'max_completion_tokens' instead."),
        ({}, "service_tier", "Unknown parameter: 'service_tier'."),
        ({}, "prompt_cache", "Unknown parameter: 'prompt_cache_options'."),
    ],
)
def test_an_optional_parameter_that_a_server_rejects_is_left_out(
    server, run, fields, word, message
):
    server.reject = lambda body: message if word in str(body) else None
    model = changed(GPT, **fields | {"base_url": fields.get("base_url") and f"{server.url}/v1"})
    assert run(requests_for(model, tasks=3)).endings == ["complete"] * 3


def test_a_server_that_cut_the_prompt_gives_no_score(server, run):
    count = server.prompt_cache.count
    server.prompt_cache.count = lambda *call: (replace(count(*call)[0], input=4096), [])
    request = requests_for(changed(CHAT, base_url=f"{server.url}/v1"))[0]
    [answer] = run([replace(request, prompt=Prompt(shared="", rest="word " * 9000))]).answers
    assert answer.ending == "missing" and "context size" in answer.reason


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner)
        | st.dictionaries(st.sampled_from(["error", "message", "code", "type", "details"]), inner)
    ),
    max_leaves=8,
)


@hypothesis_settings(derandomize=True, deadline=None, database=None)
@given(_JSON, st.none() | st.integers(300, 599), st.text())
def test_any_error_body_is_read(body, status, retry_after):
    failure = from_error(body, status, {"retry-after": retry_after})
    assert str(failure) and (failure.retry_after or 0) >= 0
    assert failure.transient or status is None or status < 500


@hypothesis_settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text()))
def test_pieces_join_to_the_whole_text(pieces):
    reply = Reply(ending="complete")
    for piece in pieces:
        reply.add(piece)
    assert reply.answer().text == "".join(pieces)


def test_an_answer_that_fills_its_limit_is_truncated_whatever_the_server_says(server, run):
    server.reply = lambda _: "x" * 40
    assert run(requests_for(changed(GPT, max_tokens=10))).endings == ["truncated"]


def test_a_server_that_names_its_model_last_is_still_watched_for_a_change(server, run, monkeypatch):
    events = Responses.events

    def nameless_opening(*arguments):
        opening, *rest = events(*arguments)
        del opening[0]["response"]["model"]
        return opening, *rest

    monkeypatch.setattr(Responses, "events", nameless_opening)
    server.served_by = "june"
    assert run(requests_for(GPT, arms=("base",))).notes == []
    server.served_by = "july"
    outcome = run(requests_for(GPT, arms=("base", "head")))
    assert [answer.served_by for answer in outcome.answers] == ["july", "july"]


def test_a_local_context_that_other_calls_filled_means_fewer_calls():
    body = {"code": 500, "message": "Context size has been exceeded.", "type": "server_error"}
    assert from_error(body).kind == "busy"
    assert from_error(body | {"code": 400}).kind == "unanswerable"
