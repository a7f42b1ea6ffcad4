"""`aspect-ci comment`."""

import os
from pathlib import Path
from typing import Annotated

import typer

_SAID = {
    "created": "Commented on pull request {pr}.",
    "updated": "The comment on pull request {pr} is up to date.",
    "superseded": "Left the comment on pull request {pr} alone: it is from a newer run.",
    "skipped": "No comment on pull request {pr}: this run measured nothing.",
    "forbidden": (
        "No comment on pull request {pr}: the token may not write there. That is usual for forks "
        "and Dependabot; otherwise give the job `pull-requests: write`."
    ),
}


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder, or its run.json.")],
    pr: Annotated[int, typer.Option(min=1, metavar="N", help="The pull request's number.")],
) -> None:
    """Create or update the pull request's comment.

    Reads GITHUB_TOKEN, GITHUB_REPOSITORY and GITHUB_API_URL.
    """
    from aspect_ci import github, report
    from aspect_ci.records.run import load_run

    stored = load_run(run)
    client = github.connect(os.environ)
    workflow = github.workflow_run(os.environ)
    text = report.comment(stored, workflow.url)
    print(_SAID[github.keep_comment(client, pr, stored, text, workflow.id)].format(pr=pr))
