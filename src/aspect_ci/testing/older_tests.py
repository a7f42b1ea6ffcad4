"""Finds the repo's own tests that a task's hidden files leave as they were.

A hidden file that imports a name which the task has yet to add can't be loaded untouched. The older
tests in it pass on the untouched repo all the same, so an answer can break them, and not fix them.
"""

import ast
import functools
from collections.abc import Iterator

from aspect_ci.records.suite import Task
from aspect_ci.testing.outcome import Outcome

_Piece = tuple[str, str]  # a test's name, or "" for what tests may use; and its syntax


def _pieces(body: list[ast.stmt], inside: str = "", head: str = "") -> Iterator[_Piece]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            shape = "".join(map(ast.dump, (*node.bases, *node.decorator_list)))
            yield from _pieces(node.body, f"{inside}{node.name}::", head + shape)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name[:4] == "test":
            yield inside + node.name, head + ast.dump(node)
        elif not isinstance(node, ast.Import | ast.ImportFrom):
            yield "", inside + ast.dump(node)


def kept_tests(old: bytes, new: bytes) -> set[str]:
    """By name in their file. None is kept if a helper, a fixture or a constant has changed."""
    try:
        before, after = (set(_pieces(ast.parse(source).body)) for source in (old, new))
    except (SyntaxError, ValueError, RecursionError):
        return set()
    if any(not name for name, _ in before - after):
        return set()
    return {name for name, _ in before & after if name}


def standing(task: Task, own: Outcome) -> set[str]:
    """Those that pass in `own`, a run with no hidden files, and that the hidden files keep."""

    @functools.cache
    def kept_in(path: str) -> set[str]:
        new = task.hidden[path]
        replaced = new is not None and path in task.tree.blobs
        return kept_tests((task.tree.path / path).read_bytes(), new or b"") if replaced else set()

    def is_kept(test: str) -> bool:
        path, _, name = test.partition("::")
        return path not in task.hidden or name.partition("[")[0] in kept_in(path)

    return {test for test in own.tests if own.passed(test) and is_kept(test)}
