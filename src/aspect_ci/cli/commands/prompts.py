from dataclasses import replace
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
    answers: Annotated[
        Path | None, typer.Option(help="Answers so far: the reader's add probes, the rest judging.")
    ] = None,
    full: o.Full = False,
) -> None:
    """Write every prompt of the models, the reader and the judge, and what each agent finds."""
    import asyncio

    from aspect_ci.common.log_text import log_text
    from aspect_ci.common.store import make_output_folder, write_atomically
    from aspect_ci.pipeline.options import RunOptions
    from aspect_ci.pipeline.plan import for_recorded, open_suite, plan_every_cell
    from aspect_ci.pipeline.prompt_files import all_requests, prompt_files

    with open_suite(config, o.selection(base, repo, tasks, arms, full=full)) as (project, suite):
        if answers:
            suite = replace(for_recorded(suite, answers), reader=suite.reader)
        plan = plan_every_cell(project, suite, RunOptions(answers=answers))
        files, count = prompt_files(*asyncio.run(all_requests(plan)))
        ignored = make_output_folder(out)
        for name, text in files.items():
            if not ignored:  # the folder is the user's, but that of each task is not
                make_output_folder(out.joinpath(*Path(name).parts[:2]))
            write_atomically(out / name, text.encode())
        print(log_text(f"Wrote {count} prompts to {out}."))
