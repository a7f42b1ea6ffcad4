"""`aspect-ci ci`."""

from enum import StrEnum
from importlib import import_module
from typing import Annotated

import typer

SETTINGS = {"hidden": True}


class Step(StrEnum):
    plan = "plan"
    ask = "ask"
    try_ = "try"
    answer = "answer"
    test = "test"
    prepare = "prepare"
    agents = "agents"
    report = "report"


def command(step: Annotated[Step, typer.Argument()]) -> None:
    """Run one step of the GitHub Action or of the reusable workflow."""
    from aspect_ci.ci.actions import add_summary
    from aspect_ci.ci.folder import JobFolder
    from aspect_ci.common.errors import AspectError

    try:
        import_module(f"aspect_ci.ci.steps.{step.name}").main(JobFolder.of_job())
    except AspectError as error:
        from aspect_ci.common.text import code_block

        add_summary(code_block(f"aspect-ci: {error}"[:10_000], "text"))
        raise
