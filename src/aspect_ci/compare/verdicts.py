"""Decides each contrast for each model, and the run as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Literal

from aspect_ci.compare import estimates
from aspect_ci.compare.groups import CellGroup, Measure, groups_of
from aspect_ci.compare.paired import Paired
from aspect_ci.compare.pooling import trusted_pool
from aspect_ci.compare.rule_findings import RuleTest, findings_of
from aspect_ci.compare.significance import ALPHA, holm, nonzero
from aspect_ci.records.run import (
    Cause,
    Cell,
    Comparison,
    Contrast,
    Pooled,
    RuleResult,
    Run,
    TaskEffect,
    TaskRecord,
    Verdict,
)

MARGIN = 0.05
# The score's test is wrongly `worse` in ALPHA / 2 of runs. The other tests of harm share this.
ALPHA_HARM = 0.016
MOST_MISSING = 0.2  # of the cells, or of the tasks
LOPSIDED_SHARE = 0.1  # one arm lacks this much more of its cells than the other,
LOPSIDED_CELLS = 3  # and at least this many more
_PRECEDENCE: tuple[Verdict, ...] = ("worse", "better", "inconclusive", "equivalent")


def conclude(run: Run) -> Run:
    """The run with its comparisons, its rules' findings and its verdict."""
    pooled, notes = trusted_pool(run)
    comparisons, rules = _decide(run.cells, run.tasks, run.contrasts, pooled, run.rules)
    found = {
        "pooled": pooled,
        "notes": (*run.notes, *notes),
        "comparisons": comparisons,
        "rules": rules,
        "verdict": overall_verdict(comparisons, run.contrasts),
    }
    return run.model_copy(update=found)


def compare(
    cells: Sequence[Cell], tasks: Sequence[TaskRecord], contrasts: Sequence[Contrast]
) -> tuple[Comparison, ...]:
    """Each contrast, for each model in alphabetical order."""
    return _decide(cells, tasks, contrasts, (), ())[0]


def overall_verdict(comparisons: Sequence[Comparison], contrasts: Sequence[Contrast]) -> Verdict:
    gating = {contrast.arms for contrast in contrasts if contrast.gates}
    verdicts = [verdict_of(found) for found in comparisons if (found.a, found.b) in gating]
    return min(verdicts, key=_PRECEDENCE.index, default="inconclusive")


def verdict_of(comparison: Comparison) -> Verdict:
    return "inconclusive" if comparison.withheld else comparison.verdict


@dataclass(frozen=True)
class _Matchup:
    """One contrast for one model."""

    model: str
    contrast: Contrast
    groups: list[CellGroup]  # the tasks that were planned for both arms

    def paired(self, measure: Measure, guard: bool | None = None) -> Paired:
        groups = (group for group in self.groups if guard in (None, group.record.guard))
        return Paired.of(groups, self.contrast.arms, measure)

    @cached_property
    def score(self) -> Paired:
        """Guards are tested apart, so that they don't dilute the tasks that the edit concerns."""
        return self.paired(lambda seen: seen.score, guard=False)

    @cached_property
    def tokens(self) -> Paired:
        return self.paired(lambda seen: seen.tokens)

    @cached_property
    def cost(self) -> Paired:
        return self.paired(lambda seen: seen.cost)


def _decide(
    cells: Sequence[Cell],
    tasks: Sequence[TaskRecord],
    contrasts: Sequence[Contrast],
    pooled: Sequence[Pooled],
    rules: Sequence[RuleResult],
) -> tuple[tuple[Comparison, ...], tuple[RuleResult, ...]]:
    groups = sorted(groups_of(cells, tasks, pooled), key=lambda group: (group.repo, group.task))
    counted = [group for group in groups if group.record.targets or group.record.probe]
    comparisons, findings = [], []
    # Contrasts that gate are corrected for each other only, so exploring never weakens the gate.
    for gates in (True, False):
        family = [
            _Matchup(model, c, [g for g in counted if g.model == model and all(map(g.has, c.arms))])
            for model in sorted({group.model for group in groups})
            for c in contrasts
            if c.gates == gates
        ]
        adjusted = [
            holm([getattr(m, name).p for m in family]) for name in ("score", "tokens", "cost")
        ]
        for matchup, *ps in zip(family, *adjusted, strict=True):
            key = matchup.model, *matchup.contrast.arms
            tests = [
                RuleTest(rule, [group for group in matchup.groups if group.repo == rule.repo])
                for rule in rules
                if (rule.model, rule.a, rule.b) == key
            ]
            comparison, found = _compare(matchup, tests, len(family), *ps)
            comparisons.append(comparison)
            findings += found
    return tuple(sorted(comparisons, key=lambda comparison: comparison.model)), tuple(findings)


