"""Screens a KB's sections together: a fractional design, and what its answers show of each.

Every task is answered in pairs of opposite arms, so each section is in exactly one of the two.
The other sections then act as noise that favours neither side.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product
from statistics import fmean
from typing import Literal, NamedTuple

from aspect_ci.compare.groups import CellGroup, Measure
from aspect_ci.compare.paired import Paired
from aspect_ci.compare.rule_findings import FOLLOWED, NEARLY_ALWAYS, SELDOM
from aspect_ci.compare.significance import ALPHA, threshold
from aspect_ci.records.run import Cell, RuleResult

LEAST_TASKS = 10  # that have to follow a rule unprompted, before its line is dropped
_LEAST_CONCERNED = 10
_SIDES = ("without", "with")

SectionFinding = Literal[
    "needed", "harmful", "followed anyway", "ignored", "stale", "unclear", "not exercised"
]


class Factor(NamedTuple):
    """What is known of a section before any answer."""

    rules: Sequence[str] = ()
    concerned: Collection[str] = ()  # ids of tasks
    stale: bool = False
    untempted: Collection[str] = ()  # rules that an answer follows by never facing the choice


class Screened(NamedTuple):
    finding: SectionFinding
    effect: float | None  # of having it, on the score
    followed: tuple[float, float] | None  # its rules' share, without it and with it
    idle_rules: tuple[str, ...]  # followed without it too


def design(sections: int) -> dict[str, frozenset[int]]:
    """The sections of each arm: the rows of a Hadamard matrix, each followed by its opposite."""
    arms = {}
    for row, side in product(range(1 << sections.bit_length()), (0, 1)):
        held = (at for at in range(sections) if (row & (at + 1)).bit_count() % 2 == side)
        arms[f"{row + 1}{'ab'[side]}"] = frozenset(held)
    return arms


def pairs_for(tasks: int, pairs: int, rows: int) -> list[tuple[int, int]]:
    """A task and a row for each pair of answers. Rows take turns, and no task gets one twice."""
    count = min(pairs, tasks * rows)
    return [(at % tasks, (at % tasks + at // tasks) % rows) for at in range(count)]


def _split(groups: Sequence[CellGroup], holding: set[str]) -> list[CellGroup]:
    """Each task's cells, by whether they had the section. Incomplete pairs are left out."""
    found = []
    for group in groups:
        sides: dict[str, list[Cell]] = {side: [] for side in _SIDES}
        for arm in group.cells:
            if group.scored(arm[:-1] + "a") and group.scored(arm[:-1] + "b"):
                sides[_SIDES[arm in holding]] += group.scored(arm)
        found.append(replace(group, cells=sides))
    return found


def _follows(rule: str) -> Measure:
    return lambda seen: FOLLOWED.get(seen.rules.get(rule, ""))


def _shares(paired: Paired) -> tuple[float, float]:
    without, held = map(fmean, zip(*paired.means, strict=True))
    return without, held


def screen(groups: Sequence[CellGroup], factors: Sequence[Factor]) -> list[Screened]:
    arms = design(len(factors))
    scores: list[list[Paired]] = []
    rules: list[dict[str, Paired]] = []
    for at, factor in enumerate(factors):
        split = _split(groups, {arm for arm, held in arms.items() if at in held})
        near = [group for group in split if group.task in factor.concerned]
        subsets = [split, *([near] if _LEAST_CONCERNED <= len(near) < len(split) else [])]
        scores.append([Paired.of(some, _SIDES, lambda seen: seen.score) for some in subsets])
        rules.append({rule: Paired.of(split, _SIDES, _follows(rule)) for rule in factor.rules})
    score_limit = threshold([p.least_p for tests in scores for p in tests], ALPHA / 2)
    rule_limit = threshold([p.least_p for tests in rules for p in tests.values()], ALPHA / 2)

    results = []
    for factor, tests, of_rules in zip(factors, scores, rules, strict=True):
        met = {rule: p for rule, p in of_rules.items() if len(p.samples) >= LEAST_TASKS}
        usual = (rule for rule, p in met.items() if _shares(p)[0] >= NEARLY_ALWAYS)
        idle = tuple(rule for rule in usual if rule not in factor.untempted)
        means = [pair for p in of_rules.values() for pair in p.means]
        followed = (fmean(a for a, _ in means), fmean(b for _, b in means)) if means else None
        finding: SectionFinding = "unclear" if followed else "not exercised"
        helps = any(p.p_toward(1) <= score_limit for p in tests)
        if not helps and any(p.p_toward(-1) <= score_limit for p in tests):
            finding = "harmful"
        elif helps or any(p.p_toward(1) <= rule_limit for p in of_rules.values()):
            finding = "needed"
        elif factor.stale:
            finding = "stale"
        elif followed and followed[0] >= NEARLY_ALWAYS and met and len(idle) == len(met):
            finding = "followed anyway"
        elif met and all(max(_shares(p)) <= SELDOM for p in met.values()):
            finding = "ignored"
        effect = fmean(tests[-1].differences) if tests[-1].samples else None
        results.append(Screened(finding, effect, followed, () if helps else idle))
    return results


def still_idle(screened: Screened, confirming: Sequence[RuleResult]) -> Screened:
    """Without the rules that fresh answers followed less, and not nearly always, once dropped."""
    slipped = {
        rule.id
        for rule in confirming
        if (after := rule.counts[rule.b].share) is not None
        and after < min(NEARLY_ALWAYS, rule.counts[rule.a].share or 0)
    }
    return screened._replace(idle_rules=tuple(r for r in screened.idle_rules if r not in slipped))
