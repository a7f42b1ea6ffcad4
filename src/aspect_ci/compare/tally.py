"""The figures that every report shows, worked out once.

Samples are averaged within a task, and tasks are summed. Two arms are set side by side only on
the tasks that both have scored, so a missing cell or an extra sample favours neither.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import fsum, inf

from aspect_ci.compare import estimates
from aspect_ci.compare.groups import CellGroup, Measure, groups_of
from aspect_ci.compare.paired import Paired
from aspect_ci.compare.regressions import Regression, as_first_reported, regressions_of
from aspect_ci.compare.significance import ALPHA, paired_test
from aspect_ci.compare.verdicts import verdict_of
from aspect_ci.records.run import UNUSABLE, Comparison, FirstTry, Observation, RuleResult, Run


def _first(seen: Observation) -> FirstTry | Observation:
    return seen.first_try or seen


MEASURES: dict[str, Measure] = {
    "net": lambda seen: seen.fixed - seen.broken,
    "net_unfinished": lambda seen: 0 if seen.finished else seen.fixed - seen.broken,
    "fixed": lambda seen: seen.fixed,
    "broken": lambda seen: seen.broken,
    "resolved": lambda seen: seen.status == "resolved",
    "catastrophic": lambda seen: seen.status == "catastrophic",
    "timeout": lambda seen: seen.status == "timeout",
    "unusable": lambda seen: seen.status in UNUSABLE,
    "tokens": lambda seen: seen.tokens,
    "cost": lambda seen: seen.cost,
    "lines": lambda seen: seen.lines,
    "files": lambda seen: seen.files,
    "first_net": lambda seen: _first(seen).fixed - _first(seen).broken,
    "first_resolved": lambda seen: _first(seen).status == "resolved",
}


def mean(group: CellGroup, arm: str, measure: str) -> float | None:
    known = group.values(arm, MEASURES[measure])
    return fsum(known) / len(known) if known else None


@dataclass(frozen=True)
class Tally:
    """Some tasks, seen in two arms (or in the only one)."""

    arms: tuple[str, ...]
    groups: Sequence[CellGroup]
    scale: int

    @cached_property
    def paired(self) -> list[CellGroup]:
        return [group for group in self.groups if all(map(group.observed, self.arms))]

    @property
    def tested(self) -> bool:
        """Probes on a repo with no tests face none, so their test counts would say nothing."""
        return any(not group.record.probe or group.record.passing for group in self.groups)

    def total(self, arm: str, measure: str) -> float | None:
        """None if any task's figure is unknown, since a partial sum would pass for the whole."""
        means = [mean(group, arm, measure) for group in self.paired]
        return None if not means or None in means else fsum(filter(None, means))

    def change(self, measure: str) -> float | None:
        if len(self.arms) < 2:
            return None
        a, b = (self.total(arm, measure) for arm in self.arms)
        return None if a is None or b is None else b - a

    @cached_property
    def net_interval(self) -> tuple[float, float] | None:
        """95%, for the change in net tests. A task's models count as one task."""
        if len(self.arms) < 2:
            return None
        paired = Paired.of(self.paired, self.arms, MEASURES["net"])
        by_task: dict[str, float] = defaultdict(float)
        for group, difference in zip(paired.groups, paired.differences, strict=True):
            by_task[group.name] += difference
        differences = list(by_task.values())
        significant = max(paired.p, paired_test(differences)) <= ALPHA
        found = estimates.interval(differences, significant, largest=inf)
        return found and (found[0] * len(differences), found[1] * len(differences))

    def by(self, field: str) -> dict[str, "Tally"]:
        parts: dict[str, list[CellGroup]] = {}
        for group in self.groups:
            parts.setdefault(getattr(group, field), []).append(group)
        return {name: replace(self, groups=groups) for name, groups in parts.items()}

    @cached_property
    def _regressions(self) -> list[Regression]:
        return (as_first_reported if self.scale == 1 else regressions_of)(self.groups, self.arms)

    @property
    def breaks(self) -> list[Regression]:
        return [found for found in self._regressions if found.tests]

    @property
    def catastrophes(self) -> list[Regression]:
        return [found for found in self._regressions if not found.tests]


class Figures:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.arms = list(dict.fromkeys([a.name for a in run.arms] + [c.arm for c in run.cells]))
        self.models = list(dict.fromkeys(cell.model for cell in run.cells))
        self.missing = [cell for cell in run.cells if cell.status == "missing"]
        self.groups = groups_of(run.cells, run.tasks, run.pooled)
        gating = {contrast.arms for contrast in run.contrasts if contrast.gates}
        self.deciding = [  # the comparisons behind the overall verdict
            found
            for found in run.comparisons
            if (found.a, found.b) in gating and verdict_of(found) == run.verdict
        ]
        decided = {(found.a, found.b) for found in self.deciding}
        contrasts = sorted(run.contrasts, key=lambda c: (c.arms not in decided, not c.gates))
        pairs: list[tuple[str, ...]] = [contrast.arms for contrast in contrasts]
        # One for each contrast. The first is the one that the headline is about.
        self.tallies = [Tally(pair, self.groups, run.scale) for pair in pairs or [tuple(self.arms)]]
        self._comparisons = {(c.model, c.a, c.b): c for c in run.comparisons}

    def comparison(self, model: str, arms: tuple[str, ...]) -> Comparison | None:
        return self._comparisons.get((model, arms[0], arms[-1]))

    def rules(self, arms: tuple[str, ...]) -> list[RuleResult]:
        return [rule for rule in self.run.rules if (rule.a, rule.b) == arms]
