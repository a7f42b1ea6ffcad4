"""Says why a task's tests can't judge an answer, so that it never gives a row of zeros."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from aspect_ci.records.suite import Task
from aspect_ci.sandbox.workers import WorkerFailed
from aspect_ci.testing.confirm import TestGroup
from aspect_ci.testing.jobs import own_job, replaced_modules
from aspect_ci.testing.outcome import Outcome
from aspect_ci.testing.scoring import PreparedTask, targets

_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")
# JavaScript also calls the import of a name that is not written yet a syntax error.
_MISTYPED = re.compile(r"SyntaxError(?!: (The requested module|Named export) )")
_NOT_WRITTEN_YET = ("ImportError", "ModuleNotFoundError", "AttributeError")
_PLACE = re.compile(r" \([^()]+:\d+\)$")
_DETAIL = re.compile(r"'[^']*'|\"[^\"]*\"|\S*/\S*|\d+")
_LONGEST_CAUSE = 200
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


def groups_problem(prepared: PreparedTask, own: Sequence[TestGroup]) -> str:
    """What untouched runs of the repo's own tests have against the task.

    Raises WorkerFailed where the machine or the environment is at fault.
    """
    task = prepared.task
    for group in own:
        outcome, is_whole = group.untouched, group.job == own_job(task)
        problem = own_suite_problem(task, outcome)
        if problem and (outcome.unprepared or outcome.ending == "timeout"):
            raise WorkerFailed(problem)
        # What hidden files replace may be the only tests, or the very ones that the task mends.
        if group in prepared.groups and (is_whole or _causes(outcome)) and problem:
            return problem
        if is_whole and prepared.solution is None and problem:
            return problem
    return ""


def by_cause(causes: Iterable[str]) -> list[list[str]]:
    """Commonest first. Causes are alike if their first lines differ only in their details."""
    alike: dict[str, list[str]] = {}
    for cause in causes:
        alike.setdefault(_DETAIL.sub("", _first_line(cause)), []).append(cause)
    return sorted(alike.values(), key=len, reverse=True)


def _first_line(cause: str) -> str:
    return _PLACE.sub("", cause.strip().partition("\n")[0])


def _commonest(causes: Iterable[str]) -> str:
    lines = list(map(_first_line, by_cause(causes)[0]))
    return f"The commonest cause ({len(lines)}): {lines[0][:_LONGEST_CAUSE].rstrip('.')}."


def blind_spots(task: Task, outcomes: Sequence[Outcome]) -> list[str]:
    """Notes on the repo's own tests that can show no break, from their untouched runs."""
    failing = {test: found.why_not(test) for found in outcomes for test in sorted(found.failing)}
    files = {path: cause for found in outcomes for path, cause in found.uncollected.items()}
    notes = []
    if failing:
        notes.append(
            f"{len(failing)} of {task.repo}'s own tests can't pass untouched, so they guard "
            f"nothing. {_commonest(failing.values())}"
        )
    if files:
        notes.append(
            f"{len(files)} of {task.repo}'s own test files can't be collected untouched, so they "
            f"guard nothing. The first is {min(files)}. {_commonest(files.values())}"
        )
    has_none = not replaced_modules(task) and not any(found.tests for found in outcomes)
    if outcomes and has_none and not files:
        notes.append(f"{task.repo} has no tests of its own, so only hidden tests can show a break.")
    return notes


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


def task_problem(prepared: PreparedTask) -> str:
    if prepared.task.is_probe:
        return ""
    if not prepared.groups:
        return "it has no tests. Put test files, such as hidden/tests/test_x.py, in its folder."
    first = prepared.groups[0]
    if not prepared.reference:
        if problem := _unproven_problem(prepared.task, first.untouched):
            return problem
        may_run = "skipped" in first.untouched.tests.values() or first.untouched.skipped_files
        if targets(prepared) or may_run:
            return ""
        return "none of its hidden tests fails untouched. Add one that does, or remove the task."
    for group, effect in zip(prepared.groups, prepared.reference.effects, strict=False):
        nothing_passes = not _runs(group.untouched) and not effect.gained
        guards = group.role == "overlaid" and _causes(effect.outcome)
        if effect.wreck or effect.outcome.ending != "finished" or (guards and nothing_passes):
            cause = effect.wreck or _cause(effect.outcome)
            return f"its tests can't run with its solution. {cause} {_REMEDY}"
    if targets(prepared):
        return ""
    still = _causes(prepared.reference.effects[0].outcome)[:1]
    return "no test fails untouched and passes with its solution. " + "".join(still)
