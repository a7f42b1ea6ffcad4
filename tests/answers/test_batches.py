import asyncio
import itertools

import pytest
from support.asking import CHAT, changed, interrupt, requests_for
from support.fake_models import Fault

from aspect_ci.answers import batches
from aspect_ci.common.errors import InputError


def tickets(cache):
    return list((cache / "answers" / "batches").glob("*/*.json"))


def stop_while_waiting(server, requests, settings):
    steps = []
    server.hold_batches, server.batch_fault = True, steps.append
    asyncio.run(interrupt(requests, settings, lambda: "poll" in steps))
    server.hold_batches = False


@pytest.mark.parametrize("fresh", [False, True])
def test_a_batch_is_picked_up_again(server, run, settings, model, tmp_path, fresh):
    stop_while_waiting(server, requests_for(model, tasks=3), settings(batch=True, fresh=fresh))
    outcome = run(requests_for(model, tasks=4), batch=True, fresh=fresh)
    assert set(outcome.endings) == {"complete"} and len(server.requests) == 4
    assert outcome.spent == pytest.approx(sum(answer.cost for answer in outcome.answers))
    assert not tickets(tmp_path)


def test_results_that_this_run_does_not_want_are_kept(server, run, settings):
    stop_while_waiting(server, requests_for(tasks=3), settings(batch=True))
    run(requests_for(tasks=1), batch=True)
    assert all(answer.reused for answer in run(requests_for(tasks=3)).answers)


def test_a_batch_whose_confirmation_was_lost_is_found(server, run, model):
    server.batch_fault = lambda step: Fault.HANG_UP if step == "created" else None
    assert set(run(requests_for(model, tasks=2), batch=True).endings) == {"complete"}
    assert len(server.batches) == 1


@pytest.mark.parametrize("steps", [("create",), ("created", "list"), ("poll",), ("results",)])
def test_a_batch_out_of_reach_is_missing_until_the_next_run(server, run, model, steps):
    server.retry_after = 0.001
    server.batch_fault = lambda step: Fault.SERVER_ERROR if step in steps else None
    assert run(requests_for(model), batch=True).endings == ["missing"]
    server.batch_fault = lambda step: None
    assert run(requests_for(model), batch=True).endings == ["complete"]
    assert len(server.requests) == 1


def test_passing_faults_of_the_batch_api_change_nothing(server, run, model):
    faults = itertools.cycle([Fault.RATE_LIMIT, None, None, None, Fault.HANG_UP, None, None])
    server.batch_fault = lambda step: next(faults)
    assert set(run(requests_for(model, tasks=3), batch=True).endings) == {"complete"}
    assert [call.batch for call in server.requests] == [True] * 3


def test_a_batch_that_the_provider_no_longer_has_is_sent_again(server, run, settings, model):
    stop_while_waiting(server, requests_for(model), settings(batch=True))
    server.batches.clear()
    assert run(requests_for(model), batch=True).endings == ["complete"]


def test_a_bad_key_stops_the_run_and_keeps_the_batch(server, run, settings, tmp_path):
    stop_while_waiting(server, requests_for(), settings(batch=True))
    server.batch_fault = lambda step: Fault.BAD_KEY
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY"):
        run(requests_for(), batch=True)
    assert tickets(tmp_path)


def test_a_run_without_batch_does_not_wait_for_one(server, run, settings):
    stop_while_waiting(server, requests_for(), settings(batch=True))
    server.hold_batches = True
    assert run(requests_for()).endings == ["complete"]


def test_a_gateway_without_batches_is_streamed_with_a_note(server, run, model):
    server.batch_fault = lambda step: Fault.UNKNOWN_MODEL
    outcome = run(requests_for(model), batch=True)
    assert outcome.endings == ["complete"] and "full price" in outcome.notes[0]


def test_an_own_server_is_streamed(server, run):
    outcome = run(requests_for(changed(CHAT, base_url=f"{server.url}/v1")), batch=True)
    assert not server.batches and "without a batch" in outcome.notes[0]


@pytest.mark.parametrize("limit, value", [("MAX_REQUESTS", 2), ("MAX_BYTES", 1500)])
def test_large_batches_are_split(server, run, monkeypatch, limit, value):
    monkeypatch.setattr(batches, limit, value)
    assert set(run(requests_for(tasks=5, kb=1000), batch=True).endings) == {"complete"}
    assert [batch["count"] for batch in server.batches.values()] == [2, 2, 1]
