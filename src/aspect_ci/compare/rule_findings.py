"""Decides whether each rule is followed more or less with the edit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from aspect_ci.compare.groups import CellGroup
from aspect_ci.compare.paired import Paired
from aspect_ci.compare.significance import threshold
from aspect_ci.records.run import Finding, RuleCounts, RuleResult

ALPHA_RULES = 0.02  # one-sided, for all of a family's rules together
LEAST_TASKS = 6  # fewer can't show a change
NEARLY_ALWAYS, SELDOM = 0.9, 1 / 3
FOLLOWED = {"followed": 1.0, "violated": 0.0}


@dataclass(frozen=True)
class RuleTest:
    rule: RuleResult
    groups: list[CellGroup]  # of its model and repo

    @cached_property
    def paired(self) -> Paired:
        rule = self.rule
        arms = rule.a, rule.b
        return Paired.of(self.groups, arms, lambda seen: FOLLOWED.get(seen.rules.get(rule.id, "")))

    def counts(self, arm: str) -> RuleCounts:
        groups = (g for g in self.groups if g.has(self.rule.a) and g.has(self.rule.b))
        seen = Counter(o.rules.get(self.rule.id) for g in groups for o in g.observed(arm))
        return RuleCounts(**{name: seen[name] for name in RuleCounts.model_fields})  # type: ignore[index]

    def violation(self) -> str:
        """One from the later arm, if it has any."""
        lines = (
            cell.violations.get(self.rule.id, "")
            for arm in (self.rule.b, self.rule.a)
            for group in self.groups
            for cell in group.scored(arm)
        )
        return next(filter(None, lines), "")


def _moved(tests: Sequence[RuleTest], sign: int, alpha: float) -> set[int]:
    limit = threshold([test.paired.least_p for test in tests], alpha)
    return {
        id(test)
        for test in tests
        if test.paired.least_p <= limit and test.paired.p_toward(sign) <= limit
    }


def _steady_finding(test: RuleTest) -> Finding:
    if len(test.paired.samples) < LEAST_TASKS:
        return "not_exercised"
    shares = [test.counts(arm).share or 0 for arm in (test.rule.a, test.rule.b)]
    if min(shares) >= NEARLY_ALWAYS:
        return "already_followed"
    return "ignored" if max(shares) <= SELDOM else "unclear"


def findings_of(tests: Sequence[RuleTest], family: int, slip_alpha: float) -> list[RuleResult]:
    """The rules of one comparison, of `family` comparisons. A held rule slips at `slip_alpha`."""
    alpha = ALPHA_RULES / family
    meant = [test for test in tests if test.rule.meant_to_rise]
    held = [test for test in tests if test.rule.held]
    rose = _moved(meant, 1, alpha) | _moved(
        [t for t in tests if not t.rule.meant_to_rise], 1, alpha
    )
    fell = _moved(held, -1, slip_alpha) | _moved([t for t in tests if not t.rule.held], -1, alpha)
    results = []
    for test in tests:
        finding = _steady_finding(test)
        if id(test) in rose | fell:
            finding = "now_followed" if id(test) in rose else "no_longer_followed"
        found = {
            "counts": {arm: test.counts(arm) for arm in (test.rule.a, test.rule.b)},
            "tasks": len(test.paired.samples),
            "p": test.paired.p,
            "finding": finding,
            "violation": test.violation(),
        }
        results.append(test.rule.model_copy(update=found))
    return results
