"""Applies and tests each answer as it arrives, and scores a task once all of its are in."""

from collections.abc import AsyncIterable, Iterable
from dataclasses import dataclass

from aspect_ci.answers import Request
from aspect_ci.edits import read_answer
from aspect_ci.pipeline.baselines import scope_of
from aspect_ci.pipeline.concurrent import Counted, task_group
from aspect_ci.pipeline.progress import Progress
from aspect_ci.records import Answer, CellId, Change, Unusable
from aspect_ci.run_record import Cell, TaskRecord
from aspect_ci.testing import Baseline, Score, Tester, Trial, score


@dataclass(frozen=True)
class Tried:
    """A cell's answer, and how its tests went."""

    id: CellId
    answer: Answer
    edit: Change | Unusable
    trial: Trial


@dataclass(frozen=True)
class Scored:
    task: TaskRecord
    cells: list[Cell]


async def try_answer(tester: Tester, baseline: Baseline, cell: CellId, answer: Answer) -> Tried:
    edit = read_answer(answer, scope_of(baseline.task))
    trial = Trial() if isinstance(edit, Unusable) else await tester.trial(baseline, edit.files)
    return Tried(cell, answer, edit, trial)


def cell_of(tried: Tried, result: Score) -> Cell:
    answer, edit = tried.answer, tried.edit
    if isinstance(edit, Unusable):
        result, edit = Score(edit.status, edit.reason), Change({})
    return Cell(
        **tried.id._asdict(),
        **vars(result),
        tokens=answer.usage,
        cost=answer.cost,
        uncached_cost=answer.uncached_cost,
        reused=answer.reused,
        served_by=answer.served_by,
        lines_added=edit.lines_added,
        lines_removed=edit.lines_removed,
        files_changed=len(edit.files),
        dropped=edit.dropped,
        diff=edit.diff,
        answer=answer.text,
    )


async def evaluate(
    tester: Tester,
    baselines: Iterable[Baseline],
    requests: list[Request],
    answers: AsyncIterable[tuple[Request, Answer]],
    progress: Progress,
) -> list[Scored]:
    by_task = {(found.task.repo, found.task.id): found for found in baselines}
    tried: dict[tuple[str, str], list[Tried]] = {key: [] for key in by_task}
    answered = Counted(progress, "Answers", len(requests))
    tested = Counted(progress, "Testing answers", len(requests))

    async def one(cell: CellId, answer: Answer) -> None:
        key = cell.repo, cell.task
        tried[key].append(await try_answer(tester, by_task[key], cell, answer))
        tested.one_more()

    async with task_group() as group:
        async for request, answer in answers:
            answered.one_more()
            group.create_task(one(request.cell, answer))

    # Only now, as any task's runs may show that a test which they all share is flaky.
    scored = []
    for key, baseline in by_task.items():
        record, results = score(baseline, [item.trial for item in tried[key]])
        scored.append(Scored(record, list(map(cell_of, tried[key], results))))
    return scored
