"""Turns an answer or a patch into new file contents. It reads the repo and writes nothing."""

from aspect_ci.edits.diffs import describe, diff_texts, without_each_hunk
from aspect_ci.edits.guard import to_change
from aspect_ci.edits.patches import read_patch
from aspect_ci.edits.reader import read_answer
from aspect_ci.edits.tree import Scope

__all__ = [
    "Scope",
    "describe",
    "diff_texts",
    "read_answer",
    "read_patch",
    "to_change",
    "without_each_hunk",
]
