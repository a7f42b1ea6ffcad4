from pathlib import Path
from typing import Annotated

import typer

from aspect_ci.cli import options as o


def command(
    out: Annotated[Path, typer.Option(file_okay=False, help="Gets <repo>/<task>/<arm>.md.")],
    config: o.ConfigOption = None,
    base: o.Base = None,
    repo: o.Repos = None,
    tasks: o.Tasks = None,
    arms: o.Arms = None,
) -> None:
    """Write every rendered prompt, and for each agent its request and the KB files it finds."""
    from aspect_ci.pipeline.prompt_files import prompt_files
    from aspect_ci.pipeline.work import open_work
    from aspect_ci.plain import log_text
    from aspect_ci.store import write_atomically

    with open_work(config, o.selection(base, repo, tasks, arms)) as work:
        files, count = prompt_files(work)
        for name, text in files.items():
            write_atomically(out / name, text.encode())
        print(log_text(f"Wrote {count} prompts to {out}."))
