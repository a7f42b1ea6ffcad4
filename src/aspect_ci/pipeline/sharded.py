"""The flow of `measure`, cut in three: ask, test a shard, and merge what the shards found."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from pathlib import Path

from pydantic import NonNegativeFloat

from aspect_ci.answers import Asker, AskSettings, Request
from aspect_ci.pipeline.assemble import assemble
from aspect_ci.pipeline.baselines import baselines_of, left_out_notes
from aspect_ci.pipeline.concurrent import Counted
from aspect_ci.pipeline.evaluate import Scored, Tried, cell_of, evaluate
from aspect_ci.pipeline.live import ask_and_evaluate
from aspect_ci.pipeline.progress import Progress
from aspect_ci.pipeline.shards import TaskKey
from aspect_ci.pipeline.work import Work
from aspect_ci.records import Answer, CellId, Record, Unusable
from aspect_ci.run_record import Cell, Run, TaskRecord
from aspect_ci.testing import Baseline, Score, Tester, Trial, task_digest

Answers = Mapping[CellId, Answer]
_Scorer = Callable[[Iterable[Baseline], list[Request]], Awaitable[list[Scored]]]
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


def _bill(asker: Asker) -> Bill:
    return Bill(spent=asker.spent, notes=tuple(asker.notes))


async def ask_all(work: Work, settings: AskSettings, progress: Progress) -> tuple[Answers, Bill]:
    answers, counted = {}, Counted(progress, "Answers", len(work.requests))
    async with Asker(settings) as asker:
        async for request, answer in asker.answers(work.requests):
            answers[request.cell] = answer
            counted.one_more()
    return answers, _bill(asker)


def tested_of(baselines: Sequence[Baseline], scored: Iterable[Scored]) -> list[Tested]:
    """The tasks that are left out, and those that were scored."""
    notes = {(b.task.repo, b.task.id): b.notes for b in baselines}
    return [
        Tested(task=TaskRecord(repo=b.task.repo, id=b.task.id), problem=b.problem)
        for b in baselines
        if b.problem
    ] + [Tested(task=s.task, notes=notes[s.task.repo, s.task.id], cells=s.cells) for s in scored]


async def _shard(
    work: Work, keys: Iterable[TaskKey], tester: Tester, progress: Progress, score: _Scorer
) -> list[Tested]:
    async with tester:
        baselines = await baselines_of(tester, (work.tasks[key] for key in keys), progress)
        usable = {(b.task.repo, b.task.id): b for b in baselines if not b.problem}
        requests = [r for r in work.requests if (r.cell.repo, r.cell.task) in usable]
        return tested_of(baselines, await score(usable.values(), requests))


async def run_shard(
    work: Work, keys: Iterable[TaskKey], answers: Answers, tester: Tester, progress: Progress
) -> list[Tested]:
    async def stored(requests: list[Request]) -> AsyncIterator[tuple[Request, Answer]]:
        for request in requests:
            yield request, answers[request.cell]

    async def score(baselines: Iterable[Baseline], requests: list[Request]) -> list[Scored]:
        return await evaluate(tester, baselines, requests, stored(requests), progress)

    return await _shard(work, keys, tester, progress, score)


async def run_live_shard(
    work: Work,
    keys: Iterable[TaskKey],
    settings: AskSettings,
    tester: Tester,
    progress: Progress,
    out: Path,
) -> tuple[list[Tested], Bill]:
    """Asks for its own answers, as agents and repair turns have to."""

    async def score(baselines: Iterable[Baseline], requests: list[Request]) -> list[Scored]:
        return await ask_and_evaluate(work, tester, baselines, requests, asker, progress, out)

    async with Asker(settings) as asker:
        tested = await _shard(work, keys, tester, progress, score)
    return tested, _bill(asker)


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
        place = (
            re.escape(f"transcripts/{found.task.repo}/{found.task.id}/") + r"[^/\0]{1,200}\.json"
        )
        if not all(re.fullmatch(place, cell.transcript) for cell in found.cells if cell.transcript):
            return "it puts a transcript outside its task's folder"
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
