"""The figures that every report shows, worked out once.

Samples are averaged within a task, and tasks are summed. Two arms are set side by side only on
the tasks that both have scored, so a missing cell or an extra sample favours neither.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import fsum
from typing import NamedTuple

from aspect_ci.compare.verdicts import verdict_of
from aspect_ci.records.run import UNUSABLE, Cell, Comparison, FirstTry, Run


def _first(cell: Cell) -> FirstTry:
    return cell.first_try or FirstTry(
        status=cell.status, fixed=len(cell.fixed), broken=len(cell.broken)
    )


MEASURES: dict[str, Callable[[Cell], float | None]] = {
    "net": lambda cell: len(cell.fixed) - len(cell.broken),
    "fixed": lambda cell: len(cell.fixed),
    "broken": lambda cell: len(cell.broken),
    "resolved": lambda cell: cell.status == "resolved",
    "catastrophic": lambda cell: cell.status == "catastrophic",
    "timeout": lambda cell: cell.status == "timeout",
    "unusable": lambda cell: cell.status in UNUSABLE,
    "tokens": lambda cell: cell.tokens.input + cell.tokens.output if cell.tokens else None,
    "cost": lambda cell: cell.uncached_cost,
    "lines": lambda cell: cell.lines_added + cell.lines_removed,
    "files": lambda cell: cell.files_changed,
    "first_net": lambda cell: _first(cell).fixed - _first(cell).broken,
    "first_resolved": lambda cell: _first(cell).status == "resolved",
}


def mean(cells: Iterable[Cell], measure: str) -> float | None:
    known = [value for value in map(MEASURES[measure], cells) if value is not None]
    return fsum(known) / len(known) if known else None


@dataclass(frozen=True)
class Trial:
    """One task given to one model: its cells by arm."""

    repo: str
    task: str
    model: str
    cells: dict[str, list[Cell]]

    @property
    def name(self) -> str:
        return f"{self.repo}/{self.task}"

    def scored(self, arm: str) -> list[Cell]:
        return [cell for cell in self.cells.get(arm, ()) if cell.status != "missing"]


@dataclass(frozen=True)
class Tally:
    """Some trials, seen in two arms (or in the only one)."""

    arms: tuple[str, ...]
    trials: Sequence[Trial]

    @cached_property
    def paired(self) -> list[Trial]:
        return [trial for trial in self.trials if all(map(trial.scored, self.arms))]

    def total(self, arm: str, measure: str) -> float | None:
        """None if any task's figure is unknown, since a partial sum would pass for the whole."""
        means = [mean(trial.scored(arm), measure) for trial in self.paired]
        return None if not means or None in means else fsum(filter(None, means))

    def change(self, measure: str) -> float | None:
        if len(self.arms) < 2:
            return None
        a, b = (self.total(arm, measure) for arm in self.arms)
        return None if a is None or b is None else b - a

    def by(self, field: str) -> dict[str, "Tally"]:
        parts: dict[str, list[Trial]] = {}
        for trial in self.trials:
            parts.setdefault(getattr(trial, field), []).append(trial)
        return {name: Tally(self.arms, trials) for name, trials in parts.items()}

    @cached_property
    def breaks(self) -> list["Break"]:
        """Every test that some answer broke, worst first."""
        return self._worst_first(lambda cell: cell.broken)

    @cached_property
    def catastrophes(self) -> list["Break"]:
        return self._worst_first(lambda cell: ("",) if cell.status == "catastrophic" else ())

    def _worst_first(self, names: Callable[[Cell], Sequence[str]]) -> list["Break"]:
        found = []
        for trial in self.trials:
            sides = [trial.scored(arm) for arm in self.arms]
            samples = tuple(map(len, sides))
            witness = {name: cell for side in sides for cell in side[::-1] for name in names(cell)}
            if not witness:
                continue
            counts = [Counter(n for cell in side for n in set(names(cell))) for side in sides]
            for name, cell in witness.items():
                why = cell.failures.get(name) or cell.reason or cell.status
                found.append(Break(trial, name, why, tuple(c[name] for c in counts), samples))
        return sorted(found, key=Break.severity, reverse=True)


class Break(NamedTuple):
    """A broken test, or with no `test` a catastrophic failure, and how often each arm had it."""

    trial: Trial
    test: str
    why: str
    counts: tuple[int, ...]
    samples: tuple[int, ...]

    @property
    def new(self) -> bool:
        """The later arm has it, and the first arm, which was scored, never does."""
        return len(self.counts) == 2 and self.samples[0] > 0 and self.counts[0] == 0

    @property
    def gone(self) -> bool:
        """The later arm, which was scored, never has it."""
        return self.samples[-1] > 0 and self.counts[-1] == 0

    def severity(self) -> tuple[bool, float, float]:
        shares = [n / of if of else 0.0 for n, of in zip(self.counts, self.samples, strict=True)]
        return self.new, shares[-1] - shares[0] if all(self.samples) else 0.0, shares[-1]


class Figures:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.arms = list(dict.fromkeys([a.name for a in run.arms] + [c.arm for c in run.cells]))
        self.models = list(dict.fromkeys(cell.model for cell in run.cells))
        self.tasks = {(task.repo, task.id): task for task in run.tasks}
        self.missing = [cell for cell in run.cells if cell.status == "missing"]
        grouped: dict[tuple[str, str, str], dict[str, list[Cell]]] = {}
        for cell in sorted(run.cells, key=lambda cell: cell.sample):
            by_arm = grouped.setdefault((cell.repo, cell.task, cell.model), {})
            by_arm.setdefault(cell.arm, []).append(cell)
        order = dict.fromkeys((cell.repo, cell.task, cell.model) for cell in run.cells)
        self.trials = [Trial(*key, grouped[key]) for key in order]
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
        self.tallies = [Tally(pair, self.trials) for pair in pairs or [tuple(self.arms)]]
        self._comparisons = {(c.model, c.a, c.b): c for c in run.comparisons}

    def comparison(self, model: str, arms: tuple[str, ...]) -> Comparison | None:
        return self._comparisons.get((model, arms[0], arms[-1]))