def _compare(
    matchup: _Matchup,
    tests: list[RuleTest],
    family: int,
    p: float,
    p_tokens: float,
    p_cost: float,
) -> tuple[Comparison, list[RuleResult]]:
    score, withheld = matchup.score, _withheld(matchup)
    breaking = matchup.paired(lambda seen: float(seen.broken > 0))
    guards = matchup.paired(lambda seen: seen.score, guard=True)
    # A test with too few differing tasks to reject anything leaves its share to the others.
    least = [breaking.least_p, guards.least_p]
    least.append(min((test.paired.least_p for test in tests if test.rule.held), default=1))
    alpha = ALPHA_HARM / family
    alpha /= sum(value <= alpha for value in least) or 1
    rules = findings_of(tests, family, alpha)
    if withheld:
        rules = [rule.model_copy(update={"finding": "unclear"}) for rule in rules]

    interval = estimates.interval(score.differences, significant=p <= ALPHA)
    low, high = interval or (0, 0)
    harm: dict[Cause, bool] = {
        "score": high < 0,
        "breaks": breaking.p_toward(1) <= alpha,
        "guards": guards.p_toward(-1) <= alpha,
        "rule": any(rule.held and rule.finding == "no_longer_followed" for rule in rules),
    }
    gain: dict[Cause, bool] = {
        "rule": any(rule.meant_to_rise and rule.finding == "now_followed" for rule in rules),
        "score": low > 0,
    }
    verdict: Verdict = "inconclusive"
    because: tuple[Cause, ...] = ()
    if not withheld:
        if because := tuple(cause for cause, found in harm.items() if found):
            verdict = "worse"
        elif because := tuple(cause for cause, found in gain.items() if found):
            verdict = "better"
        elif interval and low > -MARGIN and high < MARGIN:
            verdict = "equivalent"
    differences = score.differences
    comparison = Comparison(
        model=matchup.model,
        a=matchup.contrast.a,
        b=matchup.contrast.b,
        tasks=len(differences),
        effect=round(fmean(differences), 12) + 0.0 if differences else None,
        interval=interval,
        p=p,
        verdict=verdict,
        because=because,
        differing=len(nonzero(differences)),
        detectable=estimates.detectable_from(differences, family),
        margin=MARGIN,
        withheld=withheld,
        per_task=tuple(
            TaskEffect(repo=group.repo, task=group.task, a=round(a, 12), b=round(b, 12))
            for paired in (score, guards)
            for group, (a, b) in zip(paired.groups, paired.means, strict=True)
        ),
        breaking=breaking.shift(breaking.p, breaking.p / 2 <= alpha),
        guards=guards.shift(guards.p, guards.p / 2 <= alpha),
        tokens=matchup.tokens.shift(p_tokens, p_tokens <= ALPHA),
        cost=matchup.cost.shift(p_cost, p_cost <= ALPHA),
    )
    return comparison, rules


def _withheld(matchup: _Matchup) -> Literal["missing", "unread"] | None:
    groups, arms = matchup.groups, matchup.contrast.arms
    sides = [[cell for group in groups for cell in group.cells.get(arm, ())] for arm in arms]
    if not any(sides):
        return None
    lost = [sum(cell.status == "missing" for cell in side) for side in sides]
    shares = [count / (len(side) or 1) for count, side in zip(lost, sides, strict=True)]
    unpaired = sum(not all(map(group.observed, arms)) for group in groups)
    too_many = max(sum(lost) / sum(map(len, sides)), unpaired / len(groups)) > MOST_MISSING
    lopsided = round(abs(shares[0] - shares[1]), 9) > LOPSIDED_SHARE
    if too_many or (lopsided and abs(lost[0] - lost[1]) >= LOPSIDED_CELLS):
        return "missing"
    scored = (cell for side in sides for cell in side if cell.status != "missing")
    seen = {cell.saw_change(matchup.contrast) for cell in scored}
    return "unread" if False in seen and True not in seen else None
