"""The failures that a model may be shown: of the repo's own suite, run without hidden files."""

import posixpath
from collections.abc import Callable

from aspect_ci.records.suite import Files
from aspect_ci.testing.confirm import TestGroup, effect_of
from aspect_ci.testing.ids import file_of, lies_in
from aspect_ci.testing.jobs import hidden_modules
from aspect_ci.testing.scoring import PreparedTask
from aspect_ci.testing.tester import Tester


def _still_stands(prepared: PreparedTask, own: TestGroup) -> Callable[[str], bool]:
    """An own test that hidden files replace or affect may demand what the task has to change."""
    task = prepared.task
    helpers = task.hidden.keys() - set(hidden_modules(task))
    affected = [
        posixpath.dirname(path) or "."
        for path in helpers
        if path in task.tree.blobs or posixpath.basename(path) == "conftest.py"
    ]
    scored = [group.untouched for group in prepared.groups if group.role != "hidden"]
    left_out = prepared.flaky | prepared.broken_by_solution
    return lambda test: (
        test not in left_out
        and file_of(test) not in task.hidden
        and not any(lies_in(test, folder) for folder in affected)
        and any(outcome.passed(test) or test not in own.untouched.tests for outcome in scored)
    )


async def visible_breaks(tester: Tester, prepared: PreparedTask, files: Files) -> dict[str, str]:
    """Each such test that the files break, with its message."""
    own = await tester.own_suite(prepared.task) if prepared.groups else None
    if own is None or not files:
        return {}
    result = await effect_of(own, files, tester.scope_for(prepared.task))
    broken = sorted(filter(_still_stands(prepared, own), result.lost - own.flaky))
    return {test: result.wreck or result.outcome.why_not(test) for test in broken}
