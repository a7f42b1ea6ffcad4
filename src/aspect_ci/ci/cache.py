"""What the Actions cache keeps between runs: answers, and tests' outcomes and times."""

import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeFloat

from aspect_ci.ci.folder import JobFolder
from aspect_ci.common.store import Store, write_atomically
from aspect_ci.common.text import encode
from aspect_ci.records.base import Record
from aspect_ci.records.run import TaskRecord

_TIMES = "times"
_LONGEST_JOB = 6 * 3600
# No dots and no root, so that a shard's result can write nowhere else.
EntryName = Annotated[str, Field(pattern=r"^([0-9a-z]{1,64}/){1,3}[0-9a-z]{1,64}(\.json)?$")]


class _Times(Record):
    seconds: dict[str, NonNegativeFloat]  # by repo/id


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


def keep_outcomes(
    folder: JobFolder, entries: Mapping[str, str], tasks: Iterable[TaskRecord]
) -> None:
    from aspect_ci.common.sweep import sweep

    store = folder.outcome_store
    add_entries(store, entries)
    times = recorded_times(folder)
    times |= {f"{t.repo}/{t.id}": t.seconds for t in tasks if 0 < t.seconds < _LONGEST_JOB}
    Store(store, _Times).put(_TIMES, _Times(seconds=times))
    sweep(folder.cache)
