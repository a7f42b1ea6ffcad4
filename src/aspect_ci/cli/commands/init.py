import asyncio
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aspect_ci.cli import options as o
from aspect_ci.common.errors import CheckFailed, InputError, Unavailable
from aspect_ci.common.git import top_level
from aspect_ci.common.log_text import log_text

if TYPE_CHECKING:
    from aspect_ci.authoring.init.check import Check
    from aspect_ci.authoring.init.draft import Trials
    from aspect_ci.suite import Project


def command(
    test_command: Annotated[
        str | None, typer.Option(help="For a runner that is not detected. Needs --junit.")
    ] = None,
    junit: Annotated[str | None, typer.Option(help="The JUnit XML that it writes.")] = None,
    workflows: Annotated[bool, typer.Option(help="Write the GitHub workflows.")] = True,
    nightly: Annotated[
        bool | None, typer.Option(help="Write the nightly one too. Default: ask on a terminal.")
    ] = None,
    no_sandbox: o.NoSandbox = False,
) -> None:
    """Set up the git repository that you are in, and try its tests. Overwrites nothing."""
    from aspect_ci.authoring.init.costs import cost_lines
    from aspect_ci.authoring.init.draft import Trials, draft
    from aspect_ci.common.scratch import scratch_folder
    from aspect_ci.common.store import cache_dir
    from aspect_ci.pipeline.options import RunOptions
    from aspect_ci.suite.project import CONFIG_NAMES, open_project
    from aspect_ci.suite.schema import GENERATED
    from aspect_ci.suite.yaml_file import find_entry

    top = top_level(Path.cwd())
    if top is None:
        raise InputError(f"{Path.cwd()} is not in a git repository. Run this in one.")
    if (test_command is None) != (junit is None):
        raise InputError("Give both --test-command and --junit, or neither.")
    given = {"test_command": test_command, "junit": junit} if test_command else {}
    config = find_entry(top, *CONFIG_NAMES)
    with scratch_folder(cache_dir()) as scratch:
        trials = Trials(scratch, RunOptions(sandbox=not no_sandbox, warm=False), _progress)
        if config:
            project = open_project(config)
            _say(f"Kept {os.path.relpath(config)}")
            checks = [_check_existing(project, name, trials) for name in project.config.repos]
        else:
            project, check = asyncio.run(draft(top, given, trials))
            _say(*check.lines())
            checks = [check]
        if any(check.unavailable for check in checks):
            raise Unavailable("The tests could not be tried. Run `aspect-ci init` again to check.")
        if not all(check.is_ready for check in checks):
            raise CheckFailed(
                f"The suite is not ready. Edit {project.file.name}, then run `aspect-ci init` "
                "again to check it and write the workflows."
            )
        costs = cost_lines(project, [check.task.tree for check in checks])
    if not config and any(repo.kb == (GENERATED,) for repo in project.config.repos.values()):
        _say(
            "Found no instruction file, so the KB is `generated`. Once you have an AGENTS.md or KB "
            f"files, list them under `kb` in {project.file.name}, or changes to them are not "
            "measured."
        )
    _say(*costs)
    if workflows:
        _write_workflows(top, nightly)
    _say(
        "Commit these files. A pull request that edits the KB then has its rules checked.",
        "Next, to measure the effect on tasks too: aspect-ci mine",
    )


def _say(*lines: str) -> None:
    for line in lines:
        print(log_text(line), flush=True)


def _progress(line: str) -> None:
    print(log_text(line), file=sys.stderr, flush=True)


def _check_existing(project: "Project", repo: str, trials: "Trials") -> "Check":
    """The config is the user's, so what would mend it is only shown."""
    from aspect_ci.authoring.init.files import settings_text

    tuned = asyncio.run(trials.tune(project, repo))
    _say(*tuned.first.lines())
    if tuned.changes:
        _say(f"With these settings for {repo}, {tuned.best.summary()}")
        _say(settings_text(tuned.changes, "    ", why=False).rstrip())
    return tuned.first


def _write_workflows(top: Path, nightly: bool | None) -> None:
    from aspect_ci.authoring.init import files
    from aspect_ci.common.origin import PLACEHOLDER, origin

    if files.workflow_path(top, files.NIGHTLY).exists():
        nightly = True
    if nightly is None and sys.stdin.isatty() and sys.stdout.isatty():
        nightly = typer.confirm("Run every night too, to keep a trend and sharpen verdicts?")
    for path, text in files.workflows(top, bool(nightly)).items():
        _say(f"{'Wrote' if files.create(path, text) else 'Kept'} {os.path.relpath(path)}")
    if nightly is None:
        _say("For nightly runs too, run `aspect-ci init --nightly`.")
    _say("The reviewed workflow is for maintainers to start on a fork's pull request.")
    _say("The workflows need the repository secret ANTHROPIC_API_KEY or OPENAI_API_KEY.")
    if not origin():
        _say(
            f"In their `uses` lines, replace {PLACEHOLDER} and v0 with the repository that "
            "you got aspect-ci from and a commit of it."
        )
