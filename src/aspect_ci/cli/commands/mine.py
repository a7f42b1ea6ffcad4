from typing import Annotated

import typer

from aspect_ci.cli import options as o


def command(
    config: o.ConfigOption = None,
    repo: o.Repos = None,
    count: Annotated[
        int | None, typer.Option(min=1, help="Tasks from history to end up with. Default: 120.")
    ] = None,
    minutes: Annotated[
        float, typer.Option(min=0, help="Pause after this long, once a repo has 12 tasks.")
    ] = 10,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Replace the oldest tasks with newer commits.")
    ] = False,
    tries: Annotated[
        int | None, typer.Option(min=1, help="Most commits to test. Default: 5 for each task.")
    ] = None,
    max_files: Annotated[int, typer.Option(min=1, help="Most source files in a task.")] = 5,
    max_lines: Annotated[int, typer.Option(min=1, help="Most changed source lines.")] = 300,
    rewrite: Annotated[
        bool | None,
        typer.Option(help="Have a model write and check each request. Default: if it has a key."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="provider:model that does so. Default: the config's first.")
    ] = None,
    max_cost: o.MaxCost = None,
    jobs: o.Jobs = None,
    no_sandbox: o.NoSandbox = False,
) -> None:
    """Make proven tasks from commits that change both source and tests."""
    import asyncio
    import os
    import time

    from aspect_ci.authoring.mine.candidates import Limits
    from aspect_ci.authoring.mine.miner import MineOptions, choose_rewriter, mine_repos
    from aspect_ci.authoring.mine.summary import summary
    from aspect_ci.common.errors import CheckFailed
    from aspect_ci.common.log_text import log_text
    from aspect_ci.common.progress import progress_display
    from aspect_ci.common.scratch import scratch_folder
    from aspect_ci.pipeline.options import RunOptions
    from aspect_ci.pipeline.untouched import tester_for
    from aspect_ci.suite import chosen_repos, open_project

    project = open_project(config)
    names = chosen_repos(project, tuple(repo or ()))
    options = MineOptions(
        count,
        tries,
        Limits(max_files, max_lines),
        at_once=2 * (jobs or len(os.sched_getaffinity(0))),
        pause_at=time.monotonic() + 60 * minutes,
        refresh=refresh,
        rewriter=choose_rewriter(project, model, rewrite),
        max_cost=max_cost,
    )
    with scratch_folder(project.cache) as scratch, progress_display() as progress:
        tester = tester_for(project, scratch, RunOptions(sandbox=not no_sandbox, jobs=jobs))
        results, notes = asyncio.run(mine_repos(project, names, scratch, tester, options, progress))
    for result in results:
        print(summary(result, os.path.relpath(project.tasks_of(result.repo))))
    if rewrite is None and not options.rewriter and any(result.kept for result in results):
        notes.append("With a key, a model would word the requests, and more would be fair.")
    for note in notes:
        print(log_text(note))
    if barren := [result.repo for result in results if not result.total]:
        raise CheckFailed(
            f"No commit of {barren[0]} makes a task. `aspect-ci init` checks that its tests run; "
            "--max-files and --max-lines admit larger changes."
        )
    print("Next: aspect-ci plan")
