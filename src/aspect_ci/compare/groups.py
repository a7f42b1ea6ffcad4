"""Scores cells, and groups them by task and model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from aspect_ci.records.run import UNUSABLE, Cell, Observation, Pooled, TaskRecord

Measure = Callable[[Observation], float | None]


def cell_score(cell: Cell, task: TaskRecord) -> float | None:
    """The share of targets fixed, or 0 if anything broke. None for a cell that isn't scored."""
    if cell.status == "missing" or not task.targets:
        return None
    if cell.status in UNUSABLE or cell.broken:
        return 0.0
    targets = set(task.targets)
    return len(targets.intersection(cell.fixed)) / len(targets)


def observe(cell: Cell, task: TaskRecord) -> Observation:
    return Observation(
        status=cell.status,
        score=cell_score(cell, task),
        fixed=len(cell.fixed),
        broken=len(cell.broken),
        tests=() if cell.status in ("catastrophic", "timeout") else cell.broken,
        tokens=cell.tokens.input + cell.tokens.output if cell.tokens else None,
        output=cell.tokens.output if cell.tokens else None,
        cost=cell.uncached_cost,
        lines=cell.lines_added + cell.lines_removed,
        files=cell.files_changed,
        first_try=cell.first_try,
        rules=cell.rules,
    )


@dataclass(frozen=True)
class CellGroup:
    """One task given to one model: its cells by arm, and samples from earlier nights."""

    record: TaskRecord
    model: str
    cells: dict[str, list[Cell]] = field(default_factory=dict)
    pooled: dict[str, tuple[Observation, ...]] = field(default_factory=dict)

    @property
    def repo(self) -> str:
        return self.record.repo

    @property
    def task(self) -> str:
        return self.record.id

    @property
    def name(self) -> str:
        return f"{self.repo}/{self.task}"

    def has(self, arm: str) -> bool:
        return arm in self.cells or arm in self.pooled

    def scored(self, arm: str) -> list[Cell]:
        return [cell for cell in self.cells.get(arm, ()) if cell.status != "missing"]

    @cached_property
    def _observed(self) -> dict[str, list[Observation]]:
        return {
            arm: [*(observe(c, self.record) for c in self.scored(arm)), *self.pooled.get(arm, ())]
            for arm in {**self.cells, **self.pooled}
        }

    def observed(self, arm: str) -> list[Observation]:
        """This run's scored cells, then the pooled samples."""
        return self._observed.get(arm, [])

    def values(self, arm: str, measure: Measure) -> list[float]:
        return [value for value in map(measure, self.observed(arm)) if value is not None]


def groups_of(
    cells: Iterable[Cell], tasks: Iterable[TaskRecord], pooled: Iterable[Pooled] = ()
) -> list[CellGroup]:
    """In the order of their first cells."""
    records = {(task.repo, task.id): task for task in tasks}
    groups: dict[tuple[str, str, str], CellGroup] = {}
    for cell in cells:
        key = cell.repo, cell.task, cell.model
        if key not in groups:
            groups[key] = CellGroup(records[cell.repo, cell.task], cell.model)
        groups[key].cells.setdefault(cell.arm, []).append(cell)
    for group in groups.values():
        for side in group.cells.values():
            side.sort(key=lambda cell: cell.sample)
    for earlier in pooled:
        if found := groups.get((earlier.repo, earlier.task, earlier.model)):
            found.pooled[earlier.arm] = earlier.observations
    return list(groups.values())
