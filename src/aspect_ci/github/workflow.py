"""The workflow run that this process belongs to."""

from collections.abc import Mapping
from typing import NamedTuple


class WorkflowRun(NamedTuple):
    id: int = 0
    url: str = ""


def workflow_run(env: Mapping[str, str]) -> WorkflowRun:
    """Empty outside GitHub Actions."""
    number, repository = env.get("GITHUB_RUN_ID", ""), env.get("GITHUB_REPOSITORY", "")
    if not (number.isdecimal() and repository):
        return WorkflowRun()
    server = (env.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/")
    return WorkflowRun(int(number), f"{server}/{repository}/actions/runs/{number}")
