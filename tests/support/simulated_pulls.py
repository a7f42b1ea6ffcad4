"""Simulated pull requests with a known truth, put through the real planner and verdict.

No model is behind them. Their noise is that of `simulated_runs`.
"""

import math
import random
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from support.runs import CREATED
from support.simulated_runs import SCORE_PER_CHANCE, made_up_cell

from aspect_ci.compare import conclude
from aspect_ci.compare.groups import observe
from aspect_ci.pipeline.aiming.nights import MOST_SAMPLES
from aspect_ci.pipeline.aiming.rounds import RULE_TASKS, Candidate, choose, rotation
from aspect_ci.records.rules import Edit
from aspect_ci.records.run import Contrast, Pooled, RuleResult, Run, TaskRecord

POOL, BUDGET = 120, 90
FOUND, MISTAKEN = 0.8, 0.04  # of the tasks that an edit concerns, and of the rest
GUARDED = "tests/test_owner.py::test_guard"


@dataclass(frozen=True)
class World:
    effect: float = 0  # on the mean score of the whole pool
    how: str = "rescue"  # or "log-odds"
    share: float = 1  # of the tasks that carry the effect
    jitter: float = 0  # each task's log-odds moves by about this much
    drift: float = 0  # the model has changed since the nights, by this much in both arms
    breaks_on: int = 0  # tasks of the run on which the later arm always breaks one test
    rules: tuple = ()  # for each: its change, and the chance of following it in each arm
    nights: int = 7


def _shifted(chance, by):
    odds = math.exp(by) * chance
    return odds / (odds + 1 - chance)


def _with_effect(chances, effect, how):
    wanted = effect / SCORE_PER_CHANCE
    if how == "rescue":
        mean = fmean(chances)
        if wanted > 0:
            return [c + min(1, wanted / (1 - mean)) * (1 - c) for c in chances]
        return [c * max(0, 1 + wanted / mean) for c in chances]
    low, high = -20, 20
    for _ in range(20):
        middle = (low + high) / 2
        moved = fmean(_shifted(c, middle) - c for c in chances)
        low, high = (middle, high) if moved < wanted else (low, middle)
    return [_shifted(c, low) for c in chances]


def _follows(rng, chance):
    """Some tasks tempt a violation more than others, so each draws its own chance."""
    return rng.betavariate(4 * chance, 4 * (1 - chance))


def simulate_pull(rng, world):
    keys = [("shop", str(number)) for number in range(POOL)]
    tasks = {
        key: TaskRecord(repo="shop", id=key[1], targets=tuple(map(str, range(rng.randint(2, 8)))))
        for key in keys
    }
    then = [rng.betavariate(0.5, 0.5) for _ in keys]
    before = _with_effect(then, world.drift, "rescue")
    hit = round(POOL * world.share)
    after = [*_with_effect(before[:hit], world.effect / world.share, world.how), *before[hit:]]
    after = [_shifted(chance, rng.gauss(0, world.jitter)) for chance in after]
    chances = {"night": then, "base": before, "head": after}

    habits, exercising = {}, set()

    def cell(key, arm, sample):
        made = made_up_cell(rng, tasks[key], arm, sample, chances[arm][int(key[1])])
        rules = {}
        for number, (_, *both) in enumerate(
            world.rules if arm != "night" and key in exercising else ()
        ):
            usual = both[arm == "head"]
            if (key, number, usual) not in habits:
                habits[key, number, usual] = _follows(rng, usual)
            followed = rng.random() < habits[key, number, usual]
            rules[f"r{number}"] = "followed" if followed else "violated"
        return made.model_copy(update={"rules": rules}) if rules else made

    stored = defaultdict(list)
    for night in range(world.nights):
        for key, _, sample in rotation(keys, night, BUDGET):
            stored[key].append(observe(cell(key, "night", sample), tasks[key]))

    aimed = world.share < 1
    candidates = [
        Candidate(
            key,
            concerned=aimed and rng.random() < (FOUND if index < hit else MISTAKEN),
            pooled=len(stored[key]),
            fresh_sample=6,
        )
        for index, key in enumerate(keys)
    ]
    rng.shuffle(candidates)
    exercising.update(candidate.key for candidate in candidates[:RULE_TASKS])
    changed = [[c.key for c in candidates] for change, *_ in world.rules if change == "added"]
    edit = Edit(kind="rules" if changed else "facts", reach="some" if aimed else "any")
    rounds, guards = choose(candidates, changed, edit, BUDGET)

    run_keys = list(dict.fromkeys(one.key for one in rounds))
    breaking = rng.sample(run_keys, world.breaks_on)
    cells = []
    for key, first, second in rounds:
        cells += [cell(key, "base", first)] if first else []
        cells.append(cell(key, "head", second))
        if key in breaking and cells[-1].status != "catastrophic":
            broken = {"broken": (*cells[-1].broken, GUARDED), "status": "unresolved"}
            cells[-1] = cells[-1].model_copy(update=broken)
    assert len(cells) <= BUDGET
    return conclude(
        Run(
            version="0",
            created=CREATED,
            suite="aspect-ci.yaml",
            contrasts=[Contrast(a="base", b="head")],
            tasks=[tasks[key].model_copy(update={"guard": key in guards}) for key in run_keys],
            cells=cells,
            pooled=[
                Pooled(repo="shop", task=key[1], model="m", arm="base", observations=observations)
                for key in run_keys
                if (observations := stored[key][:MOST_SAMPLES])
            ],
            rules=[
                RuleResult(
                    repo="shop", id=f"r{n}", says="", model="m", a="base", b="head", change=change
                )
                for n, (change, *_) in enumerate(world.rules)
            ],
        )
    )


def simulate_pulls(world, runs):
    rng = random.Random(repr(world))
    return (simulate_pull(rng, world) for _ in range(runs))
