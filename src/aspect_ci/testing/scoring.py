"""Turns a task's runs into its target tests and each answer's status. No I/O."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from aspect_ci.common.store import digest
from aspect_ci.records.run import Status, TaskRecord
from aspect_ci.records.suite import Files, Task
from aspect_ci.testing.confirm import Effect, TestGroup
from aspect_ci.testing.ids import lies_in
from aspect_ci.testing.older_tests import OlderTests
from aspect_ci.testing.outcome import Outcome

MAX_FAILURES = 200  # messages kept for one cell; every test id is kept


@dataclass
class Trial:
    """One answer's effect on each of a task's groups, or why it could not be tested."""

    effects: tuple[Effect, ...] = ()
    on_older: Effect | None = None  # on older tests, where their hidden versions did not pass
    missing: str = ""

    @property
    def is_selective(self) -> bool:
        return any(effect.outcome.unreached for effect in self.effects)


@dataclass(eq=False)
class PreparedTask:
    """A task's tests on the untouched repo and, if it has one, with its solution."""

    task: Task
    groups: tuple[TestGroup, ...] = ()  # the repo's own suite, if it is one of them, is last
    solution: Files | None = None
    reference: Trial | None = None  # the solution's, on all but the own suite
    older: OlderTests | None = None
    problem: str = ""  # why the task itself can judge no answer, so that it is left out
    unavailable: str = ""  # a fault of the machine, an index or the environment: cells are missing
    remarks: list[str] = field(default_factory=list)
    # What the solution breaks in the own suite, which is only tried once an answer breaks some.
    excused: set[str] = field(default_factory=set)

    @property
    def flaky(self) -> set[str]:
        groups = [*self.groups, *([self.older.group] if self.older else [])]
        return {test for group in groups for test in group.flaky}

    @property
    def broken_by_solution(self) -> set[str]:
        """An answer can't be blamed for these."""
        effects = self.reference.effects if self.reference else ()
        return self.excused.union(*(effect.lost for effect in effects)) - self.flaky

    @property
    def notes(self) -> tuple[str, ...]:
        """Complete once the task's answers have been tried."""
        if not (broken := self.broken_by_solution):
            return tuple(self.remarks)
        return (
            *self.remarks,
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


@dataclass(frozen=True)
class Demands:
    """The tests of one group that an answer has to pass, and that don't pass there untouched."""

    targets: set[str]
    kept: dict[str, str]  # those that passed before the hidden files, with the ids they had then


def _unproven_targets(group: TestGroup, effects: list[Effect]) -> set[str]:
    """With no solution to go by, the answers show which skipped or unloadable tests can run."""
    before = group.untouched
    ran = {test for effect in effects for test in effect.gained | effect.outcome.failing}
    found = before.failing | {test for test in ran if before.tests.get(test) == "skipped"}
    new = ran - before.tests.keys()
    for place in before.uncollected:
        inside = {test for test in new if group.role == "overlaid" or lies_in(test, place)}
        found |= inside or {place}
    found |= {test for place in before.skipped_files for test in new if lies_in(test, place)}
    if not before.tests:
        found |= new
    return found


def _candidates(prepared: PreparedTask, index: int, effects: list[Effect]) -> set[str]:
    """What the solution makes pass in a group; or, with none, what some answer could."""
    group = prepared.groups[index]
    if group.role == "own":
        return set()
    if prepared.reference:
        return set(prepared.reference.effects[index].gained)
    tests = _unproven_targets(group, effects)
    if group.role == "overlaid" and prepared.older:  # less the repo's tests that fail anyway
        before = prepared.older.group.untouched
        tests -= {*(before.tests.keys() - before.passing), *before.uncollected}
    return tests


def demands(prepared: PreparedTask, trials: Sequence[Trial] = ()) -> list[Demands]:
    """For each group. A test that passes on the untouched repo is never a target."""
    older, flaky, found = prepared.older, prepared.flaky, []
    for index, group in enumerate(prepared.groups):
        effects = [trial.effects[index] for trial in trials if trial.effects]
        tests, kept = _candidates(prepared, index, effects) - flaky, {}
        if older and tests:
            former = older.former_ids({*tests, *group.untouched.tests})
            kept = {
                test: former[test]
                for test in tests & former.keys()
                if not older.asks_for_more(test, group.untouched)
            }
        tests -= kept.keys()
        if index and prepared.reference:  # ids that only the solution's names give are not fair
            tests &= group.untouched.tests.keys()
        elif index:
            tests = set()
        found.append(Demands(tests, kept))
    return found


def targets(prepared: PreparedTask, trials: Sequence[Trial] = ()) -> set[str]:
    return {test for asked in demands(prepared, trials) for test in asked.targets}


def _score(trial: Trial, wanted: list[Demands], left_out: set[str], probe: bool) -> Score:
    if trial.missing or len(trial.effects) != len(wanted):
        return Score("missing", trial.missing)
    fixed: set[str] = set()
    broken: dict[str, Outcome] = {}
    failing: dict[str, Outcome] = {}
    unmet: dict[str, Outcome] = {}
    effects = list(trial.effects)
    if trial.on_older and (lost := trial.on_older.lost - left_out):
        broken |= dict.fromkeys(lost, trial.on_older.outcome)
        effects.append(trial.on_older)
    for effect, asked in zip(trial.effects, wanted, strict=True):
        fixed |= asked.targets & effect.gained
        lost = effect.lost.difference(left_out, asked.targets, asked.kept)
        broken |= dict.fromkeys(lost, effect.outcome)
        failing |= dict.fromkeys(asked.targets - effect.gained, effect.outcome)
        unmet |= dict.fromkeys(asked.kept.keys() - effect.gained, effect.outcome)
    counts = [f"{len(failing)} of {len(failing) + len(fixed)} target tests fail"] if failing else []
    counts += [f"{len(broken)} broke"] if broken else []
    if unmet and not counts:
        failing, counts = unmet, [f"{len(unmet)} older tests fail as the hidden files have them"]
    timeouts = [effect.outcome.reason for effect in effects if effect.outcome.ending == "timeout"]
    wrecks = [effect.wreck for effect in effects if effect.wreck]
    status: Status
    if timeouts:
        status, reason = "timeout", timeouts[0]
    elif wrecks and counts:
        status, reason = "catastrophic", wrecks[0]
    elif counts or not (fixed or probe):
        status, reason = "unresolved", f"{'; '.join(counts) or 'No target test ran'}."
    else:
        status, reason = "resolved", ""
    outcomes = failing | broken
    shown = [*sorted(broken)[:MAX_FAILURES], *sorted(failing)[:MAX_FAILURES]]
    failures = {test: outcomes[test].why_not(test) for test in shown}
    return Score(status, reason, tuple(sorted(fixed)), tuple(sorted(broken)), failures)


def task_digest(task: Task) -> str:
    solution = task.solution and dict(task.solution)
    request = task.description, task.expectations, task.files
    return digest(request, dict(task.hidden), task.patch, solution)


def score(prepared: PreparedTask, trials: Sequence[Trial]) -> tuple[TaskRecord, list[Score]]:
    """Takes all of a task's trials at once, so that every arm is held to the same tests."""
    wanted, flaky, task = demands(prepared, trials), prepared.flaky, prepared.task
    left_out = flaky | prepared.broken_by_solution
    states = {t: state for group in prepared.groups for t, state in group.untouched.tests.items()}
    states.update((test, "passed") for asked in wanted for test in asked.kept)
    all_targets = {test for asked in wanted for test in asked.targets}
    counts = Counter(state for test, state in states.items() if test not in flaky)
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
        seconds=round(sum(group.untouched.seconds for group in prepared.groups), 2),
    )
    return record, [_score(trial, wanted, left_out, task.is_probe) for trial in trials]
