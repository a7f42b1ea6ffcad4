"""Runs an answer against one part of a task's tests, and repeats whatever differs.

Tests run side by side, so one that depends on timing can flip. A break therefore has to repeat
with the machine to itself, and a test that an answer fixes has to fail that way untouched.
"""

import asyncio
import re
from dataclasses import dataclass, replace

from aspect_ci.records.suite import Files
from aspect_ci.sandbox.workers import WorkerFailed
from aspect_ci.testing.jobs import Part
from aspect_ci.testing.outcome import Outcome, file_of, lies_in
from aspect_ci.testing.runner import Job, Runner

# Further untouched runs behind a break. All tasks share those of the repo's own suite.
_UNTOUCHED_REPEATS = {"own": 5, "hidden": 2, "overlaid": 1}
# Tests can start to fail with the date, so a break is checked against a run from about then.
_SAME_TIME = 3600
_SYNTAX_ERROR = re.compile(r"(?:Syntax|Indentation|Tab)Error: .* \((.+):\d+\)")


@dataclass(frozen=True)
class Attempt:
    """How one part went with an answer."""

    outcome: Outcome  # without the tests that pass both with it and untouched
    gained: frozenset[str]
    lost: frozenset[str]
    wreck: str  # why tests that ran untouched can't be collected or run to the end


def _wreck(part: Part, outcome: Outcome, job: Job, junit: bool) -> str:
    before = part.untouched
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
    if set(outcome.tests.values()) == {"error"} and set(before.tests.values()) - {
        "error",
        "skipped",
    }:
        return f"Every test fails while it is set up: {next(iter(outcome.messages.values()), '')}"
    if junit:  # some runners say nothing of a file that they can't load
        gone = {file_of(test) for test in before.tests if "::" in test and before.passed(test)}
        if gone := gone - set(map(file_of, outcome.tests)):
            return f"{min(gone)} no longer runs."
    return ""


async def _first_run(runner: Runner, part: Part, job: Job) -> Outcome:
    outcome = await runner.run(job)
    if outcome.ending in ("finished", part.untouched.ending):
        return outcome
    timed_out = outcome.ending == "timeout"
    if timed_out and part.untouched.seconds < runner.spec.timeout / 4:
        return outcome  # no load explains that
    again = await runner.run(job, 1, alone=timed_out)
    return again if again.ending == "finished" else outcome


async def _repeating(runner: Runner, job: Job, lost: set[str], wrecked: bool) -> set[str]:
    if not wrecked and not runner.spec.test_command:
        files = tuple(sorted(set(map(file_of, lost))))
        narrow = await runner.run(replace(job, paths=files), 2, alone=True)
        if narrow.ending == "finished" and not any(map(narrow.passed, lost)):
            return lost
    # They may fail only after other tests, so the whole run has the last word.
    again = await runner.run(job, 2, alone=not wrecked)
    return {test for test in lost if not again.passed(test)}


def _fixed(part: Part, outcome: Outcome) -> set[str]:
    """Those that ran and did not pass untouched, where that may have been by chance."""
    before = part.untouched
    ran = before.tests if before.ending == "finished" else ()
    return {test for test in ran if outcome.passed(test) and not before.passed(test)}


async def _with_repeated_fixes(runner: Runner, part: Part, job: Job, outcome: Outcome) -> Outcome:
    if not (fixed := _fixed(part, outcome)):
        return outcome
    again = await runner.run(job, 3)
    lucky = [test for test in fixed if test in again.tests and not again.passed(test)]
    tests = outcome.tests | {test: again.tests[test] for test in lucky}
    return outcome.model_copy(
        update={"tests": tests, "messages": again.messages | outcome.messages}
    )


async def _check_untouched(
    runner: Runner, part: Part, outcome: Outcome, wrecked: bool, proven: bool
) -> None:
    before, fixed = part.untouched, _fixed(part, outcome)
    repeats = []
    if fixed and part.role != "own":
        repeats.append(runner.run(part.job, 1, alone=True))
    if part.lost(outcome) or (fixed and (part.role == "own" or not proven)):
        count = 1 if wrecked else _UNTOUCHED_REPEATS[part.role]
        since = outcome.created - _SAME_TIME
        repeats += [runner.run(part.job, 2 + number, since=since) for number in range(count)]
    for again in await asyncio.gather(*repeats):
        if again.ending != before.ending:
            raise WorkerFailed(f"The untouched tests don't always end alike. {again.reason}")
        part.flaky.update(before.varies_from(again))


async def attempt(runner: Runner, part: Part, files: Files, proven: bool = True) -> Attempt:
    """`proven`: a solution has shown which tests an answer can fix."""
    job = replace(part.job, answer=files)
    outcome = await _first_run(runner, part, job)
    wreck = _wreck(part, outcome, job, junit=bool(runner.spec.test_command))
    lost = part.lost(outcome)
    if lost and outcome.ending == "finished":
        lost = await _repeating(runner, job, lost, bool(wreck))
        if wreck and not lost:
            wreck = ""
    cut_short = bool(wreck) or outcome.ending != "finished"
    await _check_untouched(runner, part, outcome, cut_short, proven)
    if not (proven or cut_short or part.role == "own"):
        outcome = await _with_repeated_fixes(runner, part, job, outcome)
    news = {
        test: state
        for test, state in outcome.tests.items()
        if not (state == "passed" and part.untouched.passed(test))
    }
    gained = frozenset(test for test, state in news.items() if state == "passed")
    return Attempt(outcome.model_copy(update={"tests": news}), gained, frozenset(lost), wreck)
