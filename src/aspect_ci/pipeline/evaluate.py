"""Applies and tests each answer as it arrives, and scores a task once all of its are in."""

from collections.abc import AsyncIterable, Iterable
from dataclasses import dataclass, replace

from aspect_ci.answers import Asker, Request
from aspect_ci.common.concurrent import Counted, task_group
from aspect_ci.common.progress import Progress
from aspect_ci.edits import read_answer
from aspect_ci.pipeline.baselines import scope_of
from aspect_ci.pipeline.repairs import feedback_on
from aspect_ci.records.answer import Answer, Change, Turn, Unusable, total_cost, total_usage
from aspect_ci.records.base import CellId
from aspect_ci.records.run import Cell, FirstTry, TaskRecord
from aspect_ci.testing import Baseline, Score, Tester, Trial, WorkerFailed, score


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
    if answer.work and answer.work.remarks and result.status != "missing":
        result = replace(result, reason=f"{answer.work.remarks} {result.reason}".strip())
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
        turns=len(answer.calls),
    )


async def _tries(
    tester: Tester, baseline: Baseline, request: Request, answer: Answer, asker: Asker | None
) -> list[Tried]:
    """The first try, and then one for each repair turn that is needed."""
    tries = [await try_answer(tester, baseline, request.cell, answer)]
    while asker and not request.model.agent and len(tries) < request.model.most_turns:
        last = tries[-1]
        try:
            feedback = await feedback_on(tester, baseline, last.answer, last.edit)
        except WorkerFailed as failure:
            tries[-1] = replace(last, trial=Trial(missing=str(failure)))
            break
        if not feedback:
            break
        turn = Turn(answer=last.answer.text, feedback=feedback)
        request = replace(request, history=(*request.history, turn))
        tries.append(await try_answer(tester, baseline, request.cell, await asker.ask(request)))
    return tries


def _after_repairs(tries: list[Cell]) -> Cell:
    """The last try counts, at the cost of them all."""
    first, last = tries[0], tries[-1]
    if last.status == "missing":
        return last
    before = FirstTry(status=first.status, fixed=len(first.fixed), broken=len(first.broken))
    return last.model_copy(
        update={
            "tokens": total_usage([cell.tokens for cell in tries]),
            "cost": total_cost([cell.cost for cell in tries]),
            "uncached_cost": total_cost([cell.uncached_cost for cell in tries]),
            "reused": all(cell.reused for cell in tries),
            "turns": len(tries),
            "first_try": before,
        }
    )


async def evaluate(
    tester: Tester,
    baselines: Iterable[Baseline],
    requests: list[Request],
    answers: AsyncIterable[tuple[Request, Answer]],
    progress: Progress,
    asker: Asker | None = None,
) -> list[Scored]:
    """With `asker`, models that have repair turns get them."""
    by_task = {(found.task.repo, found.task.id): found for found in baselines}
    tried: dict[tuple[str, str], list[list[Tried]]] = {key: [] for key in by_task}
    answered = Counted(progress, "Answers", len(requests))
    tested = Counted(progress, "Testing answers", len(requests))

    repairing = {
        r.cell.model for r in requests if asker and r.model.interactive and not r.model.agent
    }

    async def one(request: Request, answer: Answer) -> None:
        key = request.cell.repo, request.cell.task
        tried[key].append(await _tries(tester, by_task[key], request, answer, asker))
        tested.one_more()

    async with task_group() as group:
        async for request, answer in answers:
            answered.one_more()
            group.create_task(one(request, answer))

    # Only now, as any task's runs may show that a test which they all share is flaky.
    scored = []
    for key, baseline in by_task.items():
        record, results = score(baseline, [item.trial for tries in tried[key] for item in tries])
        in_order = iter(results)
        groups = [[cell_of(item, next(in_order)) for item in tries] for tries in tried[key]]
        cells = [_after_repairs(g) if g[0].model in repairing else g[0] for g in groups]
        scored.append(Scored(record, cells))
    return scored
