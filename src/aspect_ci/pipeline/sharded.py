"""The flow of `measure`, cut in three: ask, test a shard, and merge what the shards found."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import replace

from pydantic import NonNegativeFloat

from aspect_ci.answers import Asker, AskSettings, Request
from aspect_ci.pipeline.assemble import assemble
from aspect_ci.pipeline.baselines import baselines_of, left_out_notes
from aspect_ci.pipeline.concurrent import Counted
from aspect_ci.pipeline.evaluate import Tried, cell_of, evaluate
from aspect_ci.pipeline.progress import Progress
from aspect_ci.pipeline.shards import TaskKey
from aspect_ci.pipeline.work import Work
from aspect_ci.records import Answer, CellId, Record, Unusable
from aspect_ci.run_record import Cell, Run, TaskRecord
from aspect_ci.testing import Score, Tester, Trial, task_digest

Answers = Mapping[CellId, Answer]
# What the asking job knows of a cell. A job that ran target code has no say in these.
_OF_THE_ANSWER = ("tokens", "cost", "uncached_cost", "reused", "served_by", "answer")
# A task without targets has no part in the verdict. One that is lost has to count as missing.
_UNKNOWN_TARGETS = ("(unknown: this task's tests did not run)",)


class Tested(Record):
    """One task, as its shard found it."""

    task: TaskRecord
    problem: str = ""  # why it can't be scored
    notes: tuple[str, ...] = ()
    cells: tuple[Cell, ...] = ()


class Bill(Record):
    spent: NonNegativeFloat | None = None
    notes: tuple[str, ...] = ()


async def ask_all(
    requests: list[Request], settings: AskSettings, progress: Progress
) -> tuple[Answers, Bill, AskSettings]:
    """Also returns the settings, with what is left of their caps."""
    answers, counted = {}, Counted(progress, "Answers", len(requests))
    async with Asker(settings) as asker:
        async for request, answer in asker.answers(requests):
            answers[request.cell] = answer
            counted.one_more()
    dollars, tokens = (
        max(0, account.cap - account.used - account.doubtful)
        for account in (asker.budget.dollars, asker.budget.tokens)
    )
    left = replace(settings, max_cost=dollars, max_tokens=int(tokens))
    return answers, Bill(spent=asker.spent, notes=tuple(asker.notes)), left


async def run_shard(
    work: Work, keys: Iterable[TaskKey], answers: Answers, tester: Tester, progress: Progress
) -> list[Tested]:
    async with tester:
        baselines = await baselines_of(tester, (work.tasks[key] for key in keys), progress)
        usable = {(b.task.repo, b.task.id): b for b in baselines if not b.problem}
        requests = [r for r in work.requests if (r.cell.repo, r.cell.task) in usable]

        async def stored() -> AsyncIterator[tuple[Request, Answer]]:
            for request in requests:
                yield request, answers[request.cell]

        scored = await evaluate(tester, usable.values(), requests, stored(), progress)
    return [
        Tested(task=TaskRecord(repo=b.task.repo, id=b.task.id), problem=b.problem)
        for b in baselines
        if b.problem
    ] + [
        Tested(
            task=found.task,
            notes=usable[found.task.repo, found.task.id].notes,
            cells=tuple(cell.model_copy(update={"answer": ""}) for cell in found.cells),
        )
        for found in scored
    ]


def cells_by_task(work: Work) -> dict[TaskKey, list[CellId]]:
    found: dict[TaskKey, list[CellId]] = {}
    for request in work.requests:
        found.setdefault((request.cell.repo, request.cell.task), []).append(request.cell)
    return found


def fault_in(tested: Sequence[Tested], wanted: Mapping[TaskKey, list[CellId]]) -> str:
    """Why this can't be what a shard with the `wanted` cells found."""
    if sorted((found.task.repo, found.task.id) for found in tested) != sorted(wanted):
        return "it names other tasks than it was given"
    for found in tested:
        expected = [] if found.problem else sorted(wanted[found.task.repo, found.task.id])
        if sorted(cell.id for cell in found.cells) != expected:
            return "it names other cells than it was given"
        if not all(set(cell.fixed) <= set(found.task.targets) for cell in found.cells):
            return "it counts a test as fixed that is no target"
    return ""


def _untested(cell: CellId, answer: Answer, reason: str) -> Cell:
    return cell_of(Tried(cell, answer, Unusable("missing", reason), Trial()), Score("missing"))


def merge(
    work: Work, answers: Answers, found: Mapping[TaskKey, Tested | str], bills: Sequence[Bill]
) -> Run:
    """`found` has each task's result, or the reason why there is none."""
    tasks, cells, problems = [], [], {}
    notes: list[str] = []
    for key, ids in cells_by_task(work).items():
        result, task = found[key], work.tasks[key]
        if isinstance(result, str):
            named = {"repo": task.repo, "id": task.id, "name": task.name}
            tasks.append(TaskRecord(**named, digest=task_digest(task), targets=_UNKNOWN_TARGETS))
            cells += [_untested(cell, answers.get(cell, Answer()), result) for cell in ids]
        elif result.problem:
            problems[key] = result.problem
        else:
            tasks.append(result.task)
            notes += result.notes
            for cell in result.cells:
                if answer := answers.get(cell.id):
                    known = _untested(cell.id, answer, "")
                    cell = cell.model_copy(update={n: getattr(known, n) for n in _OF_THE_ANSWER})
                cells.append(cell)
    notes = [*left_out_notes(problems, (task.repo for task in tasks)), *notes]
    notes += [note for bill in bills for note in bill.notes]
    spent = [bill.spent for bill in bills if bill.spent is not None]
    return assemble(work, tasks, cells, notes, sum(spent) if len(spent) == len(bills) else None)
