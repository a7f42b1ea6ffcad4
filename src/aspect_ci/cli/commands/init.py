from typing import TYPE_CHECKING, Annotated

import typer

from aspect_ci.cli import options as o

if TYPE_CHECKING:
    from aspect_ci.authoring.init.draft import Checked


def command(
    test_command: Annotated[
        str | None, typer.Option(help="For a runner that is not detected. Needs --junit.")
    ] = None,
    junit: Annotated[str | None, typer.Option(help="The JUnit XML that it writes.")] = None,
    workflows: Annotated[bool, typer.Option(help="Write the GitHub workflows.")] = True,
    no_sandbox: o.NoSandbox = False,
) -> None:
    """Set up the git repository that you are in, and try its tests. Overwrites nothing."""
    import asyncio
    import os
    import sys
    from pathlib import Path

    from aspect_ci.authoring import init as onboard
    from aspect_ci.authoring.init.draft import check, draft
    from aspect_ci.common.errors import CheckFailed, InputError
    from aspect_ci.common.git import top_level
    from aspect_ci.common.log_text import log_text
    from aspect_ci.common.origin import PLACEHOLDER, origin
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
    options = RunOptions(sandbox=not no_sandbox, warm=False)
    print("Building the environment and running the tests.", file=sys.stderr)
    if config := find_entry(top, *CONFIG_NAMES):
        project, text = open_project(config), ""
        checks = [asyncio.run(check(project, name, options)) for name in project.config.repos]
    else:
        config = top / CONFIG_NAMES[0]
        text, checked = asyncio.run(draft(top, given, options))
        checks = [checked]
    for path, content in {config: text, **(onboard.workflows(top) if workflows else {})}.items():
        done = "Wrote" if onboard.create(path, content) else "Kept"
        print(log_text(f"{done} {os.path.relpath(path)}"))
    for checked in checks:
        print(log_text("\n".join(_lines(checked))))
    if any(checked.problem for checked in checks):
        raise CheckFailed(f"Edit {config.name}, then run `aspect-ci init` again to check it.")
    if f"kb: [{GENERATED}]" in text:
        print(
            "Found no instruction file, so the KB is `generated`. Once you have an AGENTS.md or KB "
            f"files, list them under `kb` in {config.name}, or changes to them are not measured."
        )
    if workflows:
        print("The workflows need the repository secret ANTHROPIC_API_KEY or OPENAI_API_KEY.")
    if workflows and not origin():
        print(
            f"In their `uses` lines, replace {PLACEHOLDER} and v0 with the repository that "
            "you got aspect-ci from and a commit of it."
        )
    print("Next: aspect-ci mine")


def _lines(checked: "Checked") -> list[str]:
    if checked.problem:
        return [f"{checked.repo}: {checked.problem.removeprefix(f'repos.{checked.repo}: ')}"]
    if checked.outcome is None:
        return [f"{checked.repo}: `tests` is empty, so none were run."]
    counts, outcome = checked.counts, checked.outcome
    failing = [test for test, state in outcome.tests.items() if state in ("failed", "error")]
    lines = [
        f"{checked.repo}: {counts['passed']} tests pass, {len(failing)} fail and "
        f"{counts['skipped']} skip, in {outcome.seconds:.1f} s.",
        *checked.notes,
    ]
    if failing:
        why = outcome.why_not(failing[0]).partition("\n")[0]
        lines.append(f"Tests that fail untouched guard nothing. The first is {failing[0]}: {why}")
    return lines
