"""The one comparison that the top of a report is about, and what stands out in it."""

from dataclasses import dataclass
from functools import cached_property

from aspect_ci.compare.headline import Headline, headline_of
from aspect_ci.compare.regressions import Regression
from aspect_ci.compare.tally import Figures, Tally
from aspect_ci.records.run import Comparison, RuleResult
from aspect_ci.report import rule_lines

_SMALL_LOSS = 0.15  # a run that can't rule out more says little about harm
_DEAR = 25  # percent more for each task


@dataclass(frozen=True)
class Lead:
    figures: Figures
    comparison: Comparison

    @property
    def tally(self) -> Tally:
        return self.figures.tallies[0]

    @cached_property
    def head(self) -> Headline:
        return headline_of(self.figures)

    @cached_property
    def rules(self) -> list[RuleResult]:
        """Those that the edit touches, and any other that moved."""
        rules = [] if self.comparison.withheld else self.figures.rules(self.tally.arms)
        return rule_lines.changed([rule for rule in rules if rule.model == self.comparison.model])

    @property
    def meant(self) -> list[RuleResult]:
        return [rule for rule in self.rules if rule.meant_to_rise]

    @property
    def slipped(self) -> list[RuleResult]:
        """Followed less, though the KB still holds them."""
        return [r for r in self.rules if r.held and r.finding == "no_longer_followed"]

    @property
    def given_up(self) -> list[RuleResult]:
        """Followed less, now that the edit has removed them."""
        return [r for r in self.rules if not r.held and r.finding == "no_longer_followed"]

    @property
    def new_failures(self) -> list[Regression]:
        found = (*self.tally.breaks, *self.tally.catastrophes)
        return [failure for failure in found if failure.standing == "new"]

    @property
    def score_moves(self) -> int:
        """1 or -1 if the score rises or falls beyond chance. Otherwise 0."""
        low, high = self.comparison.interval or (0, 0)
        return (low > 0) - (high < 0)

    @property
    def rules_out_harm(self) -> bool:
        interval = self.comparison.interval
        return interval is not None and -interval[0] <= _SMALL_LOSS

    @property
    def cost_change(self) -> float | None:
        """In percent, for this model alone."""
        shift = self.comparison.cost
        return 100 * (shift.b / shift.a - 1) if shift and shift.a else None

    @property
    def dearer_by(self) -> int:
        """The rise in cost, in percent, if it is both sure and large. Otherwise 0."""
        shift, change = self.comparison.cost, self.cost_change or 0
        return round(change) if shift and shift.direction == "higher" and change >= _DEAR else 0


def lead_of(figures: Figures) -> Lead | None:
    own = [c for c in figures.deciding if (c.a, c.b) == figures.tallies[0].arms]
    return Lead(figures, min(own, key=lambda found: bool(found.withheld))) if own else None
