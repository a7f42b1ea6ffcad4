from typing import TYPE_CHECKING, Annotated

import typer

from aspect_ci.cli import options as o

if TYPE_CHECKING:
    from aspect_ci.authoring.mine.miner import Mined

_LONGEST_REASON = 300


def command(
    config: o.ConfigOption = None,
    repo: o.Repos = None,
    count: Annotated[int, typer.Option(min=1, help="Tasks from history to end up with.")] = 30,
    tries: Annotated[
        int | None, typer.Option(min=1, help="Most commits to test. Default: 5 for each task.")
    ] = None,
    max_files: Annotated[int, typer.Option(min=1, help="Most source files in a task.")] = 5,
    max_lines: Annotated[int, typer.Option(min=1, help="Most changed source lines.")] = 300,
    rewrite: Annotated[
        bool, typer.Option("--rewrite", help="Have a model write each request.")
    ] = False,
    model: Annotated[
        str | None, typer.Option(help="provider:model for --rewrite. Default: the config's first.")
    ] = None,
    jobs: o.Jobs = None,
    no_sandbox: o.NoSandbox = False,
) -> None:
    """Make proven tasks from commits that change both source and tests."""
    import asyncio
    import os

    from aspect_ci.authoring.mine import Limits
    from aspect_ci.authoring.mine.miner import MineOptions, mine_repos
    from aspect_ci.common.errors import CheckFailed, InputError
    from aspect_ci.common.log_text import log_text
    from aspect_ci.common.progress import progress_display
    from aspect_ci.common.scratch import scratch_folder
    from aspect_ci.pipeline.baselines import tester_for
    from aspect_ci.pipeline.options import RunOptions
    from aspect_ci.suite import chosen_repos, open_project
    from aspect_ci.suite.models import choose_models

    project = open_project(config)
    names = chosen_repos(project, tuple(repo or ()))
    models = choose_models(project.config.models, (model,) if model else (), None)
    if rewrite and not models:
        raise InputError("--rewrite needs a model. Pass --model, or add one to the config.")
    options = MineOptions(
        count,
        tries or max(5 * count, 25),
        Limits(max_files, max_lines),
        at_once=2 * (jobs or len(os.sched_getaffinity(0))),
        rewriter=models[0] if rewrite or model else None,
    )
    with scratch_folder(project.cache) as scratch, progress_display() as progress:
        tester = tester_for(project, scratch, RunOptions(sandbox=not no_sandbox, jobs=jobs))
        results, notes = asyncio.run(mine_repos(project, names, scratch, tester, options, progress))
    for result in results:
        _show(result, count, os.path.relpath(project.tasks_of(result.repo)))
    for note in notes:
        print(log_text(note))
    if barren := [result.repo for result in results if not result.total]:
        raise CheckFailed(
            f"No commit of {barren[0]} makes a task. `aspect-ci init` checks that its tests run; "
            "--max-files and --max-lines admit larger changes."
        )
    print("Next: aspect-ci plan")


def _show(result: "Mined", count: int, folder: str) -> None:
    from collections import Counter

    from aspect_ci.common.log_text import log_text
    from aspect_ci.report.tables import plain_table

    def why(kind: str, detail: str) -> str:
        if len(detail) > _LONGEST_REASON:  # an installer gives the cause last
            detail = f"{detail[: _LONGEST_REASON // 3]} … {detail[-2 * _LONGEST_REASON // 3 :]}"
        return f"{kind}: {detail}" if detail else kind

    if result.dropped:
        rows = [
            [one.commit.id[:8], one.commit.subject[:36], why(one.kind, one.detail)]
            for one in sorted(result.dropped, key=lambda one: one.kind)
        ]
        print(plain_table(("Dropped", "Subject", "Why"), rows, wrap_last=70), end="\n\n")
    if result.kept:
        kept = [[one.id, str(one.targets), " ".join(one.flags.values())] for one in result.kept]
        print(plain_table(("New task", "Targets", "Flags"), kept, wrap_last=50), end="\n\n")
    kinds = Counter(one.kind for one in result.dropped).most_common()
    dropped = ", ".join(f"{number} {kind}" for kind, number in kinds) or "none"
    lines = [
        f"{folder} has {result.total} tasks from history, {len(result.kept)} of them new. "
        f"Read {result.read} commits and tested {result.tried}; dropped {dropped}."
    ]
    if result.total < count:
        lines += ["History holds no more." if result.exhausted else "Stopped short: see --tries."]
    if any("terse" in one.flags for one in result.kept):
        lines += ["Tasks tagged `terse` may say too little to be done. Edit their descriptions."]
    if any("in-kb" in one.flags for one in result.kept):
        lines += ["The KB may describe the solutions of tasks tagged `in-kb`. Check, or drop them."]
    print(log_text("\n".join(lines)))
