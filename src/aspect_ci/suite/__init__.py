"""Reads and checks a suite: its config, its tasks, its arms and the code that tasks start from."""

from aspect_ci.suite.load import Selection, chosen_repos, chosen_tasks, load_suite, snapshots_for
from aspect_ci.suite.project import Project, open_project
from aspect_ci.suite.schema import Config, TaskFile
from aspect_ci.suite.tasks import RepoTasks, read_task

__all__ = [
    "Config",
    "Project",
    "RepoTasks",
    "Selection",
    "TaskFile",
    "chosen_repos",
    "chosen_tasks",
    "load_suite",
    "open_project",
    "read_task",
    "snapshots_for",
]
