"""Which cells a run pays for."""

import asyncio
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from support.fake_models import FakeModels
from support.nights import MODEL, night
from support.reader import reading, scripted
from support.shop import CART, FIX, HIDDEN_TESTS

from aspect_ci.history.entry import History, Samples, TaskState
from aspect_ci.pipeline.aiming import aim, read_kb
from aspect_ci.pipeline.aiming.nights import input_digests, is_idle, setup_digest
from aspect_ci.pipeline.aiming.rounds import rotation
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.plan import make_plan, open_suite
from aspect_ci.records.answer import Answer
from aspect_ci.records.run import Observation
from aspect_ci.suite import Selection

FACTS = {"kind": "facts", "rules": [], "probes": []}


@pytest.fixture
def planned(shop, monkeypatch):
    """A pool of 8 tasks on taxes and 52 others. Gives the aimed plan, and the one before that."""
    monkeypatch.setenv("ASPECT_CI_CACHE", str(shop.cache))
    del shop.config["reader"], shop.config["samples"]
    shop.configure(repo={"kb": ["**/AGENTS.md"]})
    for number in range(59):
        place = "shop/tax/rates.py" if number < 8 else "shop/cart.py"
        shop.task(f"{'tax' if number < 8 else 'other'}-{number}", touches={"paths": [place]})
    shop.base = shop.commit({"shop/tax/rates.py": "RATE = 1\n"})

    def plan(edit=None, history=None, options=None, **selection):
        async def ask(request):
            return Answer(text=scripted(reading(**FACTS | (edit or {})))(request.prompt.text))

        selection = Selection(**{"base": shop.base} | selection)
        with open_suite(shop.root, selection) as (project, suite):
            whole = make_plan(project, suite, options or RunOptions())
            read = asyncio.run(read_kb(whole, ask))
            return aim(read, history(whole) if history else History()), whole

    return plan


def sizes(plan):
    return Counter((r.cell.task.partition("-")[0], r.cell.arm) for r in plan.requests)


def test_a_general_edit_gets_many_tasks_once_and_what_the_user_sets_is_honoured(shop, planned):
    shop.commit({"AGENTS.md": "Be careful.\n"})
    plan, _ = planned()
    assert (len(plan.tasks), len(plan.requests), plan.guards) == (45, 90, frozenset())
    assert len(planned(samples=2)[0].requests) == 180
    assert len(planned(full=True)[0].requests) == 360
    assert len(planned(tasks=("tax-1",))[0].requests) == 6


def test_a_nested_file_aims_at_its_folder_and_keeps_a_guard(shop, planned):
    shop.commit({"shop/tax/AGENTS.md": "Rates are whole numbers.\n"})
    plan, _ = planned()
    assert sizes(plan)["tax", "head"] == sizes(plan)["tax", "base"] == 39
    assert len(plan.guards) == 6 and not any("tax" in task for _, task in plan.guards)
    assert plan.choice == "Chose 14 of 60 tasks: 8 near the edit (shop/tax), 6 as a guard."


def week_of(whole, arm, state=None):
    samples = {
        f"{repo}/{task}": Samples(
            inputs=inputs, observations=[Observation(status="resolved", score=1)]
        )
        for ((repo, task), _), inputs in input_digests(whole, arm).items()
    }
    scores = dict.fromkeys(samples, (0, 1))
    return [
        night(
            day,
            [],
            state={"samples": samples, "scores": scores} | (state or {}),
            tasks=dict.fromkeys(samples, TaskState(digest="")),
            created=datetime.now(UTC) - timedelta(days=7 - day),
            setup=setup_digest(whole),
        )
        for day in range(7)
    ]


def test_the_base_arm_is_pooled_from_nights_with_the_same_prompts_since_the_last_move(
    shop, planned
):
    shop.commit({"AGENTS.md": "Be careful.\n"})
    plan, _ = planned(history=lambda whole: History(tuple(week_of(whole, "base"))))
    arms = Counter(request.cell.arm for request in plan.requests)
    assert (arms, len(plan.tasks)) == ({"head": 84, "base": 6}, 60)
    assert {(p.arm, p.model, len(p.observations)) for p in plan.pooled} == {("base", MODEL, 7)}
    assert {r.cell.sample for r in plan.requests if r.cell.arm == "base"} == {6}

    assert planned(history=lambda whole: History(tuple(week_of(whole, "head"))))[0].pooled == ()

    def moved(whole):
        failing = {"scores": {task.label: (0, 0) for task in whole.tasks.values()}}
        return History((*week_of(whole, "base", failing)[:5], *week_of(whole, "base")[5:]))

    assert {len(p.observations) for p in planned(history=moved)[0].pooled} == {2}


def test_nights_take_turns_at_one_bill_and_an_idle_suite_rests(shop, planned):
    keys = [("shop", str(number)) for number in range(120)]
    nights = [rotation(keys, day, 90) for day in range(4)]
    assert {len(rounds) for rounds in nights} == {90}
    assert set(Counter(one.key for rounds in nights for one in rounds).values()) == {3}
    plan, whole = planned(base=None, options=RunOptions(night=5))
    assert len(plan.requests) == 120
    week = week_of(whole, "kb")
    assert is_idle(whole, week) and not is_idle(whole, week[1:])
    shop.commit({"shop/new.py": ""})
    assert not is_idle(planned(base=None)[1], week)


def test_a_plan_shrinks_in_whole_pairs_to_fit_its_budget(shop, planned):
    shop.commit({"AGENTS.md": "Be careful.\n"})
    plan, _ = planned(options=RunOptions(max_cost=1))
    assert 10 < len(plan.tasks) < 20
    assert all([cell.arm for cell in cells] == ["base", "head"] for cells in plan.cells.values())
    assert "To fit max_cost ($1.00)" in plan.suite.notes[-1] and "points" in plan.suite.notes[-1]
    assert len(planned(options=RunOptions(max_cost=1), samples=3)[0].requests) % 6 == 0


def test_a_rename_leaves_out_older_tasks_and_a_stale_name_is_pointed_out(shop):
    del shop.config["reader"]
    fixed = CART.replace("sum(prices)", "sum(prices) * (1 - discount)")
    commit = shop.commit({"shop/cart.py": fixed, "tests/test_discount.py": HIDDEN_TESTS})
    shop.task("older", hidden={}, solution=None, commit=commit)
    shop.write({"shop/cart.py": CART, "tests/test_discount.py": None})
    shop.configure()
    helper = "def round_money(x):\n    return x\n"
    base = shop.commit({"shop/money.py": helper, "AGENTS.md": "Round with `round_money`.\n"})

    shop.commit({"shop/money.py": helper.replace("round_money", "to_cents")})
    run = shop.run("--base", base)
    assert (run.outcome, [(s.file, s.line, s.name) for s in run.stale]) == (
        "unchanged",
        [("AGENTS.md", 1, "round_money")],
    )

    shop.commit({"AGENTS.md": "Round with `to_cents`.\n" + "x" * 33_000})
    with FakeModels(scripted(reading(**FACTS), task=lambda _: FIX)) as models:
        run = shop.run("--base", base, env=models.env)
    assert ([task.id for task in run.tasks], run.stale) == (["discount"], ())
    assert any("lacks what the edit names (to_cents)" in note for note in run.notes)
    assert any("Codex reads only the first 32,768" in note for note in run.notes)
