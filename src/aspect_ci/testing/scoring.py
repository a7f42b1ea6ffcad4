"""Turns a task's runs into its target tests and each answer's status. No I/O."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from aspect_ci.common.store import digest
from aspect_ci.records.run import Status, TaskRecord
from aspect_ci.records.suite import Files, Task
from aspect_ci.testing.confirm import Attempt
from aspect_ci.testing.jobs import Part
from aspect_ci.testing.outcome import Outcome, file_of, lies_in

MAX_FAILURES = 200  # messages kept for one cell; every test id is kept


@dataclass(frozen=True)
class Trial:
    """One answer's attempt at each part of the baseline, or why there is none."""

    attempts: tuple[Attempt, ...] = ()
    missing: str = ""


@dataclass(frozen=True)
class Baseline:
    """A task's tests on the untouched repo and, if it has one, with its solution."""

    task: Task
    parts: tuple[Part, ...] = ()
    solution: Files | None = None
    reference: Trial | None = None  # the solution's, without the shared own suite, which is last
    excused: set[str] = field(default_factory=set)  # see `Tester.try_solution_on_own_suite`
    unrelated: frozenset[str] = frozenset()  # the repo's own tests that already fail
    problem: str = ""  # why the task itself can judge no answer, so that it is left out
    unavailable: str = ""  # a fault of the machine, an index or the environment: cells are missing
    own_notes: tuple[str, ...] = ()

    @property
    def flaky(self) -> set[str]:
        return {test for part in self.parts for test in part.flaky}

    @property
    def broken_by_solution(self) -> set[str]:
        """An answer can't be blamed for these."""
        attempts = self.reference.attempts if self.reference else ()
        return self.excused.union(*(attempt.lost for attempt in attempts)) - self.flaky

    @property
    def notes(self) -> tuple[str, ...]:
        """Complete once the task's answers have been tried."""
        if not (broken := self.broken_by_solution):
            return self.own_notes
        return (
            *self.own_notes,
            f"The solution of {self.task.label} breaks {len(broken)} of its tests, such as "
            f"{min(broken)}. They are left out.",
        )


@dataclass(frozen=True)
class Score:
    status: Status
    reason: str = ""
    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    failures: dict[str, str] = field(default_factory=dict)


def _unproven_targets(part: Part, attempts: list[Attempt]) -> set[str]:
    """With no solution to go by, the answers show which skipped or unloadable tests can run."""
    before = part.untouched
    ran = {
        test
        for attempt in attempts
        for test, state in attempt.outcome.tests.items()
        if state != "skipped"
    }
    found = {test for test, state in before.tests.items() if state in ("failed", "error")}
    found |= {test for test in ran if before.tests.get(test) == "skipped"}
    new = ran - before.tests.keys()
    for place in before.uncollected:
        inside = {test for test in new if part.role == "overlaid" or lies_in(test, place)}
        found |= inside or {place}
    found |= {test for place in before.skipped_files for test in new if lies_in(test, place)}
    if not before.tests:
        found |= new
    return found


def _targets_by_part(baseline: Baseline, trials: Sequence[Trial]) -> list[set[str]]:
    has_hidden = any(part.role == "hidden" for part in baseline.parts)
    found = []
    for index, part in enumerate(baseline.parts):
        beside_hidden = has_hidden and part.role != "hidden"
        if part.role == "own" or (beside_hidden and not baseline.reference):
            tests = set()
        elif baseline.reference:
            tests = set(baseline.reference.attempts[index].gained)
            if beside_hidden:  # ids that only the solution's own names give rise to are not fair
                tests &= part.untouched.tests.keys()
        else:
            attempts = [trial.attempts[index] for trial in trials if trial.attempts]
            tests = _unproven_targets(part, attempts) - baseline.unrelated
        tests -= baseline.flaky
        # In a file that only follows moved code, the older tests are all that there is to fix.
        with_new = set(map(file_of, tests - part.standing))
        found.append(tests - {test for test in part.standing if file_of(test) in with_new})
    return found


def targets(baseline: Baseline, trials: Sequence[Trial] = ()) -> set[str]:
    return set().union(*_targets_by_part(baseline, trials))


def _score(trial: Trial, wanted: list[set[str]], left_out: set[str], probe: bool) -> Score:
    if trial.missing or len(trial.attempts) != len(wanted):
        return Score("missing", trial.missing)
    fixed: set[str] = set()
    broken: dict[str, Outcome] = {}
    failing: dict[str, Outcome] = {}
    for attempt, tests in zip(trial.attempts, wanted, strict=True):
        fixed |= tests & attempt.gained
        broken |= dict.fromkeys(attempt.lost - left_out, attempt.outcome)
        failing |= dict.fromkeys(tests - attempt.gained, attempt.outcome)
    shown = [*sorted(broken)[:MAX_FAILURES], *sorted(failing)[:MAX_FAILURES]]
    outcomes = broken | failing
    timeouts = [a.outcome.reason for a in trial.attempts if a.outcome.ending == "timeout"]
    wrecks = [attempt.wreck for attempt in trial.attempts if attempt.wreck]
    counts = [f"{len(failing)} of {len(failing) + len(fixed)} target tests fail"] if failing else []
    counts += [f"{len(broken)} broke"] if broken else []
    status: Status
    if timeouts:
        status, reason = "timeout", timeouts[0]
    elif wrecks and (broken or failing):
        status, reason = "catastrophic", wrecks[0]
    elif counts or not (fixed or probe):
        status, reason = "unresolved", f"{'; '.join(counts) or 'No target test ran'}."
    else:
        status, reason = "resolved", ""
    failures = {test: outcomes[test].why_not(test) for test in shown}
    return Score(status, reason, tuple(sorted(fixed)), tuple(sorted(broken)), failures)


def task_digest(task: Task) -> str:
    solution = task.solution and dict(task.solution)
    request = task.description, task.expectations, task.files
    return digest(request, dict(task.hidden), task.patch, solution)


def score(baseline: Baseline, trials: Sequence[Trial]) -> tuple[TaskRecord, list[Score]]:
    """Takes all of a task's trials at once, so that every arm is held to the same tests."""
    wanted = _targets_by_part(baseline, trials)
    flaky = baseline.flaky
    left_out = flaky | baseline.broken_by_solution
    states = {
        test: state for part in baseline.parts for test, state in part.untouched.tests.items()
    }
    all_targets = set().union(*wanted)
    for part in baseline.parts:
        states.update((test, "passed") for test in part.standing - all_targets - states.keys())
    counts = Counter(state for test, state in states.items() if test not in flaky)
    task = baseline.task
    record = TaskRecord(
        repo=task.repo,
        id=task.id,
        name=task.name,
        digest=task_digest(task),
        targets=tuple(sorted(all_targets)),
        passing=counts["passed"],
        failing=counts["failed"] + counts["error"] + len(all_targets - states.keys()),
        skipped=counts["skipped"],
        flaky=tuple(sorted(flaky)),
        seconds=round(sum(part.untouched.seconds for part in baseline.parts), 2),
    )
    return record, [_score(trial, wanted, left_out, task.is_probe) for trial in trials]
