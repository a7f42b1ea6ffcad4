"""The parts of a run: ask, test some or all of its tasks, and merge what was found."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from pathlib import Path

from pydantic import NonNegativeFloat

from aspect_ci.answers import Asker, AskSettings, Request, import_sdk, sdks_needed
from aspect_ci.common.concurrent import Counted, task_group
from aspect_ci.common.progress import Progress
from aspect_ci.pipeline.assemble import assemble
from aspect_ci.pipeline.baselines import baselines_of, left_out_notes
from aspect_ci.pipeline.evaluate import Scored, Tried, cell_of, evaluate
from aspect_ci.pipeline.live import ask_and_evaluate
from aspect_ci.pipeline.work import Work
from aspect_ci.records.answer import Answer, Unusable
from aspect_ci.records.base import CellId, Record, TaskKey
from aspect_ci.records.run import Cell, Run, TaskRecord
from aspect_ci.testing import Baseline, Score, Tester, Trial, task_digest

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

    @property
    def key(self) -> TaskKey:
        return self.task.repo, self.task.id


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


async def _given(
    answer_of: Callable[[CellId], Answer], requests: list[Request]
) -> AsyncIterator[tuple[Request, Answer]]:
    for request in requests:
        yield request, answer_of(request.cell)


async def run_tasks(
    work: Work,
    keys: Iterable[TaskKey] | None,
    source: AskSettings | Callable[[CellId], Answer],
    tester: Tester,
    progress: Progress,
    out: Path | None = None,
) -> tuple[list[Tested], Bill]:
    """Scores the tasks of a shard, or with None all of them.

    `source` gives each cell's answer, or says how to ask for it. `out` is for transcripts.
    """
    sdks = sdks_needed(work.requests, source) if isinstance(source, AskSettings) else set()
    async with tester, task_group() as meanwhile:
        for name in sdks:  # a second each, in which the cores would otherwise be idle
            meanwhile.create_task(asyncio.to_thread(import_sdk, name))
        tasks = (work.tasks[key] for key in (work.tasks if keys is None else keys))
        baselines = await baselines_of(tester, tasks, progress)
        found = {(b.task.repo, b.task.id): b for b in baselines}
        usable = [baseline for baseline in baselines if not baseline.problem]
        if keys is None:  # refuses a repo with no usable task, before anything is paid for
            problems = {key: b.problem for key, b in found.items() if b.problem}
            left_out_notes(problems, (b.task.repo for b in usable))
        wanted = {key for key, baseline in found.items() if not baseline.problem}
        requests = [r for r in work.requests if (r.cell.repo, r.cell.task) in wanted]
        if not isinstance(source, AskSettings):
            scored = await evaluate(tester, usable, requests, _given(source, requests), progress)
            return tested_of(baselines, scored), Bill()
        for baseline in {b.task.repo: b for b in usable if sdks}.values():
            meanwhile.create_task(tester.get_ready(baseline))
        async with Asker(source) as asker:
            scored = await ask_and_evaluate(work, tester, usable, requests, asker, progress, out)
        return tested_of(baselines, scored), _bill(asker)


def cells_by_task(work: Work) -> dict[TaskKey, list[CellId]]:
    found: dict[TaskKey, list[CellId]] = {}
    for request in work.requests:
        found.setdefault((request.cell.repo, request.cell.task), []).append(request.cell)
    return found


def fault_in(tested: Sequence[Tested], wanted: Mapping[TaskKey, list[CellId]]) -> str:
    """Why this can't be what a shard with the `wanted` cells found."""
    if sorted(found.key for found in tested) != sorted(wanted):
        return "it names other tasks than it was given"
    for found in tested:
        expected = [] if found.problem else sorted(wanted[found.key])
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
    work: Work,
    answers: Answers,
    found: Mapping[TaskKey, Tested | str],
    bills: Sequence[Bill],
    first_notes: Iterable[str] = (),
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
    notes = [*first_notes, *left_out_notes(problems, (task.repo for task in tasks)), *notes]
    notes += [note for bill in bills for note in bill.notes]
    spent = [bill.spent for bill in bills if bill.spent is not None]
    return assemble(work, tasks, cells, notes, sum(spent) if len(spent) == len(bills) else None)
