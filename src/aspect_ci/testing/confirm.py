"""Finds what an answer does to one group of tests, and repeats whatever differs.

A break has to repeat, and the test has to keep passing untouched. Runs share the machine, so a
failure that load could explain has to repeat with the machine to itself.
"""

import asyncio
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from aspect_ci.records.suite import Files
from aspect_ci.sandbox.workers import WorkerFailed
from aspect_ci.testing.ids import file_of, lies_in
from aspect_ci.testing.jobs import Role, narrowed
from aspect_ci.testing.outcome import Outcome
from aspect_ci.testing.runner import Job, Runner
from aspect_ci.testing.selection import Selector

# Which tests to run. "traced" selects as "reached" does, but never pays for tracing to do so.
Scope = Literal["all", "reached", "traced"]
_UNTOUCHED_REPEATS = {"own": 5, "hidden": 2, "overlaid": 1}  # before a test counts as broken
_OF_EACH_CAUSE = 3  # tests that get all of those repeats, where more fail with one message
_SAME_TIME = 3600  # tests can start to fail with the date, so those repeats are from about then
_QUICK = 10  # seconds
_SYNTAX_ERROR = re.compile(r"(?:Syntax|Indentation|Tab)Error: .* \((.+):\d+\)")
_NEVER_LOAD = re.compile(r"(Name|Import|ModuleNotFound|Syntax|NotImplemented|Reference)Error\b")


@dataclass(eq=False)
class TestGroup:
    """A job, and what its runs on the untouched repo have shown so far. Tasks may share one."""

    __test__ = False

    role: Role
    job: Job
    runner: Runner
    untouched: Outcome
    shared: bool  # many answers are likely to need its repeats
    flaky: set[str] = field(default_factory=set)

    @cached_property
    def _selector(self) -> Selector | None:
        trace = self.untouched.trace
        return Selector(self.runner, self.job, self.untouched, trace) if trace else None

    async def run_reached(self, files: Files, may_trace: bool) -> Outcome | None:
        """None if all of the tests have to run."""
        return await self._selector.run(files, may_trace) if self._selector else None

    async def run(self, files: Files, scope: Scope) -> Outcome:
        outcome = None if scope == "all" else await self.run_reached(files, scope == "reached")
        return outcome or await self.runner.run(replace(self.job, answer=files))

    def lost(self, outcome: Outcome) -> set[str]:
        """What passes untouched and not in this run, and what newly turns the suite red."""
        before = self.untouched
        lost = {test for test in before.passing if not outcome.passed(test)}
        if before.ending != "finished":
            return lost
        # A file that did not load untouched says nothing of which tests are new.
        unloaded = [*before.uncollected, *before.skipped_files]
        loaded = set(map(file_of, before.tests))
        junit = bool(self.runner.spec.test_command)

        def was_seen(test: str) -> bool:
            if file_of(test) in loaded:
                return True
            return not any(junit or lies_in(test, place) for place in unloaded)

        lost |= set(filter(was_seen, outcome.failing - before.failing))
        if self.role != "hidden" and not (junit and lost):
            new = outcome.uncollected.keys() - before.uncollected.keys()
            lost |= {place for place in new if not any(lies_in(test, place) for test in lost)}
        return lost

    def scope_of(self, tests: Collection[str]) -> Job:
        """The cheapest untouched job that runs them. A whole one serves every answer."""
        if self.shared and self.untouched.seconds < _QUICK:
            return self.job
        return narrowed(self.job, self.runner.spec, tests)


@dataclass(frozen=True)
class Effect:
    """What an answer does to one group."""

    outcome: Outcome  # without the tests that pass both with it and untouched
    gained: frozenset[str]
    lost: frozenset[str]
    wreck: str  # why tests that ran untouched can't be collected or run to the end


