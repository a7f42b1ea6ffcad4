"""How a run is carried out, as opposed to what it holds."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class RunOptions:
    answers: Path | None = None  # recorded answers, in place of a model
    max_cost: float | None = None
    fresh: bool = False
    batch: bool = False
    sandbox: bool = True
    jobs: int | None = None
    warm: bool = True
    notes: tuple[str, ...] = ()
    out: Path | None = None  # the run's folder, which gets the agents' transcripts
    night: int | None = None  # the number of the day, for a nightly run
    max_tokens: int | None = None  # a shard's part of the config's cap
