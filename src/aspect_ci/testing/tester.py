"""The stage's entry: runs each task's tests untouched, and then with each answer."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Sequence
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
from aspect_ci.sandbox.launch import NeedsSandbox, workplace
from aspect_ci.sandbox.slots import Slots
from aspect_ci.sandbox.workers import Pool, WorkerFailed
from aspect_ci.testing import diagnose
from aspect_ci.testing.audit import Audit
from aspect_ci.testing.confirm import Effect, Scope, TestGroup, effect_of
from aspect_ci.testing.jobs import Role, jobs_for, narrowed, own_job
from aspect_ci.testing.older_breaks import older_breaks
from aspect_ci.testing.older_tests import OlderTests, older_job
from aspect_ci.testing.runner import Job, Machine, Runner
from aspect_ci.testing.scoring import PreparedTask, Trial, demands, targets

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
        self._audit = Audit(self._trial)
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
                # From history, an environment serves few tasks, so a second whole run won't pay.
                jobs = list(jobs_for(task).values())
                await runner.calibrate(jobs if task.solution is None else jobs[:1])
            return runner

        return await self._share(environment.folder, start)

    async def _group(self, task: Task, role: Role, job: Job) -> TestGroup:
        runner = await self.runner(task)

        async def start() -> TestGroup:
            shared = task.solution is None  # a task from history has a tree to itself
            return TestGroup(role, job, runner, await runner.first_run(job), shared)

        return await self._share((runner, role, job.key, job.muted, job.cold), start)

    async def own_suite(self, task: Task) -> TestGroup | None:
        """The repo's own tests where the task starts, with nothing laid over them."""
        job = own_job(task)
        return await self._group(task, "own", job) if job else None

    async def prepare(self, task: Task, solution: Files | None) -> PreparedTask:
        if task.is_probe and not jobs_for(task):
            return PreparedTask(task)
        try:
            prepared = await self._prepare(task, solution, cold=False)
            if await self._needs_cold(prepared):
                prepared = await self._prepare(task, solution, cold=True)
        except NeedsSandbox:
            raise
        except (InputError, Unavailable, WorkerFailed) as error:
            return PreparedTask(task, unavailable=str(error))
        prepared.problem = prepared.problem or diagnose.task_problem(prepared)
        return prepared

    async def _prepare(self, task: Task, solution: Files | None, cold: bool) -> PreparedTask:
        groups = await asyncio.gather(
            *(
                self._group(task, role, replace(job, cold=cold and role != "own"))
                for role, job in jobs_for(task).items()
            )
        )
        prepared = PreparedTask(task, tuple(groups), solution)
        own = [group for group in groups if group.role == "own"]
        if job := older_job(task, groups):
            own.append(await self._group(task, "own", job))
            prepared.older = OlderTests(task, own[-1])
        prepared.problem = diagnose.groups_problem(prepared, own)
        prepared.remarks += diagnose.blind_spots(task, [group.untouched for group in own])
        if solution is not None and not prepared.problem:
            with_targets = [group for group in groups if group.role != "own"]
            prepared.reference = Trial(await self._effects(prepared, with_targets, solution, "all"))
        return prepared

    async def _needs_cold(self, prepared: PreparedTask) -> bool:
        """Calibration sees one task. Another's tests may be the ones that fail only when warm."""
        runner = await self.runner(prepared.task)
        solution = prepared.solution
        if not (runner.warm and solution and prepared.reference and prepared.reference.effects):
            return False
        job, warm = prepared.groups[0].job, prepared.reference.effects[0].outcome
        if not warm.failing and warm.ending == "finished" and not warm.uncollected:
            return False
        cold = await runner.run(replace(job, answer=solution, cold=True))
        differs = (cold.ending, cold.uncollected.keys()) != (warm.ending, warm.uncollected.keys())
        return differs or any(map(cold.passed, warm.failing))

    async def get_ready(self, prepared: PreparedTask) -> None:
        """Starts a warm worker for a task while its first answer is on the way."""
        for group in prepared.groups[:1]:
            if group.runner.warm:
                with suppress(WorkerFailed):  # the first job will say why
                    async with self._machine.slots.take(), group.runner.worker(group.job, True):
                        pass

    async def _effects(
        self, prepared: PreparedTask, groups: Sequence[TestGroup], files: Files, scope: Scope
    ) -> tuple[Effect, ...]:
        proven = prepared.solution is not None
        work = (effect_of(group, files, scope, proven) for group in groups)
        effects = []
        for result in await asyncio.gather(*work, return_exceptions=True):
            if isinstance(result, BaseException):
                raise result
            effects.append(result)
        return tuple(effects)

    def scope_for(self, task: Task) -> Scope:
        return self._audit.scope_for(task)

    async def trial(self, prepared: PreparedTask, files: Files, sample: int = 1) -> Trial:
        """The result is final only once all of the repo's trials are in; see `Audit`."""
        return await self._audit.trial(prepared, files, sample) if prepared.groups else Trial()

    async def _trial(self, prepared: PreparedTask, files: Files, scope: Scope) -> Trial:
        try:
            effects = await self._effects(prepared, prepared.groups, files, scope)
            if prepared.groups[-1].role == "own" and effects[-1].lost and not effects[-1].wreck:
                await self.try_solution_on_own_suite(prepared)
            return Trial(effects, await older_breaks(prepared, files, effects))
        except WorkerFailed as failure:
            return Trial(missing=str(failure))

    async def try_solution_on_own_suite(self, prepared: PreparedTask) -> str:
        """Excuses what the solution breaks too, which matters once an answer breaks something.

        Returns why the suite can't run with the solution, in which case nothing is excused.
        """
        if prepared.solution is None or (own := prepared.groups[-1]).role != "own":
            return ""
        scope: Scope = "all" if self.scope_for(prepared.task) == "all" else "traced"
        [effect] = await self._effects(prepared, [own], prepared.solution, scope)
        if not (cause := effect.wreck or effect.outcome.reason):
            prepared.excused.update(effect.lost)
        return cause

    async def repeat(self, prepared: PreparedTask, times: int) -> set[str]:
        """Runs a task's tests again, the last time cold. Returns its hidden ones that varied.

        A task from history repeats only its targets: the rest are the repo's, and many.
        """
        wanted, from_history = targets(prepared), prepared.task.solution is not None

        async def varying(runner: Runner, job: Job, tests: set[str] | None = None) -> set[str]:
            scope = narrowed(job, runner.spec, tests) if tests else job
            runs = [runner.run(scope, _REPEAT + number) for number in range(times - 1)]
            runs += [runner.run(replace(scope, cold=True), _REPEAT + times)]
            runs.append(runner.run(job) if job.answer else runner.first_run(job))
            *again, first = await asyncio.gather(*runs)
            varied: set[str] = set().union(*map(first.varies_from, again))
            if scope != job and tests:  # they may only need the tests that come before them
                return await varying(runner, job) if varied & tests else set()
            return varied

        found: set[str] = set()
        for group, asked in zip(prepared.groups, demands(prepared), strict=True):
            if group.role == "own" and not from_history:
                group.flaky.update(await varying(group.runner, group.job))
            elif group.role != "own" and (asked.targets or group is prepared.groups[0]):
                jobs = [group.job, replace(group.job, answer=prepared.solution or {})]
                tests = asked.targets if from_history else None
                work = (varying(group.runner, job, tests) for job in jobs)
                varied = set().union(*await asyncio.gather(*work))
                group.flaky.update(varied)
                found |= group.flaky if group.role == "hidden" else varied & wanted
        return found

    async def resolves(self, prepared: PreparedTask, files: Files) -> bool:
        """A quick look that confirms nothing, and stops at the first run that says no."""
        left_out = prepared.broken_by_solution | prepared.flaky
        for group, asked in zip(prepared.groups, demands(prepared), strict=True):
            outcome = await group.run(files, self.scope_for(prepared.task))
            if group.lost(outcome) - left_out or {*asked.targets, *asked.kept} - outcome.passing:
                return False
        return True
