"""Everything that holds the GitHub token. Nothing here runs or reads a target's code."""

from aspect_ci.github.client import Client, Forbidden, connect
from aspect_ci.github.comments import Posted, keep_comment
from aspect_ci.github.workflow import WorkflowRun, workflow_run

__all__ = [
    "Client",
    "Forbidden",
    "Posted",
    "WorkflowRun",
    "connect",
    "keep_comment",
    "workflow_run",
]
