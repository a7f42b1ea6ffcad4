from typing import Annotated

import typer

from aspect_ci.cli import options as o


def command(
    out: o.Out = o.DEFAULT_OUT,
    full: Annotated[
        bool,
        typer.Option(
            "--full",
            help="Compare a generated KB with none, on 30 tasks. --repo and --tasks imply it.",
        ),
    ] = False,
    repo: o.Repos = None,
    tasks: o.Tasks = None,
    jobs: o.Jobs = None,
) -> None:
    """Show what a pull request that edits AGENTS.md gets, from recorded answers. Needs no key."""
    from aspect_ci.cli.output import publish
    from aspect_ci.common.progress import progress_display
    from aspect_ci.common.store import make_output_folder
    from aspect_ci.compare.gates import enforce
    from aspect_ci.pipeline.demo import run_kb_against_none, run_pull_request
    from aspect_ci.records.suite import Gates

    with progress_display() as progress:
        if full or repo or tasks:
            run = run_kb_against_none(o.selection(repos=repo, tasks=tasks), jobs, progress)
        else:
            run = run_pull_request(jobs, progress)
    make_output_folder(out)
    publish(run, out)
    enforce(run, Gates(), fail_on_worse=False)
