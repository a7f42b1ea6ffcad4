"""What the Actions cache keeps between runs: answers, and tests' outcomes and times."""

import shutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeFloat

from aspect_ci.ci.folder import Folder
from aspect_ci.records import Record
from aspect_ci.run_record import TaskRecord
from aspect_ci.store import Store, write_atomically

_KEEP_SECONDS = 7 * 86_400
_TIMES = "times"
# Only the names that a Store gives, so that a shard's result can write nowhere else.
EntryName = Annotated[str, Field(pattern=r"^[0-9a-f]{2}/[0-9a-f]{32}\.json$")]


class _Times(Record):
    seconds: dict[str, NonNegativeFloat]  # by repo/id


def gather_answers(folder: Folder, nightly: bool) -> None:
    """A pull request's own entry would hide every later night's, so both are restored."""
    answers = folder.cache / "answers"
    folder.nightly_answers.mkdir(exist_ok=True)
    if nightly:
        folder.cache.mkdir(exist_ok=True)
        answers.symlink_to(folder.nightly_answers)
        return

    def copy_if_newer(source: str, target: str) -> None:
        if not Path(target).exists() or Path(target).stat().st_mtime < Path(source).stat().st_mtime:
            shutil.copy2(source, target)

    shutil.copytree(
        folder.nightly_answers, answers, copy_function=copy_if_newer, dirs_exist_ok=True
    )


def entries_since(store: Path, moment: float) -> dict[str, str]:
    return {
        file.relative_to(store).as_posix(): file.read_text("utf-8")
        for file in store.glob("??/*.json")
        if file.stat().st_mtime >= moment
    }


def add_entries(store: Path, entries: Mapping[str, str]) -> None:
    for name, text in entries.items():
        write_atomically(store / name, text.encode(errors="replace"))


def recorded_times(folder: Folder) -> dict[str, float]:
    found = Store(folder.cache / "outcomes", _Times).get(_TIMES)
    return found.seconds if found else {}


def keep_outcomes(folder: Folder, entries: Mapping[str, str], tasks: Iterable[TaskRecord]) -> None:
    store = folder.cache / "outcomes"
    add_entries(store, entries)
    times = recorded_times(folder) | {f"{t.repo}/{t.id}": t.seconds for t in tasks if t.seconds}
    Store(store, _Times).put(_TIMES, _Times(seconds=times))
    for file in store.glob("??/*.json"):
        if file.stat().st_mtime < time.time() - _KEEP_SECONDS:
            file.unlink()
