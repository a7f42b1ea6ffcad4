"""Runs jobs in one environment: warm where that is proven to be the same as cold, and once each."""

import asyncio
import base64
import posixpath
import shlex
from collections.abc import AsyncIterator, Sequence, Set
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from aspect_ci.common.store import Store, digest
from aspect_ci.records.suite import Files, RunnerSpec, Tree
from aspect_ci.sandbox.answer_installs import AnswerDoesNotInstall, AnswerInstalls
from aspect_ci.sandbox.bubblewrap import Isolation
from aspect_ci.sandbox.launch import Workplace, worker_launch
from aspect_ci.sandbox.slots import Slots
from aspect_ci.sandbox.workers import Pool, Worker, WorkerFailed
from aspect_ci.testing.ids import FirstIds, file_of
from aspect_ci.testing.outcome import Imports, Outcome, Report, read_report
from aspect_ci.testing.trace import Selection

_VERSION = 13  # of what a job does; raise it when stored outcomes would no longer hold
_START_TIMEOUT = 300
_MAX_RESTARTS = 6
_MAX_COMMAND_OUTPUT = 4 << 20
_MAX_TEST_OUTPUT = 4000  # its end only serves to explain a crash
_PATCH_BEFORE_IMPORT = {"gevent.monkey", "eventlet.patcher"}
Mode = Literal["warm", "cold", "survey"]


@dataclass(frozen=True)
class Job:
    """Some tests, on a tree with an answer and then the hidden files laid over it."""

    tree: Tree
    paths: tuple[str, ...]  # from the repo's root; none for the runner's default
    ignore: tuple[str, ...] = ()
    hidden: Files = field(default_factory=dict)
    answer: Files = field(default_factory=dict)
    only: tuple[str, ...] = ()  # for pytest: the tests to run, without their parameters
    muted: tuple[str, ...] = ()  # files that run, as later tests may notice, but are not judged
    cold: bool = False
    traceable: bool = False  # it is the repo's suite, of which most answers reach only a part
    trace: bool = False  # record what each test file depends on
    apart: float = 0  # with `trace`: run each file apart, for at most that many seconds in all
    selection: Selection | None = None

    @property
    def key(self) -> str:
        files = dict(self.answer), dict(self.hidden)
        how = self.trace, self.apart, self.selection and self.selection.model_dump()
        return digest(self.tree.digest, self.paths, self.ignore, self.only, how, files)


@dataclass(eq=False)
class Machine:
    """What all of a run's runners share."""

    cache: Path
    scratch: Path
    isolation: Isolation
    slots: Slots
    pool: Pool
    first_ids: dict[str, FirstIds] = field(default_factory=dict)  # by tree and hidden files


def _has_all_of(run: Outcome, plain: Outcome, excused: Set[str] = frozenset()) -> bool:
    same_end = (run.ending, run.uncollected.keys()) == (plain.ending, plain.uncollected.keys())
    return same_end and plain.passing - excused <= run.passing