def _wreck(group: TestGroup, outcome: Outcome, job: Job) -> str:
    before, junit = group.untouched, bool(group.runner.spec.test_command)
    if outcome.tampered and not before.tampered:
        return outcome.reason
    for message in (outcome.reason, *outcome.uncollected.values(), *outcome.messages.values()):
        found = _SYNTAX_ERROR.match(message)
        if found and found[1] in job.answer:
            return found[0]
    if outcome.ending == "crashed":
        return outcome.reason if before.tests or before.ending == "finished" else ""
    for place, cause in outcome.uncollected.items():
        if place not in before.uncollected and (
            junit or any(lies_in(t, place) for t in before.tests)
        ):
            return f"{place} can't be collected: {cause}"
    ran_untouched = set(before.tests.values()) - {"error", "skipped"}
    if set(outcome.tests.values()) == {"error"} and ran_untouched:
        return f"Every test fails while it is set up: {next(iter(outcome.messages.values()), '')}"
    if junit:  # some runners say nothing of a file that they can't load
        gone = {file_of(test) for test in before.passing if "::" in test}
        if gone := gone - set(map(file_of, outcome.tests)):
            return f"{min(gone)} no longer runs."
    return ""


async def _first_run(group: TestGroup, job: Job, scope: Scope) -> Outcome:
    outcome = await group.run(job.answer, scope)
    if outcome.tampered and not group.untouched.tampered:
        return Outcome(ending="crashed", reason=outcome.tampered, tampered=outcome.tampered)
    if outcome.ending in ("finished", group.untouched.ending):
        return outcome
    timed_out = outcome.ending == "timeout"
    if timed_out and group.untouched.seconds < group.runner.spec.timeout / 4:
        return outcome  # no load explains that
    again = await group.runner.run(job, 1, alone=timed_out)
    return again if again.ending == "finished" else outcome


async def _repeat_untouched(
    group: TestGroup, tests: set[str], attempts: range, since: float = 0, alone: bool = False
) -> bool:
    """Marks those that vary as flaky. Returns whether they can do without the other tests."""
    before = group.untouched

    async def repeat(job: Job) -> list[Outcome]:
        runs = (group.runner.run(job, number, since=since, alone=alone) for number in attempts)
        return await asyncio.gather(*runs)

    scope = group.scope_of(tests)
    if scope != group.job:
        runs = await repeat(scope)
        varied = [tests & before.varies_from(again) for again in runs]
        if all(again.ending == before.ending for again in runs) and not set.intersection(*varied):
            group.flaky.update(*varied)
            return True
    for again in await repeat(group.job):
        if again.ending != before.ending:
            raise WorkerFailed(f"The untouched tests don't always end alike. {again.reason}")
        group.flaky.update(before.varies_from(again))
    return scope == group.job


def _few_of_each_cause(tests: set[str], outcome: Outcome, edited: Files) -> set[str]:
    """Tests have one cause if they raise the same error at the same line of an edited file."""
    causes: dict[str, list[str]] = {}
    for test in sorted(tests):
        message = outcome.messages.get(test, "")
        is_in_answer = any(f"({path}:" in message for path in edited)
        causes.setdefault(message if is_in_answer else test, []).append(test)
    return {test for alike in causes.values() for test in alike[:_OF_EACH_CAUSE]}


async def _still_pass_untouched(
    group: TestGroup, tests: set[str], job: Job, outcome: Outcome
) -> bool:
    """As `_repeat_untouched`. One fault can break most of a suite, and a few tests show it."""
    attempts, since = range(2, 2 + _UNTOUCHED_REPEATS[group.role]), outcome.created - _SAME_TIME
    few = _few_of_each_cause(tests, outcome, job.answer)
    if few != tests and attempts[1:] and await _repeat_untouched(group, tests, attempts[:1], since):
        await _repeat_untouched(group, few, attempts[1:], since)
        if group.flaky.isdisjoint(tests):
            return True
    return await _repeat_untouched(group, tests, attempts, since)


