"""Tries every task untouched, and with its solution, before any answer is paid for."""

from collections.abc import Iterable
from pathlib import Path

from aspect_ci.common.concurrent import all_of
from aspect_ci.common.errors import InputError
from aspect_ci.common.progress import Progress
from aspect_ci.edits import Scope, read_patch, to_change
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.records.answer import Unusable
from aspect_ci.records.suite import Files, Task
from aspect_ci.suite import Project
from aspect_ci.testing import PreparedTask, Tester, probe


def tester_for(project: Project, scratch: Path, options: RunOptions) -> Tester:
    isolation = probe(scratch) if options.sandbox else "none"
    return Tester(project.cache, scratch, isolation, jobs=options.jobs, warm=options.warm)


def scope_of(task: Task) -> Scope:
    runner = task.runner
    tests = (runner.workdir,) if runner.tests is None else runner.tests
    return Scope(task.tree.path, tests, frozenset(task.hidden), task.files, runner.workdir)


def solution_of(task: Task) -> Files | None:
    """Held to the same rules as an answer, so that a task asks for nothing that one can't do."""
    files = task.solution
    if task.patch is not None:
        try:
            files = read_patch(task.patch, task.tree.path)
        except InputError as error:
            raise InputError(f"its solution.patch can't be applied. {error}") from None
    if files is None:
        return None
    change = to_change(files, scope_of(task))
    if isinstance(change, Unusable):
        raise InputError(f"its solution can't be applied. {change.reason}")
    return change.files


async def prepare_task(tester: Tester, task: Task) -> PreparedTask:
    try:
        solution = solution_of(task)
    except InputError as error:
        return PreparedTask(task, problem=str(error))
    return await tester.prepare(task, solution)


async def prepare_tasks(
    tester: Tester, tasks: Iterable[Task], progress: Progress
) -> list[PreparedTask]:
    work = (prepare_task(tester, task) for task in tasks)
    return await all_of(work, progress, "Testing tasks untouched")
