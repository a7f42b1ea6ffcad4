"""The stage's entry: gives each task a baseline, and tries answers against it."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.common.sweep import sweep
from aspect_ci.records.suite import Files, Task
from aspect_ci.sandbox.agent_host import Left, Visit, Watch, host
from aspect_ci.sandbox.bubblewrap import Isolation
from aspect_ci.sandbox.environment import Environments
from aspect_ci.sandbox.launch import workplace
from aspect_ci.sandbox.slots import Slots
from aspect_ci.sandbox.workers import Pool, WorkerFailed
from aspect_ci.testing import diagnose
from aspect_ci.testing.confirm import Attempt, attempt
from aspect_ci.testing.jobs import Part, Role, jobs_for, own_job
from aspect_ci.testing.older_tests import standing
from aspect_ci.testing.runner import Job, Machine, Runner
from aspect_ci.testing.scoring import Baseline, Trial, targets

T = TypeVar("T")
_REPEAT = 2  # the first attempt that repeats an untouched run, as trials do too


class Tester:
    """`async with Tester(...) as tester:`. Leaving it ends every process that it started."""

    __test__ = False

    def __init__(
        self,
        cache: Path,
        scratch: Path,
        isolation: Isolation,
        *,
        jobs: int | None = None,
        warm: bool = True,
    ) -> None:
        count = jobs or len(os.sched_getaffinity(0))
        self._machine = Machine(cache, scratch, isolation, Slots(count), Pool(2 * count))
        self._environments = Environments(cache, scratch, isolation, self._machine.slots)
        self._warm = warm
        self._shared: dict[object, asyncio.Task[Any]] = {}

    async def __aenter__(self) -> Self:
        sweep(self._machine.cache)
        return self

    async def __aexit__(self, *_: object) -> None:
        for work in self._shared.values():
            work.cancel()
        await asyncio.gather(*self._shared.values(), return_exceptions=True)
        await self._machine.pool.close()

    async def _share(self, key: object, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Does the work once, for everyone who asks."""
        if key not in self._shared:
            self._shared[key] = asyncio.create_task(start())
        result: T = await asyncio.shield(self._shared[key])
        return result

    async def runner(self, task: Task) -> Runner:
        """Builds the task's environment if need be. Raises InputError or Unavailable."""
        return await self._share((task.repo, task.tree.digest), lambda: self._find_runner(task))

    @property
    def sandboxed(self) -> bool:
        return self._machine.isolation != "none"

    async def host(self, visit: Visit, watch: Watch) -> Left:
        """Lets an agent work in the task's environment. Raises WorkerFailed."""
        place = (await self.runner(visit.task)).place
        return await host(visit, place, self._machine.scratch, watch)

    async def run_command(self, task: Task, files: Files, command: str) -> tuple[int, str]:
        """A shell command's exit code and output, from the root of the task's tree with `files`.

        One that passes a limit is killed: its code is 124 for time, and 137 for any other.
        Raises WorkerFailed, also where the environment can't be built.
        """
        try:
            runner = await self.runner(task)
        except (InputError, Unavailable) as error:
            raise WorkerFailed(str(error)) from None
        return await runner.run_command(Job(task.tree, (), answer=files), command)

    async def _find_runner(self, task: Task) -> Runner:
        machine = self._machine
        environment = await self._environments.provide(task.repo, task.tree, task.runner)

        async def start() -> Runner:
            place = workplace(
                environment, task.runner, machine.cache, machine.scratch, machine.isolation
            )
            runner = Runner(machine, place, task.runner)
            if self._warm:
                await runner.calibrate(list(jobs_for(task).values()))
            return runner

        return await self._share(environment.folder, start)

    async def _part(self, runner: Runner, role: Role, job: Job) -> Part:
        async def start() -> Part:
            return Part(role, job, await runner.run(job))

        return await self._share((runner, role, job.key, job.cold), start)

    async def own_suite(self, task: Task) -> Part | None:
        """The repo's own tests where the task starts, with nothing laid over them."""
        job = own_job(task)
        return await self._part(await self.runner(task), "own", job) if job else None

    async def baseline(self, task: Task, solution: Files | None) -> Baseline:
        if task.is_probe and not jobs_for(task):
            return Baseline(task)
        try:
            baseline = await self._baseline(task, solution, cold=False)
            if await self._needs_cold(baseline):
                baseline = await self._baseline(task, solution, cold=True)
        except (InputError, Unavailable, WorkerFailed) as error:
            return Baseline(task, problem=str(error), unavailable=str(error))
        return replace(baseline, problem=baseline.problem or diagnose.task_problem(baseline))

    async def _baseline(self, task: Task, solution: Files | None, cold: bool) -> Baseline:
        runner = await self.runner(task)
        jobs = jobs_for(task)
        parts = await asyncio.gather(
            *(
                self._part(runner, role, replace(job, cold=cold and role != "own"))
                for role, job in jobs.items()
            )
        )
        parts = [await self._with_standing(task, part) for part in parts]
        baseline = Baseline(task, tuple(parts), solution)
        if "own" in jobs or ("overlaid" in jobs and solution is None):
            own = await self.own_suite(task)
            if own and (problem := diagnose.own_suite_problem(task, own.untouched)):
                return replace(baseline, problem=problem)
            if own:
                before = own.untouched
                failing = {test for test in before.tests if not before.passed(test)}
                baseline = replace(
                    baseline,
                    unrelated=frozenset() if "hidden" in jobs else frozenset(failing),
                    own_notes=tuple(diagnose.own_suite_notes(task, before)),
                )
        if solution is not None:
            with_targets = tuple(part for part in parts if part.role != "own")
            reference = await self.trial(replace(baseline, parts=with_targets), solution)
            baseline = replace(baseline, reference=reference)
        return baseline

    async def _with_standing(self, task: Task, part: Part) -> Part:
        """Where hidden files keep older tests from loading, the own suite says which ones pass."""
        before = part.untouched
        holds_older = part.role == "overlaid" or task.tree.blobs.keys() & set(part.job.paths)
        loads = before.ending == "finished" and not before.uncollected
        if loads or part.role == "own" or not holds_older or task.runner.test_command:
            return part
        own = await self.own_suite(task)
        found = standing(task, own.untouched) - before.tests.keys() if own else ()
        return replace(part, standing=frozenset(found))

    async def _needs_cold(self, baseline: Baseline) -> bool:
        """Calibration sees one task. Another's tests may be the ones that fail only when warm."""
        runner = await self.runner(baseline.task)
        solution = baseline.solution
        if not (runner.warm and solution and baseline.reference and baseline.reference.attempts):
            return False
        part, warm = baseline.parts[0], baseline.reference.attempts[0].outcome
        failing = [test for test, state in warm.tests.items() if state in ("failed", "error")]
        if not failing and warm.ending == "finished" and not warm.uncollected:
            return False
        cold = await runner.run(replace(part.job, answer=solution, cold=True))
        differs = (cold.ending, cold.uncollected.keys()) != (warm.ending, warm.uncollected.keys())
        return differs or any(map(cold.passed, failing))

    async def get_ready(self, baseline: Baseline) -> None:
        """Starts a warm worker for a task while its first answer is on the way."""
        if not baseline.parts:
            return
        runner = await self.runner(baseline.task)
        if runner.warm:
            with suppress(WorkerFailed):  # the first job will say why
                async with self._machine.slots.take(), runner.worker(baseline.parts[0].job, True):
                    pass

    async def trial(self, baseline: Baseline, files: Files) -> Trial:
        if not baseline.parts:
            return Trial()
        runner = await self.runner(baseline.task)
        proven = baseline.task.patch is not None or baseline.task.solution is not None

        async def one(part: Part) -> Attempt:
            found = await attempt(runner, part, files, proven)
            if part.role == "own" and found.lost and not found.wreck:
                await self.try_solution_on_own_suite(baseline)
            return found

        results = await asyncio.gather(*map(one, baseline.parts), return_exceptions=True)
        attempts = []
        for result in results:
            if isinstance(result, WorkerFailed):
                return Trial(missing=str(result))
            if isinstance(result, BaseException):
                raise result
            attempts.append(result)
        return Trial(tuple(attempts))

    async def try_solution_on_own_suite(self, baseline: Baseline) -> str:
        """Excuses what the solution breaks too, which matters once an answer breaks something.

        Returns why the suite can't run with the solution, in which case nothing is excused.
        """
        if baseline.solution is None or (own := baseline.parts[-1]).role != "own":
            return ""
        found = await attempt(await self.runner(baseline.task), own, baseline.solution)
        if not (cause := found.wreck or found.outcome.reason):
            baseline.excused.update(found.lost)
        return cause

    async def repeat(self, baseline: Baseline, times: int) -> set[str]:
        """Runs a task's tests again, the last time cold. Returns those that did not hold."""
        if not baseline.parts:
            return set()
        runner = await self.runner(baseline.task)
        wanted = targets(baseline)

        async def varying(job: Job) -> set[str]:
            runs = [runner.run(job, _REPEAT + number) for number in range(times - 1)]
            runs += [runner.run(replace(job, cold=True), _REPEAT + times), runner.run(job)]
            *again, first = await asyncio.gather(*runs)
            return set().union(*map(first.varies_from, again))

        found: set[str] = set()
        for part in baseline.parts:
            if part.role == "own":
                part.flaky.update(await varying(part.job))
            elif part is baseline.parts[0] or wanted & part.untouched.tests.keys():
                jobs = [part.job, replace(part.job, answer=baseline.solution or {})]
                varied = set().union(*await asyncio.gather(*map(varying, jobs)))
                part.flaky.update(varied)
                found |= part.flaky if part.role == "hidden" else varied & wanted
        return found

    async def resolves(self, baseline: Baseline, files: Files) -> bool:
        """A quick look that confirms nothing, and stops at the first run that says no."""
        runner = await self.runner(baseline.task)
        wanted, left_out = targets(baseline), baseline.broken_by_solution | baseline.flaky
        for part in baseline.parts:
            outcome = await runner.run(replace(part.job, answer=files))
            if part.lost(outcome) - left_out:
                return False
            wanted = {test for test in wanted if not outcome.passed(test)}
            if wanted and part.role == "hidden" and baseline.parts[-1].role == "own":
                return False
        return not wanted
