"""Runs the real command line on a suite, against the fake model server, and times it."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from support.fake_models import FakeModels

from aspect_ci.common.git import git
from aspect_ci.common.store import cache_dir
from aspect_ci.records.run import Run, load_run
from aspect_ci.records.suite import Task
from aspect_ci.suite import Selection, load_suite, open_project
from aspect_ci.testing import Tester, probe
from benchmarks.speed import ROOT
from benchmarks.speed.edits import write_edits
from benchmarks.speed.model import Mix, Model, script_for

_OUTSIDE = re.compile(r"(ANTHROPIC|OPENAI|GITHUB|GH|ASPECT_CI|CLAUDE)_.*|PYTHONDONTWRITEBYTECODE")


@dataclass(frozen=True)
class Timed:
    seconds: float
    run: Run
    calls: int  # to the model
    peak: float  # megabytes, of the coordinator


def timed(command: Sequence[object], cwd: Path, env: Mapping[str, str]) -> float:
    """Wall seconds. A command that fails ends the benchmark."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise SystemExit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return seconds


def forget_answers(cache: Path) -> None:
    shutil.rmtree(cache / "answers", ignore_errors=True)


class Bench:
    """Environments come from the usual cache. Everything else is kept in `scratch`."""

    def __init__(
        self, suite: Path, scratch: Path, server: FakeModels, per_repo: int | None
    ) -> None:
        self.suite, self.scratch, self.server = suite, scratch, server
        self.envs = cache_dir() / "envs"
        self.envs.mkdir(parents=True, exist_ok=True)
        project = open_project(suite)
        self.model = project.config.models[0].model
        repos = load_suite(project, Selection(), self.folder()).repos
        self.tasks = [task for repo in repos for task in repo.tasks[:per_repo]]
        self.one_per_repo = [repo.tasks[0] for repo in repos]
        self.scripts = [script_for(task) for task in self.tasks]
        self.write = write_edits
        self.env = {k: v for k, v in os.environ.items() if not _OUTSIDE.fullmatch(k)} | server.env

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def cache(self) -> Path:
        """One that holds only the installed environments."""
        folder = self.folder()
        (folder / "envs").symlink_to(self.envs)
        return folder

    def python(self, repo: str) -> Path:
        """The interpreter of the environment that aspect-ci uses for the repo."""
        return self._pythons[repo]

    @cached_property
    def _pythons(self) -> dict[str, Path]:
        async def find() -> dict[str, Path]:
            scratch = self.folder()
            async with Tester(self.cache(), scratch, probe(scratch), warm=False) as tester:
                runners = {task.repo: await tester.runner(task) for task in self.one_per_repo}
            return {repo: runner.place.environment.python for repo, runner in runners.items()}

        return asyncio.run(find())

    def answer_with(self, mix: Mix, salt: str, **how: str) -> None:
        self.server.reply = Model(self.scripts, self.write, mix, salt, **how)

    def command(self, cache: Path, *args: object) -> tuple[float, float]:
        """Its seconds and its peak megabytes."""
        peak = self.scratch / "peak"
        start = (sys.executable, "-P", Path(__file__).with_name("coordinator.py"), peak)
        seconds = timed([*start, *args], self.suite, self.env | {"ASPECT_CI_CACHE": str(cache)})
        return seconds, int(peak.read_text()) / 1024

    def run(
        self, cache: Path, *args: object, samples: int = 1, tasks: Sequence[Task] = ()
    ) -> Timed:
        out, asked = self.folder(), len(self.server.requests)
        labels = [task.label for task in tasks or self.tasks]
        options = ["--out", out, "--samples", samples, "--max-cost", 1000, "--fail-on", "never"]
        seconds, peak = self.command(cache, "run", *options, *args, "--tasks", *labels)
        run = load_run(out)
        tested = {"resolved", "unresolved", "catastrophic"}
        if odd := [(c.task, c.status, c.reason) for c in run.cells if c.status not in tested]:
            raise SystemExit(f"Some cells were not tested, so the time means nothing: {odd}")
        if run.outcome == "ran" and len(run.tasks) != len(labels):
            raise SystemExit(f"Some tasks were left out, so the time means nothing: {run.notes}")
        return Timed(seconds, run, len(self.server.requests) - asked, peak)

    def ask_anew(
        self, cache: Path, mix: Mix, salt: str, samples: int = 1, tasks: Sequence[Task] = ()
    ) -> Timed:
        """A run with a new edit in every cell, whatever else the cache holds."""
        forget_answers(cache)
        self.answer_with(mix, salt)
        result = self.run(cache, samples=samples, tasks=tasks)
        cells = result.run.cells
        if not result.calls == len(cells) == len({cell.diff for cell in cells}):
            raise SystemExit("Some cells shared an answer, so the time means nothing.")
        return result

    def install(self) -> None:
        """Builds the environments, so that no timed run does."""
        self.ask_anew(self.cache(), "inert", "install", tasks=self.one_per_repo)

    def prompts(self) -> dict[tuple[str, str], str]:
        """By the task's label and the arm."""
        out = self.folder()
        self.command(self.cache(), "prompts", "--out", out)
        return {
            (task.label, file.stem): file.read_text()
            for task in self.tasks
            for file in sorted((out / task.label).iterdir())
        }


def commit(folder: Path) -> None:
    env = {"GIT_CONFIG_GLOBAL": os.devnull}
    author = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@localhost")
    for command in (("init", "-q"), ("add", "-A"), (*author, "commit", "-qm", "Change")):
        git(folder, *command, env=env)


@contextmanager
def bundled_bench(per_repo: int | None = None) -> Iterator[Bench]:
    """On a copy of the bundled suites, in a git repository of its own."""
    with tempfile.TemporaryDirectory() as scratch, FakeModels() as server:
        suite = Path(scratch, "suite")
        for name in ("examples", "tasks", "kb"):
            shutil.copytree(ROOT / name, suite / name)
        for name in ("aspect-ci.yaml", ".gitignore"):
            shutil.copy(ROOT / name, suite)
        with (suite / "aspect-ci.yaml").open("a") as config:
            config.write("reader: false\n")  # every task runs, and the model only answers
        commit(suite)
        bench = Bench(suite, Path(scratch), server, per_repo)
        bench.install()
        yield bench
