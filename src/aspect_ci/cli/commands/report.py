"""`aspect-ci report`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder, or its run.json.")],
    out: Annotated[
        Path | None,
        typer.Option(help="The folder for report.md and report.html. Default: the run's own."),
    ] = None,
) -> None:
    """Render a stored run again."""
    from aspect_ci import report
    from aspect_ci.common.log_text import log_text
    from aspect_ci.common.store import make_output_folder
    from aspect_ci.records.run import load_run

    stored = load_run(run)
    stored_in = run if run.is_dir() else run.parent
    folder = out or stored_in
    make_output_folder(folder)
    report.write_reports(stored, folder, stored_in)
    print(report.terminal(stored))
    print(log_text(f"\nWrote {folder / 'report.md'} and {folder / 'report.html'}"))
