"""What the Actions cache keeps between runs: answers, and tests' outcomes and times."""

import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, NonNegativeFloat

from aspect_ci.ci.folder import JobFolder
from aspect_ci.common.store import Store, digest, write_atomically
from aspect_ci.common.sweep import sweep
from aspect_ci.common.text import encode
from aspect_ci.pipeline.record import TaskResult
from aspect_ci.records.base import Record, TaskKey
from aspect_ci.records.suite import Task

if TYPE_CHECKING:
    from aspect_ci.pipeline.plan import Plan

_TIMES = "times"
_LONGEST_JOB = 6 * 3600
# No dots and no root, so that a shard's result can write nowhere else.
EntryName = Annotated[str, Field(pattern=r"^([0-9a-z]{1,64}/){1,3}[0-9a-z]{1,64}(\.json)?$")]


class _Times(Record):
    seconds: dict[str, NonNegativeFloat]  # by repo/id
    sound: dict[str, str] = {}  # the digest of each task that has been scored


def gather_answers(folder: JobFolder, nightly: bool) -> None:
    """A pull request's own entry would hide every later night's, so both are restored."""
    answers = folder.answer_store
    folder.nightly_answers.mkdir(exist_ok=True)
    if nightly:
        folder.cache.mkdir(exist_ok=True)
        answers.symlink_to(Path("..", folder.nightly_answers.name))
        return

    def copy_if_newer(source: str, target: str) -> None:
        if not Path(target).exists() or Path(target).stat().st_mtime < Path(source).stat().st_mtime:
            shutil.copy2(source, target)

    shutil.copytree(
        folder.nightly_answers, answers, copy_function=copy_if_newer, dirs_exist_ok=True
    )


def entries_since(store: Path, moment: datetime) -> dict[str, str]:
    return {
        file.relative_to(store).as_posix(): file.read_text("utf-8")
        for file in store.glob("*/**/[!.]*")
        if file.is_file() and file.stat().st_mtime >= moment.timestamp()
    }


def add_entries(store: Path, entries: Mapping[str, str]) -> None:
    for name, text in entries.items():
        with suppress(FileExistsError, IsADirectoryError, NotADirectoryError):
            write_atomically(store / name, encode(text))


def recorded_times(folder: JobFolder) -> dict[str, float]:
    found = Store(folder.outcome_store, _Times).get(_TIMES)
    return found.seconds if found else {}


def _voucher(task: Task) -> tuple[str, str]:
    """A repo's probes all face the same tests, so one vouches for the rest."""
    from aspect_ci.testing import task_digest

    runner = task.runner.model_dump(exclude_defaults=True)
    if task.is_probe:
        return task.repo, digest(runner)
    return task.label, digest(task_digest(task), runner)


def unvouched(folder: JobFolder, plan: "Plan") -> list[TaskKey]:
    """The tasks that no stored run has shown to be usable."""
    found = Store(folder.outcome_store, _Times).get(_TIMES)
    sound = found.sound.items() if found else {}.items()
    return [key for key, task in plan.tasks.items() if _voucher(task) not in sound]


def keep_outcomes(
    folder: JobFolder, entries: Mapping[str, str], plan: "Plan", results: Iterable[TaskResult]
) -> None:
    store = Store(folder.outcome_store, _Times)
    add_entries(folder.outcome_store, entries)
    known = store.get(_TIMES) or _Times(seconds={})
    seconds, sound = dict(known.seconds), dict(known.sound)
    for result in results:
        task = plan.tasks[result.key]
        if 0 < result.task.seconds < _LONGEST_JOB:
            seconds[task.label] = result.task.seconds
        name, voucher = _voucher(task)
        if any(cell.status != "missing" for cell in result.cells):
            sound[name] = voucher
            sound[task.repo] = digest(task.runner.model_dump(exclude_defaults=True))
        else:
            sound.pop(name, None)
    store.put(_TIMES, _Times(seconds=seconds, sound=sound))
    sweep(folder.cache)
