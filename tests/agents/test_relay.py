import asyncio
import json
import socket
import time
from types import SimpleNamespace

import aiohttp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.asking import until
from support.fake_model_clouds import MODELS, FakeClouds
from support.fake_models import TRANSIENT, ErrorEvent, Says
from support.tool_models import Uses

from aspect_ci.agents.arrival import Arrival, distinctive_lines, lines_of
from aspect_ci.agents.calls import Refused, checked
from aspect_ci.agents.placement import Placement
from aspect_ci.agents.relay import Relay
from aspect_ci.answers import Asker, AskSettings, Request
from aspect_ci.answers.gateway import Gateway
from aspect_ci.answers.throttle import Throttle
from aspect_ci.records.answer import AgentWork, Answer, Prompt, Usage
from aspect_ci.records.base import CellId
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.suite import Tree

CODEX = ModelSpec.model_validate({"agent": "codex", "model": "gpt-6.2-sol"})
CLAUDE_CODE = ModelSpec.model_validate({"agent": "claude-code", "model": "claude-sonnet-5-6"})
HELLO = [{"role": "user", "content": "Hello"}]
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def as_agent(models, cache, act, model=CODEX, max_cost=25):
    """Runs `act(http, relay)` against a relay on loopback. Returns the relay and the answer."""
    relays = []

    async def run_agent(request, session):
        listener = socket.create_server(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with Relay(model, Gateway(session).forward, Arrival(set())) as relay:
            watching = asyncio.create_task(relay.watch(listener))
            async with aiohttp.ClientSession(url) as http:
                await act(http)
            watching.cancel()
        relays.append(relay)
        return Answer(work=AgentWork(files={}, calls=tuple(e.usage for e in relay.exchanges)))

    async def main():
        request = Request(CellId("r", "t", "m", "a", 1), model, Prompt(shared="", rest="x"))
        async with Asker(AskSettings(cache, models.env, max_cost, retry_wait=0.001)) as asker:
            return [answer async for _, answer in asker.answers([request], run_agent)]

    [answer] = asyncio.run(main())
    return relays[0], answer


def test_only_calls_to_the_entrys_model_get_through(models, tmp_path):
    async def act(http):
        for method, path in (
            ("GET", "/v1/responses"),
            ("GET", "/v1/batches"),
            ("POST", "/v1/files"),
            ("POST", "/v1/messages"),
            ("POST", "/v1/responses/resp_1/cancel"),
        ):
            assert (await http.request(method, path, json={})).status == 404
        assert (await http.post("/v1/responses", data=b"[1")).status == 400
        assert not models.requests
        tools = [{"type": "web_search"}, {"type": "mcp"}, {"type": "function", "name": "f"}]
        inner = {"type": "additional_tools", "tools": tools}
        body = {"model": "dearer", "input": [*HELLO, inner], "tools": tools, "service_tier": "x"}
        reply = await http.post("/v1/responses", json=body, headers={"openai-project": "other"})
        assert "***" in (text := await reply.text()) and "dummy-openai-key" not in text

    models.reply = lambda prompt: "The key is dummy-openai-key."
    relay, _ = as_agent(models, tmp_path, act)

    [call] = models.requests
    assert (call.model, call.body["max_output_tokens"]) == ("gpt-6.2-sol", 64_000)
    assert (
        call.body["tools"] == call.body["input"][1]["tools"] == [{"type": "function", "name": "f"}]
    )
    assert call.body["service_tier"] == "default" and "openai-project" not in call.headers
    assert call.headers["authorization"] == "Bearer dummy-openai-key"
    assert "dummy-openai-key" not in relay.transcript.text("", "")


def test_a_broken_stream_never_reaches_the_agent_and_each_call_has_its_own_price(models, tmp_path):
    outcomes = iter([outcome for fault in TRANSIENT for outcome in (fault, "Whole.")])
    models.reply = lambda prompt: next(outcomes)

    async def act(http):
        for number in range(len(TRANSIENT)):
            path, field = [("responses", "input"), ("chat/completions", "messages")][number % 2]
            body = {field: [{"role": "user", "content": f"{number}" + "word" * 40_000}]}
            text = await (await http.post(f"/v1/{path}", json=body | {"stream": True})).text()
            assert "Whole." in text and "Half" not in text

    relay, answer = as_agent(models, tmp_path, act)

    billed = [Usage(**vars(call.tokens)) for call in models.requests if not call.fault]
    assert list(answer.calls) == billed and len(billed) == len(TRANSIENT)
    # Together they pass the size at which a single call costs more.
    dollars = sum(usage.input * 2 + usage.output * 10 for usage in billed) / 1e6
    assert answer.uncached_cost == pytest.approx(dollars)
    assert not relay.agent_hung_up


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", ["messages", "chat/completions", "responses"])
def test_commands_and_skills_are_read_from_the_models_tool_calls(models, tmp_path, path, stream):
    calls = [
        ("Bash", {"command": "uv run pytest -k 'é'"}),
        ("Skill", {"skill": "money"}),
        ("Write", {"file_path": ".claude/skills/written/SKILL.md", "command": "no shell"}),
        ("shell", {"command": ["bash", "-lc", "cat .agents/skills/tax/SKILL.md"]}),
        ("Read", {"file_path": "/repo/.claude/skills/vat/SKILL.md"}),
    ]
    replies = iter(Uses(json.dumps(input), tool=tool) for tool, input in calls)
    models.reply, models.chunk = lambda prompt: next(replies), 5
    tool = {"function": {"name": "Bash"}} if "chat" in path else {"name": "Bash"}
    body = {"input" if path == "responses" else "messages": HELLO, "tools": [tool]}

    async def act(http):
        for _ in calls:
            assert (await http.post(f"/v1/{path}", json=body | {"stream": stream})).ok

    relay, _ = as_agent(models, tmp_path, act, CLAUDE_CODE if path == "messages" else CODEX)

    assert relay.activity.commands == ("uv run pytest -k 'é'", "cat .agents/skills/tax/SKILL.md")
    assert relay.activity.skills == ("money", "tax", "vat")


def test_rate_limits_cost_an_agent_nothing(models, tmp_path):
    outcomes = iter([ErrorEvent("rate_limit_exceeded", "Try again in 1ms.")] * 9)
    models.reply = lambda prompt: next(outcomes, "Whole.")
    body = {"input": [{"role": "user", "content": "word " * 20_000}], "stream": True}

    async def act(http):
        assert (await http.post("/v1/responses", json=body)).ok

    as_agent(models, tmp_path, act, max_cost=1)


def test_a_rate_limit_holds_back_an_agents_other_calls(models, tmp_path, monkeypatch):
    times, slowed, slow_down = [], [], Throttle.slow_down
    monkeypatch.setattr(Throttle, "slow_down", lambda *args: slowed.append(slow_down(*args)))
    models.retry_after = 0.4
    models.reply = lambda _: times.append(time.monotonic()) or (times[1:] and "ok") or TRANSIENT[0]

    async def act(http):
        first = asyncio.create_task(http.post("/v1/responses", json={"input": HELLO}))
        await until(lambda: slowed or first.done())
        await asyncio.gather(first, http.post("/v1/responses", json={"input": HELLO}))

    as_agent(models, tmp_path, act)

    assert slowed and len(times) == 3 and times[1] - times[0] >= 0.39


def test_a_cap_lowers_an_agents_limit_without_cutting_its_answers(models, tmp_path):
    models.reply, models.delay = lambda prompt: Says("Whole.", thinking="hmm " * 21_000), 0.05
    thinking = {"type": "enabled", "budget_tokens": 18_000}
    body = {"messages": HELLO, "max_tokens": 64_000, "thinking": thinking}

    async def act(http):
        for reply in await asyncio.gather(
            *(http.post("/v1/messages", json=body) for _ in "abcdefgh")
        ):
            assert (await reply.json())["stop_reason"] == "end_turn"

    as_agent(models, tmp_path, act, CLAUDE_CODE, max_cost=4)

    assert min(call.body["max_tokens"] for call in models.requests) < 64_000


def test_no_other_model_answers_and_an_hours_caching_has_its_price(models, tmp_path):
    block = {"type": "text", "text": "word" * 10_000, "cache_control": {"ttl": "1h"}}
    body = {"messages": [{"role": "user", "content": [block]}], "fallbacks": [{"model": "dearer"}]}

    async def act(http):
        reply = await http.post("/v1/messages", json=body | {"stream": True})
        assert "dearer" not in await reply.text()

    _, answer = as_agent(models, tmp_path, act, CLAUDE_CODE)

    assert answer.cost == pytest.approx((10_000 * 4 + 10) / 1e6)


@pytest.mark.parametrize(
    "api, expected",
    [
        ("messages", {"output_config": {"effort": "max"}}),
        ("responses", {"reasoning": {"effort": "max"}}),
        ("chat", {"reasoning_effort": "max"}),
    ],
)
def test_the_relay_sets_the_effort_of_an_agent_that_cannot(api, expected):
    aider = CLAUDE_CODE.model_copy(update={"agent": "aider", "effort": "max"})
    assert checked(b"{}", api, aider)[0].items() >= expected.items()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("cloud", MODELS)
def test_an_agent_reaches_a_cloud_in_the_first_partys_words(tmp_path, cloud, stream):
    agent, path = ("codex", "responses") if cloud == "azure" else ("claude-code", "messages")
    body = {"input" if cloud == "azure" else "messages": HELLO, "stream": stream}

    async def act(http):
        reply = await http.post(f"/v1/{path}", json=body, headers={"anthropic-beta": "new"})
        text = await reply.text()
        assert "Key: ***" in text and text.startswith("event: " if stream else "{")

    with FakeClouds(lambda prompt: f"Key: dummy-{cloud}-key-0000") as clouds:
        env = {name: value.replace("-key", "-key-0000") for name, value in clouds.env.items()}
        model = ModelSpec.model_validate(f"{agent}:{cloud}:{MODELS[cloud]}")
        _, answer = as_agent(SimpleNamespace(env=env), tmp_path, act, model)

    assert answer.cost > 0 and len(clouds.requests) == 1


def test_a_slow_provider_is_not_the_agents_fault(models, tmp_path):
    models.delay = 1.5

    async def act(http):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(http.post("/v1/responses", json={"input": HELLO}), 1.2)

    relay, answer = as_agent(models, tmp_path, act, CODEX.model_copy(update={"timeout": 1}))

    assert relay.agent_hung_up and not relay.limit and answer.cost > 0


@pytest.mark.parametrize(
    "part",
    [
        {"type": "document", "source": {"type": "url", "url": "http://127.0.0.1/a.pdf"}},
        {"type": "image_url", "image_url": {"url": "http://127.0.0.1/a.png"}},
        {"type": "input_file", "file_url": "http://127.0.0.1/a.pdf"},
    ],
)
def test_the_provider_is_not_made_to_fetch(part):
    with pytest.raises(Refused, match="by its address"):
        checked(json.dumps({"input": [{"content": [part]}]}).encode(), "responses", CODEX)


KEYS = st.sampled_from(["type", "tools", "max_tokens", "stream", "stream_options", "source", "n"])
VALUES = st.recursive(
    st.none() | st.floats() | st.text(max_size=3) | st.sampled_from(["shell", "image", "\ud83d"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@quick
@given(VALUES)
def test_any_body_is_refused_or_bounded(value):
    try:
        body, most = checked(json.dumps(value).encode(), "chat", CODEX)
    except Refused:
        return
    assert body["model"] == CODEX.model and most > 0 and "n" not in body
    json.dumps(body, allow_nan=False, ensure_ascii=False).encode()


@quick
@given(
    st.lists(st.text('ab "\\é→:1`', max_size=40), max_size=5),
    st.sampled_from(["{}", "     7\t{}", "7→{}", "docs/a.md:7:{}", "{}\r"]),
    st.booleans(),
)
def test_lines_arrive_however_a_tool_shows_them(lines, shape, as_json):
    shown = "\n".join(map(shape.format, lines))
    arrival = Arrival(lines_of(lines))
    arrival.read({"input": [{"output": json.dumps({"output": shown}) if as_json else shown}]})
    assert arrival.seen == lines_of(lines)


def test_text_from_elsewhere_is_not_taken_for_the_kb(tmp_path):
    (tmp_path / "cart.py").write_text("    def total(prices, discount=0):\n")
    asked, own = "Always keep prices in whole cents.", "Never round a price before the end."
    kb = {"AGENTS.md": f"def total(prices, discount=0):\n---\n{asked}\nTests\n{own}"}
    placement = Placement(frozenset(), kb, tuple(kb), "")
    lines = distinctive_lines(placement, Tree(tmp_path, "", {"cart.py": ""}), f"Fix it. {asked}")
    assert lines == {"Tests", own}

    arrival = Arrival(lines)
    arrival.read({"system": "Tests matter.", "messages": [{"role": "assistant", "content": own}]})
    assert not arrival.seen
