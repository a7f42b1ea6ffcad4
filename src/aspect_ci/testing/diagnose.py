"""Says why a task's tests can't judge an answer, so that it never gives a row of zeros."""

import re
from pathlib import PurePosixPath

from aspect_ci.records.suite import Task
from aspect_ci.testing.outcome import Outcome
from aspect_ci.testing.scoring import Baseline, targets

_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")
# JavaScript also calls the import of a name that is not written yet a syntax error.
_MISTYPED = re.compile(r"SyntaxError(?!: (The requested module|Named export) )")
_NOT_WRITTEN_YET = ("ImportError", "ModuleNotFoundError", "AttributeError")
_REMEDY = "Check `tests`, `install`, `env` and `services` for this repo in the config."


def _causes(outcome: Outcome) -> list[str]:
    failed = [f"{test}: {text}" for test, text in outcome.messages.items()]
    uncollected = [f"{place}: {text}" for place, text in outcome.uncollected.items()]
    return [text for text in (outcome.reason, *uncollected, *failed) if text]


def _cause(outcome: Outcome) -> str:
    return next(iter(_causes(outcome)), "No test was found.").rstrip(".") + "."


def _runs(outcome: Outcome) -> bool:
    return outcome.ending == "finished" and "passed" in outcome.tests.values()


def own_suite_problem(task: Task, outcome: Outcome) -> str:
    has_none = task.runner.tests is None and not _causes(outcome) and not outcome.tests
    if _runs(outcome) or has_none:
        return ""
    return f"the repo's own tests can't run untouched. {_cause(outcome)} {_REMEDY}"


def own_suite_notes(task: Task, outcome: Outcome) -> list[str]:
    if outcome.uncollected:
        first, cause = min(outcome.uncollected.items())
        return [
            f"{len(outcome.uncollected)} of {task.repo}'s own test files can't be collected "
            f"untouched, so they guard nothing. The first is {first}: {cause}"
        ]
    if not outcome.tests:
        return [f"{task.repo} has no tests of its own, so only hidden tests can show a break."]
    return []


def _lacks_library(task: Task, outcome: Outcome) -> str:
    """A module that is neither in the repo nor asked for is one that no answer would supply."""
    known = {PurePosixPath(part).stem for path in task.tree.blobs for part in path.split("/")}
    known |= set(re.findall(r"\w+", " ".join([task.description, *task.expectations, *task.files])))
    for cause in _causes(outcome):
        found = _MISSING_MODULE.search(cause)
        if found and found[1] not in known:
            return cause
    return ""


def _unproven_problem(task: Task, outcome: Outcome) -> str:
    errors = [outcome.messages.get(t, "") for t, state in outcome.tests.items() if state == "error"]
    no_setup = errors and len(errors) == len(outcome.tests)
    mistyped = any(map(_MISTYPED.match, outcome.uncollected.values()))
    if (
        outcome.ending != "finished"
        or mistyped
        or (no_setup and not errors[0].startswith(_NOT_WRITTEN_YET))
    ):
        return f"its hidden tests can't run untouched. {_cause(outcome)} {_REMEDY}"
    ran = set(outcome.tests.values()) & {"passed"}
    if not ran and (cause := _lacks_library(task, outcome)):
        return f"its hidden tests need a library that is not installed. {cause} {_REMEDY}"
    return ""


def task_problem(baseline: Baseline) -> str:
    if baseline.task.is_probe:
        return ""
    if not baseline.parts:
        return "it has no tests. Put test files, such as hidden/tests/test_x.py, in its folder."
    first = baseline.parts[0]
    if not baseline.reference:
        if problem := _unproven_problem(baseline.task, first.untouched):
            return problem
        may_run = "skipped" in first.untouched.tests.values() or first.untouched.skipped_files
        if targets(baseline) or may_run:
            return ""
        return "none of its hidden tests fails untouched. Add one that does, or remove the task."
    if not baseline.reference.attempts:
        return f"its solution could not be tested. {baseline.reference.missing}"
    for part, attempt in zip(baseline.parts, baseline.reference.attempts, strict=False):
        nothing_passes = not _runs(part.untouched) and not attempt.gained
        guards = part.role == "overlaid" and _causes(attempt.outcome)
        if attempt.wreck or attempt.outcome.ending != "finished" or (guards and nothing_passes):
            cause = attempt.wreck or _cause(attempt.outcome)
            return f"its tests can't run with its solution. {cause} {_REMEDY}"
    if targets(baseline):
        return ""
    still = _causes(baseline.reference.attempts[0].outcome)[:1]
    return "no test fails untouched and passes with its solution. " + "".join(still)
