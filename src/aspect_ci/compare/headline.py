"""The few figures that open the comment. The Action's outputs and gates use the same ones."""

from dataclasses import dataclass
from typing import Literal

from aspect_ci.compare.tally import Figures
from aspect_ci.records.run import Comparison, Run, Verdict

_PRECEDENCE: tuple[Verdict, ...] = ("worse", "better", "inconclusive", "equivalent")


@dataclass(frozen=True)
class Headline:
    """The figures are the second arm's against the first's, over all repos and models."""

    verdict: Verdict | Literal["unchanged", "not_run"]
    net_tests: float | None = None  # the change; None if no task was scored in both arms
    regressions: int = 0  # a test counts once for each task and model that newly broke it
    catastrophic: int = 0  # tasks, for each model, with a catastrophic failure that is new
    cost: float | None = None  # dollars that this run paid
    cost_change: float | None = None  # percent, at uncached prices
    missing: int = 0  # cells, in all arms


def rounded(value: float) -> float:
    """To one decimal, but a small figure never rounds to nothing."""
    exact = round(value, 9)
    return (round(exact, 1) or float(f"{exact:.1g}")) + 0.0


def verdict_of(comparison: Comparison) -> Verdict:
    return "inconclusive" if comparison.withheld else comparison.verdict


def deciding(figures: Figures) -> list[Comparison]:
    """The comparisons behind the overall verdict.

    Any arm can make it `worse`, but a further arm that does well can't speak for the second.
    """
    counted = [
        comparison
        for comparison in figures.run.comparisons
        if verdict_of(comparison) == "worse" or comparison.b in figures.arms[1:2]
    ]
    verdict = min(map(verdict_of, counted), key=_PRECEDENCE.index, default=None)
    return [comparison for comparison in counted if verdict_of(comparison) == verdict]


def headline_of(figures: Figures) -> Headline:
    run = figures.run
    if run.outcome != "ran":
        return Headline(run.outcome, cost=run.spent)
    tally, decided = figures.tallies[0], deciding(figures)
    net, extra = tally.change("net"), tally.change("cost")
    before = None if extra is None else tally.total(tally.arms[0], "cost")
    return Headline(
        verdict=verdict_of(decided[0]) if decided else "inconclusive",
        net_tests=None if net is None else rounded(net),
        regressions=sum(found.new for found in tally.breaks),
        catastrophic=sum(found.new for found in tally.catastrophes),
        cost=run.spent,
        cost_change=rounded(100 * extra / before) if extra is not None and before else None,
        missing=len(figures.missing),
    )


def headline(run: Run) -> Headline:
    return headline_of(Figures(run))
