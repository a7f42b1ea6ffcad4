"""A simulated KB of 12 sections, of which three matter and one harms. No model is behind it."""

import random

from support.simulated_runs import SCORE_PER_CHANCE, made_up_cell

from aspect_ci.compare.groups import groups_of
from aspect_ci.compare.paired import Paired
from aspect_ci.compare.screening import Factor, design, pairs_for, screen
from aspect_ci.compare.significance import ALPHA
from aspect_ci.records.run import TaskRecord

SECTIONS, TASKS = 12, 120
GAIN, HARM = 0.2, 0.2  # in the score: of the one that holds facts, and of the one that harms


class Kb:
    """Two sections hold a rule that goes from 10% to 80%, and one holds facts that tasks need."""

    def __init__(self, rng):
        self.rng = rng
        *self.ruled, self.facts, self.harmful = rng.sample(range(SECTIONS), 4)
        self.tasks = [TaskRecord(repo="shop", id=str(n), targets=("a", "b")) for n in range(TASKS)]
        self._chances = [rng.betavariate(0.5, 0.5) for _ in self.tasks]

    def cell(self, task, arm, held, sample=1):
        chance, step = self._chances[task], 2 / SCORE_PER_CHANCE
        chance += (1 - chance) * GAIN * step * (self.facts in held)
        chance *= 1 - HARM * step * 0.8 * (self.harmful in held)
        rules = {}
        for at in range(SECTIONS):
            usual = (0.8 if at in held else 0.1) if at in self.ruled else 0.97
            rules[str(at)] = "followed" if self.rng.random() < usual else "violated"
        made = made_up_cell(self.rng, self.tasks[task], arm, sample, chance)
        return made.model_copy(update={"rules": rules})

    def is_right(self, needed, harmful):
        return needed >= {*self.ruled, self.facts} and harmful == {self.harmful}


def screened(kb, answers):
    arms = list(design(SECTIONS).items())
    cells = [
        kb.cell(task, *arms[2 * row + side])
        for task, row in pairs_for(TASKS, answers // 2, len(arms) // 2)
        for side in (0, 1)
    ]
    results = screen(groups_of(cells, kb.tasks), [Factor([str(at)]) for at in range(SECTIONS)])
    return [{at for at, r in enumerate(results) if r.finding == f} for f in ("needed", "harmful")]


def one_at_a_time(kb, answers):
    """The whole KB, and an arm without each section, held to the same corrected tests."""
    whole = set(range(SECTIONS))
    arms = {"whole": whole, **{str(at): whole - {at} for at in whole}}
    cells = [
        kb.cell(n % TASKS, arm, held, n // TASKS + 1)
        for n in range(answers // len(arms))
        for arm, held in arms.items()
    ]
    groups, limit = groups_of(cells, kb.tasks), ALPHA / 2 / SECTIONS
    needed, harmful = set(), set()
    for at in whole:
        pair = str(at), "whole"
        score = Paired.of(groups, pair, lambda seen: seen.score)
        rule = Paired.of(groups, pair, lambda seen, at=at: seen.rules[str(at)] == "followed")
        needed |= {at} if min(score.p_toward(1), rule.p_toward(1)) <= limit else set()
        harmful |= {at} if score.p_toward(-1) <= limit else set()
    return needed, harmful


def share_right(method, answers, runs):
    kbs = (Kb(random.Random(seed)) for seed in range(runs))
    return sum(kb.is_right(*method(kb, answers)) for kb in kbs) / runs
