"""Runs a repo's own tests untouched, and says whether they are fit to judge answers."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.common.file_roles import is_test_module
from aspect_ci.records.suite import Task
from aspect_ci.testing import Tester, WorkerFailed, diagnose
from aspect_ci.testing.outcome import Outcome

T = TypeVar("T")
Say = Callable[[str], None]

MOST_UNUSABLE = 0.1  # of a suite that is called ready
_FEW = 2  # failing tests, which don't make even a small suite unready
_CAUSES_SHOWN = 5
_SECONDS_BETWEEN_LINES = 20
# The first that matches a cause names the setting to look at.
_ADVICE = {
    r"passed their deadline": "Raise `timeout`, or name fewer `tests`.",
    r"passed their memory limit": "Raise `memory`.",
    r"No module named|fixture '\w+' not found|unrecognized arguments|Unknown config option": (
        "Add the package that is missing to `packages`."
    ),
    r"Cannot find (module|package)|Failed to (resolve|load url)": (
        "If a build makes that file, put the build in `setup`."
    ),
    r"psycopg|postgres|redis|\b(5432|6379)\b": "Add the server to `services`.",
    r"name resolution|getaddrinfo|Network is unreachable|ENOTFOUND|EAI_AGAIN|fetch failed": (
        "Tests have no network. Leave these out with `tests`."
    ),
    r"ImproperlyConfigured|KeyError: '[A-Z_]+'|environment variable": "Set the variable in `env`.",
    r"SyntaxError|bad option|requires Node": "They may need another `python` or `node`.",
}


@dataclass(frozen=True)
class Check:
    task: Task  # a stand-in, with the repo's tree and settings
    outcome: Outcome | None = None
    problem: str = ""  # why the tests did not start
    unavailable: bool = False  # that is the fault of an index or of this machine

    @property
    def counts(self) -> Counter[str]:
        return Counter(self.outcome.tests.values() if self.outcome else ())

    @property
    def causes(self) -> list[str]:
        """One for each test that fails and each file that doesn't load."""
        if self.outcome is None:
            return [self.problem] if self.problem else []
        found = self.outcome
        stopped = [found.reason] if found.reason else []
        return [*stopped, *found.uncollected.values(), *map(found.why_not, sorted(found.failing))]

    @property
    def usable_share(self) -> float:
        """A file that doesn't load counts as a file of average size."""
        found, passed = self.outcome, self.counts["passed"]
        if found is None or found.ending != "finished" or not passed:
            return 0
        loaded = {test.partition("::")[0] for test in found.tests}
        files = min(len(loaded), sum(map(is_test_module, self.task.tree.blobs)) or len(loaded))
        return passed / (passed + len(found.failing)) * files / (files + len(found.uncollected))

    @property
    def is_ready(self) -> bool:
        found = self.outcome
        if found is None:
            return not self.problem
        if not found.tests and not self.causes:
            return self.task.runner.tests is None  # a repo may have only hidden tests
        few = self.usable_share and len(found.failing) <= _FEW and not found.uncollected
        return bool(few) or self.usable_share >= 1 - MOST_UNUSABLE

    @property
    def rank(self) -> tuple[bool, bool, int, int]:
        """Higher is better."""
        return self.is_ready, self.outcome is not None, self.counts["passed"], -len(self.causes)

    def summary(self) -> str:
        if self.outcome is None:
            return "`tests` is empty, so none were run."
        found, counts = self.outcome, self.counts
        files = f" {len(found.uncollected)} test files don't load." if found.uncollected else ""
        return (
            f"{counts['passed']} tests pass, {len(found.failing)} fail and {counts['skipped']} "
            f"skip, in {found.seconds:.1f} s.{files}"
        )

    def lines(self) -> list[str]:
        repo = self.task.repo
        if self.problem:
            return [f"{repo}: {self.problem.removeprefix(f'repos.{repo}: ')}"]
        lines = [f"{repo}: {self.summary()}"]
        groups = diagnose.by_cause(self.causes)
        if groups:
            lines.append("What can't pass untouched guards nothing. By cause:")
        for alike in groups[:_CAUSES_SHOWN]:
            lines.append(f"{len(alike):>5}  {' '.join(alike[0].split())[:600]}")
            if advice := self._advice(alike[0]):
                lines.append(f"       {advice}")
        if rest := groups[_CAUSES_SHOWN:]:
            lines.append(f"{sum(map(len, rest)):>5}  Other causes")
        if self.outcome and not self.outcome.tests and not groups:
            lines.append("No test was found, so only hidden tests can show a break. Check `tests`.")
        return lines

    def _advice(self, cause: str) -> str:
        known = (advice for sign, advice in _ADVICE.items() if re.search(sign, cause))
        if advice := next(known, ""):
            return advice
        if self.outcome is None or cause != self.outcome.reason:
            return ""
        if self.task.runner.test_command:
            return "Check `test_command`, and that it writes the file that `junit` names."
        return "Check `tests` and `pytest_args`."


async def _step(name: str, work: Awaitable[T], say: Say) -> T:
    say(f"{name}.")
    running, started = asyncio.ensure_future(work), time.monotonic()
    try:
        while not (await asyncio.wait([running], timeout=_SECONDS_BETWEEN_LINES))[0]:
            say(f"{name}: {time.monotonic() - started:.0f} s so far.")
        return running.result()
    finally:
        running.cancel()


async def check(tester: Tester, task: Task, say: Say) -> Check:
    if task.problem:
        return Check(task, problem=task.problem)
    try:
        await _step("Installing", tester.runner(task), say)
        own = await _step("Running the tests", tester.own_suite(task), say)
    except InputError as error:
        return Check(task, problem=str(error))
    except (Unavailable, WorkerFailed) as error:
        return Check(task, problem=str(error), unavailable=True)
    return Check(task, own.untouched if own else None)
