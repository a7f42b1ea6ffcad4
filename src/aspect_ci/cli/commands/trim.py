from pathlib import Path
from typing import Annotated

import typer

from aspect_ci.cli import options as o


def command(
    config: o.ConfigOption = None,
    repo: o.Repos = None,
    model: o.Models = None,
    preview: Annotated[
        bool,
        typer.Option("--preview", help="Show the sections and the cost. Asks only the reader."),
    ] = False,
    max_answers: Annotated[int, typer.Option(min=24, help="For screening and confirming.")] = 240,
    max_cost: o.MaxCost = None,
    answers: Annotated[
        Path | None, typer.Option(help="Use recorded answers. Their prompts go to OUT/prompts.")
    ] = None,
    out: o.Out = o.DEFAULT_OUT,
    jobs: o.Jobs = None,
) -> None:
    """Find which sections of the KB earn their tokens, and write a patch that drops the rest."""
    import os

    from aspect_ci.ci.actions import add_summary, load_model_env
    from aspect_ci.pipeline.options import RunOptions
    from aspect_ci.report.blocks import Block
    from aspect_ci.report.console import console
    from aspect_ci.report.markdown import markdown
    from aspect_ci.suite import open_project
    from aspect_ci.trim.run import run_trim

    def show(blocks: list[Block]) -> None:
        print(console(blocks))
        add_summary(markdown(blocks))

    load_model_env()
    project = open_project(config)
    if os.environ.get("ASPECT_CI_EQUIP") and not preview:  # the workflow's runner is ours to set up
        from aspect_ci.ci.machine import equip

        equip((s for found in project.config.repos.values() for s in found.services), project.cache)
    options = RunOptions(answers, max_cost, jobs=jobs, out=None if preview else out)
    selection = o.selection(repos=repo, models=model, arms=["kb"])
    run_trim(project, selection, options, max_answers, show)
