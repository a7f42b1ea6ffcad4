"""A provider's bad day gives the clean result, a missing answer or a clear error: never a score."""

import socket
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx2
import pytest
from support.asking import CLAUDE, GPT, changed, requests_for, stored_files
from support.fake_models import TRANSIENT, ErrorEvent, Fault, flaky

from aspect_ci.answers import anthropic_client, caller
from aspect_ci.answers.caller import ATTEMPTS
from aspect_ci.answers.failure import from_error
from aspect_ci.common.errors import InputError, Unavailable

both_ways = pytest.mark.parametrize("batch", [False, True], ids=["stream", "batch"])


@both_ways
def test_a_third_of_calls_failing_ends_in_the_same_answers(server, run, model, batch, tmp_path):
    requests = requests_for(model, tasks=30, samples=3, arms=("base", "head"))
    clean = run(requests, batch=batch, cache=tmp_path / "clean")
    server.requests.clear()
    server.reply = flaky(server.reply, 0.3)
    rough = run(requests, batch=batch, cache=tmp_path / "rough")

    faults = [call.fault for call in server.requests if call.fault]
    assert set(faults) == set(TRANSIENT) and len(faults) > 0.25 * len(server.requests)
    assert len(server.requests) - len(faults) == len(requests)
    varying = {"created", "cost"} if batch else {"created"}  # stragglers are streamed
    assert [a.model_dump(exclude=varying) for a in rough.answers] == [
        a.model_dump(exclude=varying) for a in clean.answers
    ]


def test_an_outage_is_retried_then_missing_and_never_stored(server, run, model, tmp_path):
    reply = server.reply
    unpaid = TRANSIENT[: TRANSIENT.index(Fault.DROP)]
    requests = requests_for(model, tasks=len(unpaid))
    faults = {r.prompt.text: fault for r, fault in zip(requests, unpaid, strict=True)}
    server.reply, server.retry_after = faults.get, 0.001
    outcome = run(requests, retry_wait=0.0001)
    assert {(a.ending, a.text, a.cost) for a in outcome.answers} == {("missing", "", None)}
    assert len(server.requests) >= ATTEMPTS * len(requests) and not stored_files(tmp_path)
    assert any("got no answer" in note for note in outcome.notes)
    server.reply = reply
    assert set(run(requests).endings) == {"complete"}


@pytest.mark.parametrize(
    "fault, tries", [(Fault.GARBAGE, 2), (Fault.CUT, 4), (Fault.DROP, 4), (Fault.STREAM_ERROR, 4)]
)
def test_a_model_that_never_gives_a_whole_reply_is_not_paid_on_and_on(
    server, run, model, fault, tries, tmp_path
):
    server.reply = lambda _: fault
    outcome = run(requests_for(changed(model, concurrency=1), tasks=20))
    assert {(a.ending, a.text) for a in outcome.answers} == {("missing", "")}
    assert max(Counter(call.prompt for call in server.requests).values()) == tries
    assert len(server.requests) < 20 * tries and not stored_files(tmp_path)


def test_a_rate_limit_after_http_200_is_not_billed(server, run, model):
    turned_away = ErrorEvent("rate_limit_exceeded", "Rate limit reached. Please try again in 2ms.")
    tries = Counter()
    server.reply = lambda p: tries.update([p]) or ("fine" if tries[p] > 2 else turned_away)
    outcome = run(requests_for(model, tasks=20, kb=100_000), max_cost=2)
    assert set(outcome.endings) == {"complete"} and outcome.notes == []


def test_the_wait_in_an_errors_message_is_honoured(server, run, model):
    times, busy = [], ErrorEvent("slow_down", "Please try again in 0.2s. Visit our 2 pages.")
    server.reply = lambda _: times.append(time.monotonic()) or (times[1:] and "ok") or busy
    run(requests_for(model))
    assert times[1] - times[0] >= 0.19


@pytest.mark.parametrize(
    "said, seconds",
    [("in 28ms.", 0.028), ("in 1m2.5s", 62.5), ("after 35 seconds or", 35), ("in 2 tries", None)],
)
def test_waits_are_read_as_providers_word_them(said, seconds):
    assert from_error({"message": f"Please retry {said}"}).retry_after == seconds