def _load_suspects(tests: set[str], *runs: Outcome) -> dict[str, list[str]]:
    """Those whose failure load could explain, by message: they spent time off the CPU."""
    waited = tests.intersection(*(run.waited for run in runs))
    messages = runs[0].messages
    certain = {messages.get(test, "") for test in tests - waited} - {""}
    suspects: dict[str, list[str]] = {}
    for test in sorted(waited):
        message = messages.get(test, "")
        if message not in certain and not _NEVER_LOAD.match(message):
            suspects.setdefault(message or test, []).append(test)
    return suspects


async def _repeat_breaks(
    group: TestGroup, job: Job, first: Outcome, lost: set[str], narrow: bool
) -> set[str]:
    def still_lost(tests: set[str], again: Outcome) -> set[str]:
        return tests & group.lost(again)

    async def repeat(tests: set[str], alone: bool = False) -> Outcome:
        scope = narrowed(job, group.runner.spec, tests) if narrow else job
        return await group.runner.run(scope, 2, alone=alone)

    again = await repeat(lost)
    if narrow and (again.ending != "finished" or still_lost(lost, again) != lost):
        narrow = False  # they may fail only after other tests, so the whole run has the last word
        again = await repeat(lost)
    lost = still_lost(lost, again)
    suspects = _load_suspects(lost, first, again) if group.runner.shares_machine else {}
    sample = {tests[0] for tests in suspects.values()}
    if not sample or still_lost(sample, await repeat(sample, alone=True)) == sample:
        return lost
    doubtful = {test for tests in suspects.values() for test in tests}
    return (lost - doubtful) | still_lost(doubtful, await repeat(doubtful, alone=True))


async def _confirmed_fixes(group: TestGroup, job: Job, outcome: Outcome, proven: bool) -> Outcome:
    """A fixed test has to fail untouched again. Without a solution, its fix has to repeat too."""
    before = group.untouched
    fixed = (outcome.passing - before.passing) & before.tests.keys()
    if not fixed or before.ending != "finished" or group.role == "own":
        return outcome
    tests = fixed | before.failing if group.role == "hidden" else fixed  # the same for most answers
    alone = group.runner.shares_machine and bool(_load_suspects(fixed, before))
    await _repeat_untouched(group, tests, range(1, 2), alone=alone)
    if proven or outcome.ending != "finished":
        return outcome
    count = _UNTOUCHED_REPEATS[group.role]
    await _repeat_untouched(group, tests, range(2, 2 + count), outcome.created - _SAME_TIME)
    again = await group.runner.run(job, 3)
    lucky = {test: again.tests[test] for test in (fixed & again.tests.keys()) - again.passing}
    return outcome.changed(tests=outcome.tests | lucky, messages=again.messages | outcome.messages)


async def effect_of(group: TestGroup, files: Files, scope: Scope, proven: bool = True) -> Effect:
    """`proven`: a solution has shown which tests an answer can fix."""
    job = replace(group.job, answer=files)
    outcome = await _first_run(group, job, scope)
    wreck, lost = _wreck(group, outcome, job), group.lost(outcome)
    if lost and (wreck or outcome.ending != "finished"):
        # One test shows that the files still load untouched. A crash or a hang needs them all.
        sample = {min(lost)} if outcome.ending == "finished" else set()
        await _repeat_untouched(group, sample, range(2, 3), outcome.created - _SAME_TIME)
        if outcome.ending == "finished":
            lost &= group.lost(await group.runner.run(job, 2))
            wreck = wreck if lost else ""
    elif lost:
        narrow = await _still_pass_untouched(group, lost, job, outcome)
        lost = await _repeat_breaks(group, job, outcome, lost, narrow)
    outcome = await _confirmed_fixes(group, job, outcome, proven or bool(wreck))
    same = outcome.passing & group.untouched.passing
    news = outcome.changed(tests={t: s for t, s in outcome.tests.items() if t not in same})
    return Effect(news, frozenset(news.passing), frozenset(lost), wreck)
