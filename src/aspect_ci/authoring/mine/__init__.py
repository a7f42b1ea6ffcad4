"""Finds the commits that would make tasks, and words them fairly. It runs no tests."""

from aspect_ci.authoring.mine.candidates import Candidate, Dropped, Limits, Sifter
from aspect_ci.authoring.mine.history import History
from aspect_ci.authoring.mine.interface import Interface, interface_of
from aspect_ci.authoring.mine.task_file import skipped_commits, task_id, task_yaml
from aspect_ci.authoring.mine.wording import is_terse, request_from, rewrite_prompt, without

__all__ = [
    "Candidate",
    "Dropped",
    "History",
    "Interface",
    "Limits",
    "Sifter",
    "interface_of",
    "is_terse",
    "request_from",
    "rewrite_prompt",
    "skipped_commits",
    "task_id",
    "task_yaml",
    "without",
]
