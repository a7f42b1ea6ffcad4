"""The workflow run that this process belongs to."""

from collections.abc import Mapping
from typing import NamedTuple


class WorkflowRun(NamedTuple):
    id: int = 0
    url: str = ""


def repository_url(env: Mapping[str, str]) -> str:
    server = (env.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/")
    return f"{server}/{env.get('GITHUB_REPOSITORY', '')}"


def workflow_run(env: Mapping[str, str]) -> WorkflowRun:
    """Empty outside GitHub Actions."""
    number = env.get("GITHUB_RUN_ID", "")
    if not (number.isdecimal() and env.get("GITHUB_REPOSITORY")):
        return WorkflowRun()
    return WorkflowRun(int(number), f"{repository_url(env)}/actions/runs/{number}")
