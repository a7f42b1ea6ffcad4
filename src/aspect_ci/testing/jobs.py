"""Splits a task's tests into the runs that every answer faces."""

from dataclasses import dataclass, field
from typing import Literal

from aspect_ci.common.file_roles import is_test_file, is_test_module
from aspect_ci.records.suite import Task
from aspect_ci.testing.outcome import Outcome, lies_in
from aspect_ci.testing.runner import Job

# hidden: the task's test files. own: the repo's suite as it is, which tasks share.
# overlaid: the repo's suite with hidden files that replace some of its own.
Role = Literal["hidden", "own", "overlaid"]


@dataclass(frozen=True)
class Part:
    """One run of tests, and how it goes on the untouched repo."""

    role: Role
    job: Job
    untouched: Outcome
    flaky: set[str] = field(default_factory=set)  # grows as repeats disagree
    standing: frozenset[str] = frozenset()  # pass untouched, but can't be loaded here; see `kept`

    def lost(self, outcome: Outcome) -> set[str]:
        """The tests that pass untouched, and not in this run."""
        before = {*filter(self.untouched.passed, self.untouched.tests)}
        before |= self.standing & outcome.tests.keys()
        return {test for test in before if not outcome.passed(test)}


def hidden_modules(task: Task) -> tuple[str, ...]:
    """A file such as `test_settings.py` is harmless among them: it just holds no test."""
    return tuple(
        path
        for path, data in sorted(task.hidden.items())
        if data is not None
        and is_test_module(path)
        and (task.runner.test_command or path.endswith(".py"))
    )


def own_job(task: Task) -> Job | None:
    tests = task.runner.tests
    return None if tests == () else Job(task.tree, tests or ())


def _may_have_tests(task: Task) -> bool:
    runner = task.runner
    configured = runner.tests or runner.test_command or runner.pytest_args
    return bool(configured) or any(
        path.endswith(".py") and is_test_file(path) for path in task.tree.blobs
    )


def jobs_for(task: Task) -> dict[Role, Job]:
    tests, modules, own = task.runner.tests, hidden_modules(task), own_job(task)
    if task.is_probe:
        return {"own": own} if own and _may_have_tests(task) else {}
    if task.runner.test_command:  # it has no way to leave files out, so it is one run
        outside = [path for path in modules if not any(lies_in(path, t) for t in tests or ())]
        paths = () if tests is None else (*tests, *outside)
        return {"overlaid": Job(task.tree, paths, hidden=task.hidden)}
    jobs: dict[Role, Job] = {}
    if modules:
        jobs["hidden"] = Job(task.tree, modules, hidden=task.hidden)
    if own and modules and not task.hidden.keys() & task.tree.blobs.keys():
        jobs["own"] = own
    elif own:
        gone = {path for path, data in task.hidden.items() if data is None}
        paths = tuple(path for path in own.paths if path not in {*modules, *gone})
        if paths or tests is None:
            jobs["overlaid"] = Job(task.tree, paths, ignore=modules, hidden=task.hidden)
    return jobs