@pytest.mark.parametrize(
    "code", ["credit_balance_exhausted", "project_spend_limit_exceeded", "insufficient_quota"]
)
def test_no_quota_as_an_event_stops_the_run(server, run, code):
    server.reply = lambda _: ErrorEvent(code)
    with pytest.raises(Unavailable, match="No quota"):
        run(requests_for(GPT))
    assert len(server.requests) == 1


def test_other_events_are_refusals_or_a_busy_provider(server, run):
    server.reply = lambda _: ErrorEvent("cyber_policy")
    assert run(requests_for(GPT)).endings == ["refused"] and len(server.requests) == 1
    assert {from_error({"code": c}).kind for c in ("slow_down", "server_is_overloaded")} == {"busy"}


@both_ways
@pytest.mark.parametrize(
    "fault, error, words",
    [
        (Fault.BAD_KEY, InputError, "key was refused.*_API_KEY"),
        (Fault.FORBIDDEN, InputError, "may not do that"),
        (Fault.UNKNOWN_MODEL, InputError, "no such model.*model's name"),
        (Fault.NO_QUOTA, Unavailable, "No quota"),
        (Fault.NO_CREDIT, Unavailable, "credit balance"),
        (Fault.BAD_REQUEST, InputError, "not valid.*`models`"),
    ],
)
def test_what_would_fail_every_call_stops_the_run(server, run, model, fault, error, words, batch):
    server.reply = lambda _: fault
    with pytest.raises(error, match=words) as raised:
        run(requests_for(model, tasks=5, kb=2000), batch=batch)
    assert model.label in str(raised.value)
    assert sum(not call.batch for call in server.requests) <= 1


def test_an_error_stops_the_calls_in_flight(server, run):
    server.reply = lambda prompt: Fault.NO_QUOTA if len(server.requests) == 4 else Fault.STALL
    with pytest.raises(Unavailable):
        run(requests_for(tasks=4))


@both_ways
@pytest.mark.parametrize("fault, ending", [(Fault.TOO_LONG, "missing"), (Fault.POLICY, "refused")])
def test_a_fault_of_one_prompt_spares_the_others(server, run, model, fault, ending, batch):
    server.reply = lambda prompt: fault if "task 0" in prompt else "fine"
    assert run(requests_for(model, tasks=2), batch=batch).endings == [ending, "complete"]
    assert len(server.requests) == 2


def test_a_rejected_prompt_is_missing_once_the_model_has_answered_others(server, run):
    run(requests_for(tasks=1))
    server.reply = lambda _: Fault.BAD_REQUEST
    assert run(requests_for(tasks=2)).endings == ["complete", "missing"]


def test_a_server_that_is_not_running_costs_nothing(run):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {"ANTHROPIC_API_KEY": "dummy"}
        env["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        outcome = run(requests_for(), env=env, max_cost=0.161)  # room for one worst case
    assert "connection failed" in outcome.answers[0].reason and outcome.spent == 0


def test_a_silent_stream_is_tried_again(server, run, monkeypatch):
    monkeypatch.setattr(anthropic_client, "TIMEOUT", httpx2.Timeout(30, read=0.5))
    server.reply = lambda _: Fault.STALL if len(server.requests) == 1 else "fine"
    assert run(requests_for()).answers[0].text == "fine"


def test_an_endless_answer_meets_a_deadline(server, run, monkeypatch):
    monkeypatch.setattr(caller, "DEADLINE", 0.2)
    server.reply = lambda _: Fault.STALL
    assert "no whole answer" in run(requests_for()).answers[0].reason


def test_a_long_retry_after_is_not_waited_for(server, run):
    server.reply, server.retry_after = lambda _: Fault.RATE_LIMIT, 7200
    assert set(run(requests_for(changed(CLAUDE, concurrency=2), tasks=50)).endings) == {"missing"}
    assert len(server.requests) == 2


def test_retry_after_is_honoured(server, run):
    times = []
    server.retry_after = 0.2
    server.reply = lambda _: times.append(time.monotonic()) or (times[1:] and "ok") or TRANSIENT[0]
    run(requests_for())
    assert times[1] - times[0] >= 0.19


def test_retry_after_may_be_seconds_or_a_date():
    assert from_error({}, 429, {"retry-after": "7"}).retry_after == 7
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert 3000 < from_error({}, 429, {"retry-after": date}).retry_after <= 3600
