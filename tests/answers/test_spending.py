"""Caps, prices and prompt caching, checked against the server's own count of what it billed."""

import asyncio

import pytest
from support.asking import CHAT, CLAUDE, GPT, changed, requests_for
from support.fake_models import Fault

from aspect_ci.answers import Budget, OverBudget, estimate
from aspect_ci.records.answer import Usage

SHORT = changed(CLAUDE, max_tokens=1000)  # about a cent a call, at worst


def bill(server):
    """At the list prices of Sonnet 5.6 and gpt-6.2-sol."""
    total = 0
    for call in server.requests:
        if used := call.tokens:
            plain = used.input - used.cache_read - used.cache_write
            cost = plain * 2 + used.cache_read * 0.1 + used.cache_write * 2.5 + used.output * 10
            total += cost / 1e6 / (1 + call.batch)
    return total


@pytest.mark.parametrize("batch", [False, True])
def test_the_cap_holds_with_calls_in_flight(server, run, batch):
    server.reply, server.delay = lambda _: "x" * 4000, 0.02
    outcome = run(requests_for(SHORT, tasks=20, arms=("base", "head")), max_cost=0.1, batch=batch)
    assert 0.085 < bill(server) == pytest.approx(outcome.spent) and outcome.spent <= 0.1
    stopped = outcome.endings.count("missing")
    assert outcome.endings == ["complete"] * (40 - stopped) + ["missing"] * stopped
    [note] = outcome.notes
    assert note.startswith(f"{stopped} calls") and "max_cost ($0.1)" in note


@pytest.mark.parametrize("batch", [False, True])
def test_calls_wait_for_reservations_that_may_be_released(server, run, batch):
    outcome = run(requests_for(SHORT, tasks=30), max_cost=0.03, batch=batch)
    assert set(outcome.endings) == {"complete"} and server.peak <= 2


def test_broken_streams_count_toward_the_cap(server, run):
    server.reply = lambda _: Fault.CUT
    outcome = run(requests_for(SHORT, kb=40_000), max_cost=0.2)
    assert 0 < bill(server) <= 0.2 and "max_cost" in outcome.answers[0].reason
    assert "may have cost up to" in outcome.notes[-1]


def test_a_cap_of_zero_still_serves_stored_answers(server, run):
    run(requests_for())
    assert run(requests_for(tasks=2), max_cost=0).endings == ["complete", "missing"]
    assert len(server.requests) == 1


def test_an_unpriced_model_has_no_cost_and_a_token_cap(server, run, settings):
    server.reply = lambda _: "x" * 4000
    requests = requests_for(changed(SHORT, model="unheard-of"), tasks=10)
    assert estimate(requests, settings()).cost is None
    outcome = run(requests, max_tokens=5000)
    assert outcome.spent is None and {answer.cost for answer in outcome.answers} == {None}
    assert 4000 < sum(call.tokens.input + call.tokens.output for call in server.requests) <= 5000
    assert "5,000 tokens" in outcome.notes[0]


def test_an_own_server_is_not_billed_at_the_providers_prices(server, run):
    model = changed(CHAT, base_url=f"{server.url}/v1")
    assert run(requests_for(model)).answers[0].cost is None
    priced = changed(model, price={"input": 1, "output": 3})
    [answer] = run(requests_for(priced), fresh=True).answers
    assert answer.cost == pytest.approx((answer.usage.input + 3 * answer.usage.output) / 1e6)


def test_a_server_that_counts_nothing_gives_no_figures(server, run, model):
    server.count_tokens = False
    outcome = run(requests_for(changed(model, max_tokens=1000), tasks=5), max_cost=0.025)
    assert outcome.spent is None and outcome.endings.count("complete") == 2
    assert {(answer.usage, answer.cost) for answer in outcome.answers} == {(None, None)}


@pytest.mark.parametrize("model", [CLAUDE, GPT])
def test_each_prefix_is_written_once_and_then_read(server, run, settings, model):
    server.delay = 0.2
    requests = requests_for(model, 5, 3, ("base", "head"), kb=8000, task_size=4000)
    outcome = run(requests)
    assert sum(answer.usage.cache_write for answer in outcome.answers) == 2 * (2000 + 5 * 1000)
    assert all(a.usage.cache_read + a.usage.cache_write == 3000 for a in outcome.answers)
    assert outcome.spent == pytest.approx(bill(server))
    assert outcome.spent < 0.3 * sum(answer.uncached_cost for answer in outcome.answers)


@pytest.mark.parametrize("model", [CLAUDE, GPT])
def test_text_that_is_used_once_pays_no_surcharge(run, model):
    outcome = run(requests_for(model, tasks=3, kb=8000, task_size=8000))
    assert sum(answer.usage.cache_write for answer in outcome.answers) == 2000


def test_an_older_openai_model_gets_no_breakpoints(server, run):
    outcome = run(requests_for(changed(GPT, model="gpt-5.2"), tasks=2, kb=8192))
    assert [answer.usage.cache_read for answer in outcome.answers] == [0, 2048]
    assert len(server.requests) == 2


def test_a_prefixs_writer_that_fails_holds_nobody_up(server, run):
    server.reply = lambda prompt: Fault.TOO_LONG if "task 0" in prompt else "fine"
    assert run(requests_for(tasks=3, kb=8000)).endings == ["missing", "complete", "complete"]


def test_the_estimate_is_near_the_bill_and_calls_nothing(server, run, settings):
    server.reply = lambda _: "x" * 2000
    run(requests_for(arms=("base",)))
    server.requests.clear()
    requests = requests_for(arms=("base",)) + requests_for(CLAUDE, 5, 3, kb=8000, task_size=4000)
    guess = estimate(requests, settings())
    assert (guess.calls, guess.cached, guess.output_tokens) == (15, 1, 15 * 500)
    assert not server.requests
    assert guess.cost == pytest.approx(run(requests).spent, rel=0.1)
    assert estimate(requests, settings()).cost == 0


def test_a_cancelled_waiter_frees_its_place():
    async def scenario():
        budget, worst = Budget(0.015, 0), Usage(input=0, output=1000)
        first = await budget.reserve(CLAUDE, worst)
        second, third = (asyncio.create_task(budget.reserve(CLAUDE, worst)) for _ in range(2))
        await asyncio.sleep(0)
        first.settle(Usage(input=0, output=100))
        second.cancel()  # granted, but not yet awake
        (await third).fail()
        with pytest.raises(OverBudget):
            await budget.reserve(CLAUDE, worst)
        return budget.spent

    assert asyncio.run(asyncio.wait_for(scenario(), 30)) == pytest.approx(0.001)
