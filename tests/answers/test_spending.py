"""Caps, prices and prompt caching, checked against the server's own count of what it billed."""

import asyncio

import pytest
from support.asking import CHAT, CLAUDE, GPT, changed, requests_for
from support.fake_models import Fault, Says

from aspect_ci.answers import Asker, Budget, OverBudget, estimate
from aspect_ci.common.errors import InputError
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
    outcome = run(requests_for(SHORT, tasks=20, arms=("base", "head")), max_cost=0.11, batch=batch)
    assert 0.095 < bill(server) == pytest.approx(outcome.spent) and outcome.spent <= 0.11
    stopped = outcome.endings.count("missing")
    assert outcome.endings == ["complete"] * (40 - stopped) + ["missing"] * stopped
    [note] = outcome.notes
    assert note.startswith(f"{stopped} calls") and "max_cost ($0.11)" in note


@pytest.mark.parametrize("batch", [False, True])
def test_a_cap_at_half_the_cost_leaves_whole_pairs(server, run, settings, batch):
    server.reply, server.delay = lambda _: "x" * 12_000, 0.02
    requests = requests_for(CLAUDE, 10, 3, ("base", "head"), kb=20_000, task_size=4000)
    cap = estimate(requests, settings(batch=batch)).cost / 2
    outcome = run(requests, max_cost=cap, batch=batch)
    base, head = outcome.endings[::2], outcome.endings[1::2]
    assert base == head and 10 <= base.count("complete") < 30 and bill(server) <= cap


def test_a_pull_request_runs_side_by_side_on_a_cap_close_to_its_cost(server, run):
    server.reply, server.delay = lambda _: Says("x" * 2000, thinking="t" * 10_000), 0.1
    requests = requests_for(CLAUDE, 12, 1, ("base", "head"), kb=12_000, task_size=12_000)
    outcome = run(requests, max_cost=1)
    assert set(outcome.endings) == {"complete"} and len(server.requests) == 24
    assert outcome.spent > 0.85 and server.peak >= 4


def test_single_questions_about_one_task_are_not_held_to_fit_together(server, settings):
    async def judge():
        async with Asker(settings(max_cost=0.1)) as asker:
            return await asyncio.gather(*map(asker.ask, requests_for(arms="abcdef")))

    assert {answer.ending for answer in asyncio.run(judge())} == {"complete"}


def test_long_thinking_is_not_cut_off_by_default(server, run, model):
    server.reply = lambda _: Says("done", thinking="hmm " * 60_000)
    assert run(requests_for(model)).endings == ["complete"] and len(server.requests) == 1


@pytest.mark.parametrize("batch", [False, True])
def test_a_limit_that_the_cap_lowered_never_truncates(server, run, model, batch):
    server.reply = lambda prompt: Says("done", thinking="hmm " * 30_000 * ("task 0" in prompt))
    outcome = run(requests_for(model, tasks=20), max_cost=1.5, batch=batch)
    assert set(outcome.endings) == {"complete"} and len(server.requests) == 21
    assert outcome.spent == pytest.approx(bill(server)) and outcome.notes

    requests = requests_for(model, arms=("other",))
    for _ in range(2):  # so it was not stored
        [answer] = run(requests, max_cost=0.1, batch=batch).answers
        assert answer.ending == "missing" and "max_cost" in answer.reason


def test_a_model_that_rejects_the_default_limit_gets_a_lower_one(server, run):
    server.reject = lambda body: body["max_tokens"] > 32_000 and "max_tokens: at most 32000"
    outcome = run(requests_for(tasks=3))
    assert set(outcome.endings) == {"complete"} and "16,000 tokens" in outcome.notes[0]
    with pytest.raises(InputError, match="at most 32000"):
        run(requests_for(changed(CLAUDE, max_tokens=50_000)))


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize("model", [CHAT, GPT])
def test_thinking_is_billed_once_wherever_it_is_counted(server, run, model, apart):
    server.reply, server.thinking_apart = lambda _: Says("x" * 200, thinking="t" * 20_000), apart
    [answer] = run(requests_for(model, kb=1192)).answers
    assert answer.usage == Usage(input=300, output=5050)
    assert answer.cost == pytest.approx((300 * 2 + 5050 * 10) / 1e6)


@pytest.mark.parametrize("model", [CHAT, GPT])
def test_a_projects_dearer_tier_is_not_used_or_else_is_billed(server, run, model):
    server.project_tier = "priority"
    [usual] = run(requests_for(model)).answers
    server.reject = lambda body: "service_tier" in body and "service_tier is not allowed"
    [dearer] = run(requests_for(model), fresh=True).answers
    assert dearer.cost == pytest.approx(2 * usual.cost)
    assert usual.cost == usual.uncached_cost == dearer.uncached_cost


def test_the_estimate_knows_claudes_newer_tokenizer(server, run, settings):
    def estimated(name):
        return estimate(requests_for(changed(CLAUDE, model=name), kb=40_000), settings())

    older = estimated("claude-sonnet-4-6").input_tokens
    assert estimated(CLAUDE.model).input_tokens == pytest.approx(1.3 * older, rel=0.01)
    server.prompt_cache.density = 1.3
    run(requests_for(arms=("base",), kb=40_000))
    both = requests_for(arms=("base", "head"), kb=40_000)
    assert estimate(both, settings()).input_tokens == run(both).answers[1].usage.input


@pytest.mark.parametrize("batch", [False, True])
def test_calls_wait_for_reservations_that_may_be_released(server, run, batch):
    outcome = run(requests_for(SHORT, tasks=30), max_cost=0.03, batch=batch)
    assert set(outcome.endings) == {"complete"} and server.peak <= 2


def test_broken_streams_count_toward_the_cap(server, run):
    server.reply = lambda _: Fault.CUT
    outcome = run(requests_for(SHORT, kb=40_000), max_cost=0.15)
    assert 0 < bill(server) <= 0.15 and "max_cost" in outcome.answers[0].reason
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
