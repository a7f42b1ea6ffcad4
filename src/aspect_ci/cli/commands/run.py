from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from aspect_ci.cli import options as o


class FailOn(StrEnum):
    worse = "worse"
    never = "never"


def command(
    config: o.ConfigOption = None,
    base: o.Base = None,
    repo: o.Repos = None,
    all_repos: Annotated[bool, typer.Option("--all-repos", help="The default.")] = False,
    tasks: o.Tasks = None,
    arms: o.Arms = None,
    model: o.Models = None,
    provider: o.ProviderOption = None,
    samples: o.Samples = None,
    max_cost: o.MaxCost = None,
    fail_on: Annotated[FailOn, typer.Option(help="The verdict that exits with 1.")] = FailOn.worse,
    out: o.Out = o.DEFAULT_OUT,
    answers: Annotated[
        Path | None, typer.Option(help="Score DIR/<repo>/<task>/<arm>.md, and ask no model.")
    ] = None,
    full: o.Full = False,
    fresh: o.Fresh = False,
    batch: o.Batch = False,
    jobs: o.Jobs = None,
    cold: Annotated[bool, typer.Option("--cold", help="Start pytest afresh for each run.")] = False,
    no_sandbox: o.NoSandbox = False,
) -> None:
    """Have models do the tasks with each arm, run the tests, and report."""
    from aspect_ci.cli.output import publish
    from aspect_ci.common.progress import progress_display
    from aspect_ci.common.store import make_output_folder
    from aspect_ci.compare.gates import enforce
    from aspect_ci.pipeline.options import RunOptions
    from aspect_ci.pipeline.run import run_suite
    from aspect_ci.suite import open_project

    project = open_project(config)
    chosen = o.selection(
        base, None if all_repos else repo, tasks, arms, model, provider, samples, full
    )
    options = RunOptions(
        answers, max_cost, fresh, batch, not no_sandbox, jobs, warm=not cold, out=out
    )
    make_output_folder(out)  # fails now, not after the bill
    with progress_display() as progress:
        run = run_suite(project, chosen, options, progress)
    publish(run, out)
    enforce(run, project.config.fail_above, fail_on is FailOn.worse)
