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
    """Write every rendered prompt."""
    from aspect_ci.pipeline.work import open_work
    from aspect_ci.plain import log_text
    from aspect_ci.store import write_atomically

    with open_work(config, o.selection(base, repo, tasks, arms)) as work:
        for (name, task), prompts in work.prompts.items():
            for arm, prompt in prompts.items():
                write_atomically(out / name / task / f"{arm}.md", prompt.text.encode())
        print(log_text(f"Wrote {sum(map(len, work.prompts.values()))} prompts to {out}."))
