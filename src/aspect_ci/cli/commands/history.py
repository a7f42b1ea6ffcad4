"""`aspect-ci history`."""

from pathlib import Path
from typing import Annotated

import typer

from aspect_ci.cli import options as o


def command(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FOLDER]",
            help="A suite's folder of the history branch. Default: fetch it from origin.",
        ),
    ] = None,
    config: o.ConfigOption = None,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="Also write the page, chart and badge.")
    ] = None,
) -> None:
    """Show the nightly trend: moves and what they coincide with, noise, and weak tasks."""
    from aspect_ci.common.errors import InputError
    from aspect_ci.common.store import write_atomically
    from aspect_ci.history.branch import BRANCH, history_of
    from aspect_ci.history.entry import read_entries
    from aspect_ci.history.trend import trend_of
    from aspect_ci.report.history import trend_pages, trend_text
    from aspect_ci.suite import open_project

    history = read_entries(folder) if folder else history_of(open_project(config))
    if not history.entries:
        place = folder or f"The branch {BRANCH}"
        problem = f"{place} has no nightly run of this suite. The nightly workflow adds them."
        raise InputError("\n".join([problem, *history.unread[:5]]))
    trend = trend_of(history)
    print(trend_text(trend))
    if out:
        for name, text in trend_pages(trend).items():
            write_atomically(out / name, text.encode())
