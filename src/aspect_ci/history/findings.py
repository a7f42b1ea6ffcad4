"""What a history shows, as the frozen records that reports are written from."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from aspect_ci.history.entry import Entry, History
from aspect_ci.records.run import Noise, RuleCounts


@dataclass(frozen=True)
class Night:
    """One model in one run. Scores are means over tasks, and None if too much was missing."""

    entry: Entry
    baseline: float | None = None
    score: float | None = None
    change: float | None = None  # from the runs since the last real move, on the tasks in common
    move: Literal["up", "down"] | None = None
    changed: tuple[str, ...] = ()  # the inputs that differ from the last judged run's


@dataclass(frozen=True)
class Drop:
    first: Night
    latest: Night  # the last real move down
    before: tuple[Entry, ...]
    depth: float  # how far below those runs the score is now
    deepest: float


class RuleTrend(NamedTuple):
    """One rule over recent runs, for as long as its words and its check have been the same."""

    says: str
    baseline: RuleCounts
    earlier: RuleCounts  # with the KB
    latest: RuleCounts


@dataclass(frozen=True)
class Series:
    model: str
    nights: tuple[Night, ...]
    drop: Drop | None
    noise: Noise | None
    rules: tuple[RuleTrend, ...]


@dataclass(frozen=True)
class Trend:
    history: History
    series: tuple[Series, ...]  # for the models of the latest run
    recent: int  # the runs behind the next two
    flaky: dict[str, int]  # task to the number of runs in which a test of it varied
    alike: dict[str, int]  # task to its number of runs, in none of which the arms differed