class Runner:
    def __init__(self, machine: Machine, place: Workplace, spec: RunnerSpec) -> None:
        self._machine, self._place, self.spec = machine, place, spec
        self._installs = AnswerInstalls(
            place, spec, machine.cache, machine.scratch, machine.isolation
        )
        self._outcomes = Store(machine.cache / "outcomes", Outcome)
        self._plans = Store(place.environment.folder / "imports", Imports)
        self._running: dict[str, asyncio.Event] = {}
        self._unstored: dict[str, Outcome] = {}
        self._imports: Imports | None = None
        self._scope = digest(
            _VERSION,
            place.environment.installed.fingerprint,
            spec.model_dump(mode="json", exclude={"tests", "select"}),
            machine.isolation == "none",
        )

    @property
    def place(self) -> Workplace:
        return self._place

    @property
    def warm(self) -> bool:
        return self._imports is not None

    @property
    def shares_machine(self) -> bool:
        return self._machine.slots.count > 1

    async def calibrate(self, jobs: Sequence[Job]) -> None:
        """Runs untouched jobs cold and then warm, and stays warm only if they agree."""
        if self.spec.test_command or self._machine.isolation == "single":
            return
        cold = await asyncio.gather(*(self._once(job, "survey") for job in jobs))
        surveys = [outcome.imports for outcome in cold if outcome.imports]
        merged = {
            name: tuple(dict.fromkeys(item for found in surveys for item in getattr(found, name)))
            for name in Imports.model_fields
        }
        if not surveys or _PATCH_BEFORE_IMPORT.intersection(merged["modules"]):
            return
        if not any(outcome.ending == "finished" for outcome in cold):
            return
        self._imports = Imports(**merged)
        try:
            agreed = await asyncio.gather(*map(self._agrees, jobs, cold))
        except WorkerFailed:
            agreed = [False]
        if not all(agreed):
            self._imports = None

    async def _agrees(self, job: Job, cold: Outcome) -> bool:
        """A difference that does not repeat comes from a flaky test, not from being warm."""
        warm = await self.first_run(job)
        differing = warm.varies_from(cold)
        if warm.ending != cold.ending or warm.uncollected.keys() != cold.uncollected.keys():
            return False
        if differing:
            differing -= cold.varies_from(await self._once(job, "cold", 1))
            differing -= warm.varies_from(await self.run(job, 1))
        return not differing

    async def first_run(self, job: Job) -> Outcome:
        """Of an untouched job. No test of the repo's suite may fail for being traced or warm."""
        spec = self.spec
        if not job.traceable or spec.test_command:
            return await self.run(job)
        # What `setup` builds and what a service holds are out of a trace's sight.
        trace = spec.select and not self._place.before
        outcome = await self.run(replace(job, trace=trace))
        files = {*map(file_of, outcome.failing), *outcome.uncollected}
        if not (trace or self.warm) or (outcome.ending == "finished" and not files):
            return outcome
        checks = [replace(job, cold=True)]
        if outcome.ending == "finished" and files <= job.tree.blobs.keys():
            checks.insert(0, replace(job, paths=tuple(sorted(files)), cold=True))
        for check in checks:
            plain = await self.run(check)
            if _has_all_of(outcome, plain):
                return outcome
        again = await self.run(replace(job, trace=trace), 1)
        if _has_all_of(again, plain, outcome.passing):
            return again  # a flaky test
        self._imports = None
        return plain

    async def run(
        self, job: Job, attempt: int = 0, *, alone: bool = False, since: float = 0
    ) -> Outcome:
        """Each `attempt` is a run of its own. A stored one serves unless it is before `since`."""
        if self._imports and not job.cold:
            outcome = await self._once(job, "warm", attempt, alone, since)
            if outcome.ending != "stale":
                return outcome
        return await self._once(job, "cold", attempt, alone, since)

    async def _once(
        self, job: Job, mode: Mode, attempt: int = 0, alone: bool = False, since: float = 0
    ) -> Outcome:
        outcome = await self._outcome(job, mode, attempt, alone, since)
        tests = digest(job.tree.digest, dict(job.hidden))
        first = self._machine.first_ids.setdefault(tests, FirstIds())
        return outcome.renamed(first.renamed(outcome.tests)).without(job.muted)

    async def _outcome(
        self, job: Job, mode: Mode, attempt: int, alone: bool, since: float
    ) -> Outcome:
        key = digest(self._scope, job.key, mode, attempt, alone)
        while other := self._running.get(key):
            await other.wait()
        outcome = self._unstored.get(key) or self._outcomes.get(key)
        if outcome and outcome.created >= since:
            return outcome
        self._running[key] = asyncio.Event()
        try:
            async with self._machine.slots.take(alone=alone):
                try:
                    outcome = await self._execute(job, mode)
                except WorkerFailed:
                    outcome = await self._execute(job, mode)
            # An untouched run that fails may need something that is installed before the next.
            if job.answer or outcome.ending in ("finished", "stale"):
                self._outcomes.put(key, outcome)
            else:
                self._unstored[key] = outcome
            return outcome
        finally:
            self._running.pop(key).set()

    @asynccontextmanager
    async def worker(self, job: Job, warm: bool) -> AsyncIterator[Worker]:
        machine = self._machine
        async with machine.pool.worker((self, warm), reuse=machine.isolation != "single") as worker:
            if not worker.started:
                await self._start(worker, job, warm)
            yield worker

    async def run_command(self, job: Job, command: str) -> tuple[int, str]:
        to_root = posixpath.relpath("/", f"/{self.spec.workdir}")
        message = self._message(job, "cold") | {
            "command": f"cd {to_root}\n{command}",
            "junit": None,
            "tail": _MAX_COMMAND_OUTPUT,
            "trusted": False,
        }
        async with self._machine.slots.take():
            report = await self._ask(job, False, message)
        output = report.output.replace(f"{report.root}/", "")
        if isinstance(report.ending, int):
            return report.ending, output
        return (124 if report.ending == "time" else 137), output

    async def _ask(self, job: Job, warm: bool, message: dict[str, object]) -> Report:
        try:
            async with self._installs.place_for(job.tree, job.answer) as place:
                shared = place is self._place
                if not shared:
                    message = message | {"before": place.before, "warm": False, "selection": None}
                taken = self.worker(job, warm) if shared else self._worker_in(place, job)
                async with taken as worker:
                    reply = await worker.ask(message, self.spec.timeout + _START_TIMEOUT)
        except AnswerDoesNotInstall as error:
            root = str(self._place.environment.project)
            return Report(ending=1, seconds=0, root=root, output=str(error), events="", junit=[])
        return Report.model_validate(reply)

    @asynccontextmanager
    async def _worker_in(self, place: Workplace, job: Job) -> AsyncIterator[Worker]:
        """A cold worker for one job, whose answer has an install of its own."""
        machine = self._machine
        launch = worker_launch(place, machine.scratch, machine.isolation, job.tree.path)
        async with machine.pool.worker(object(), reuse=False) as worker:
            await worker.start(launch, place.environment.envdir)
            await worker.ask({**launch.config, "imports": None}, _START_TIMEOUT)
            yield worker

    async def _execute(self, job: Job, mode: Mode) -> Outcome:
        """A pause can fail tests that have deadlines of their own, so it earns a second try."""
        report = await self._ask(job, mode == "warm", self._message(job, mode))
        if report.paused:
            report = await self._ask(job, mode == "warm", self._message(job, mode))
        return read_report(report, junit=bool(self.spec.test_command))

    async def _start(self, worker: Worker, job: Job, warm: bool) -> None:
        machine = self._machine
        launch = worker_launch(self._place, machine.scratch, machine.isolation, job.tree.path)
        await worker.start(launch, self._place.environment.envdir)
        surveyed = self._imports if warm else None
        key = digest(self._scope, surveyed and surveyed.model_dump())
        plan = surveyed and (self._plans.get(key) or surveyed)
        for _ in range(_MAX_RESTARTS):
            config = {**launch.config, "imports": plan and plan.model_dump()}
            reply = await worker.ask(config, _START_TIMEOUT)
            if not plan or "refused" not in reply:
                return
            plan = plan.model_copy(update={"refused": (*plan.refused, *reply["refused"])})
            self._plans.put(key, plan)
        raise WorkerFailed("The repo's imports can't be loaded ahead of its tests.")

    def _message(self, job: Job, mode: Mode) -> dict[str, object]:
        spec = self.spec

        def relative(path: str) -> str:
            path = posixpath.relpath(f"/{path}", f"/{spec.workdir}")
            return f"./{path}" if path.startswith(("-", "@")) else path

        paths = [relative(path) for path in job.paths]
        files = [*job.answer.items(), *job.hidden.items()]
        # Deletions go first, as a file may take the place of a folder.
        files.sort(key=lambda file: (file[0] in job.hidden, file[1] is not None))
        return {
            "tree": job.tree.path.name,
            "files": [
                (path, None if data is None else base64.b64encode(data).decode())
                for path, data in files
            ],
            "added": [
                path for path, data in files if data is not None and path not in job.tree.blobs
            ],
            "edited": list(job.answer),
            "only": job.only,
            "trace": job.trace,
            "apart": job.apart,
            "selection": job.selection and job.selection.model_dump(),
            "workdir": spec.workdir,
            "before": self._place.before,
            "services": self._place.services,
            "arguments": [
                *spec.pytest_args,
                *(f"--ignore={relative(p)}" for p in job.ignore),
                *paths,
            ],
            "command": spec.test_command
            and spec.test_command.replace("{tests}", shlex.join(paths)),
            "junit": spec.junit,
            "tail": _MAX_TEST_OUTPUT,
            "timeout": spec.timeout,
            "memory": spec.memory,
            "warm": mode == "warm",
            "survey": mode == "survey",
            "trusted": not job.answer,
            "editable_paths": self._place.environment.installed.editable_paths,
        }
