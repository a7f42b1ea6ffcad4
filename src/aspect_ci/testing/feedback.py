"""The failures that a model may be shown: of the repo's own suite, run without hidden files."""

import posixpath
from collections.abc import Callable

from aspect_ci.records.suite import Files
from aspect_ci.testing.confirm import attempt
from aspect_ci.testing.jobs import hidden_modules
from aspect_ci.testing.outcome import file_of, lies_in
from aspect_ci.testing.scoring import Baseline
from aspect_ci.testing.tester import Tester


def _still_stands(baseline: Baseline) -> Callable[[str], bool]:
    """An own test that hidden files replace or affect may demand what the task has to change."""
    task = baseline.task
    helpers = task.hidden.keys() - set(hidden_modules(task))
    affected = [
        posixpath.dirname(path) or "."
        for path in helpers
        if path in task.tree.blobs or posixpath.basename(path) == "conftest.py"
    ]
    scored = [part.untouched for part in baseline.parts if part.role != "hidden"]
    left_out = baseline.flaky | baseline.broken_by_solution
    return lambda test: (
        test not in left_out
        and file_of(test) not in task.hidden
        and not any(lies_in(test, folder) for folder in affected)
        and any(outcome.passed(test) for outcome in scored)
    )


async def visible_breaks(tester: Tester, baseline: Baseline, files: Files) -> dict[str, str]:
    """Each such test that the files break, with its message."""
    own = await tester.own_suite(baseline.task) if baseline.parts else None
    if own is None or not files:
        return {}
    result = await attempt(await tester.runner(baseline.task), own, files)
    broken = sorted(filter(_still_stands(baseline), result.lost - own.flaky))
    return {test: result.wreck or result.outcome.why_not(test) for test in broken}
