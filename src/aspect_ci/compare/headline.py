"""The few figures that open the comment. The Action's outputs and gates use the same ones."""

from dataclasses import dataclass
from typing import Literal

from aspect_ci.compare.tally import Figures
from aspect_ci.records.run import Run, Verdict


@dataclass(frozen=True)
class Headline:
    """The figures are those of the contrast that decided the verdict, over all repos and models."""

    verdict: Verdict | Literal["unchanged", "not_run"]
    net_tests: float | None = None  # the change; None if no task was tested in both arms
    regressions: int = 0  # causes that are new beyond chance
    catastrophic: int = 0  # the same, for kinds of catastrophic failure
    cost: float | None = None  # dollars that this run paid
    cost_change: float | None = None  # percent, at uncached prices
    missing: int = 0  # cells, in all arms


def rounded(value: float) -> float:
    """To one decimal, but a small figure never rounds to nothing."""
    exact = round(value, 9)
    return (round(exact, 1) or float(f"{exact:.1g}")) + 0.0


def headline_of(figures: Figures) -> Headline:
    run = figures.run
    if run.outcome != "ran":
        return Headline(run.outcome, cost=run.spent)
    tally = figures.tallies[0]
    net, extra = tally.change("net"), tally.change("cost")
    before = None if extra is None else tally.total(tally.arms[0], "cost")
    return Headline(
        verdict=run.verdict,
        net_tests=None if net is None or not tally.tested else rounded(net),
        regressions=sum(found.standing == "new" for found in tally.breaks),
        catastrophic=sum(found.standing == "new" for found in tally.catastrophes),
        cost=run.spent,
        cost_change=rounded(100 * extra / before) if extra is not None and before else None,
        missing=len(figures.missing),
    )


def headline(run: Run) -> Headline:
    return headline_of(Figures(run))
