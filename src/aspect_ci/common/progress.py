"""Shows how far a command has come, on standard error."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from aspect_ci.common.log_text import log_text

_SECONDS_BETWEEN_LINES = 10


class Progress(Protocol):
    def __call__(self, step: str, done: int, total: int) -> None: ...


def silent(step: str, done: int, total: int) -> None:
    pass


@contextmanager
def progress_display() -> Iterator[Progress]:
    """Bars on a terminal; in a log, a line now and then."""
    if not sys.stderr.isatty() or os.environ.get("GITHUB_ACTIONS"):  # act logs through a terminal
        printed: dict[str, float] = {}

        def line(step: str, done: int, total: int) -> None:
            now = time.monotonic()
            if done == total or step not in printed or now - printed[step] > _SECONDS_BETWEEN_LINES:
                printed[step] = now
                print(log_text(f"{step}: {done}/{total}"), file=sys.stderr, flush=True)

        yield line
        return

    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True)) as bars:
        steps: dict[str, progress.TaskID] = {}

        def bar(step: str, done: int, total: int) -> None:
            if step not in steps:
                steps[step] = bars.add_task(log_text(step), completed=done, total=total)
            bars.update(steps[step], completed=done, total=total)

        yield bar
