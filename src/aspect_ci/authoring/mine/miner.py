"""Joins the miner to the tests: proves each candidate, and writes those that hold."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from aspect_ci.answers import Asker, AskSettings, endpoint_for
from aspect_ci.authoring import mine
from aspect_ci.authoring.mine.describe import Describer
from aspect_ci.authoring.validate import prove
from aspect_ci.common.concurrent import task_group
from aspect_ci.common.errors import InputError
from aspect_ci.common.progress import Progress
from aspect_ci.common.store import write_atomically
from aspect_ci.pipeline.baselines import solution_of
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.suite import Repo, Task
from aspect_ci.suite import Project, RepoTasks, TaskFile, read_task, snapshots_for
from aspect_ci.suite.arms import Arms
from aspect_ci.suite.json_schema import editor_line
from aspect_ci.suite.tasks import task_files
from aspect_ci.testing import Tester
from aspect_ci.testing.jobs import hidden_modules

_PATIENCE = 25  # tries, for a repo that has no task yet
_MOST_SHOWN = 400_000  # bytes
_COMPOUND = re.compile(r"[a-z0-9][A-Z]|[a-zA-Z0-9]_[a-zA-Z]")  # a plain word proves nothing


@dataclass(frozen=True)
class MineOptions:
    count: int  # of tasks from history that the repo is to have
    tries: int  # candidates to run tests for
    limits: mine.Limits
    at_once: int
    rewriter: ModelSpec | None = None


@dataclass(frozen=True)
class Kept:
    id: str
    targets: int
    flags: dict[str, str]  # tag to explanation


@dataclass
class Mined:
    repo: str
    had: int
    read: int = 0
    tried: int = 0
    exhausted: bool = False  # history has no more candidates
    kept: list[Kept] = field(default_factory=list)
    dropped: list[mine.Dropped] = field(default_factory=list)

    @property
    def total(self) -> int:
        return self.had + len(self.kept)


class Miner:
    """For one repo. A task is on disk as soon as it is proven, so a later run goes on from it."""

    def __init__(
        self, project: Project, name: str, scratch: Path, tester: Tester, describer: Describer
    ) -> None:
        self._project, self._tester, self._describer = project, tester, describer
        self._loader = RepoTasks(project, name, snapshots_for(project, scratch))
        self._folder = project.tasks_of(name)
        self._config = project.config.repos[name]
        source = self._loader.source
        self._head = source.locate(self._config.ref or "HEAD", history=True)
        self._history = mine.History(self._head.repository, source.prefix)
        # A generated KB is built where each task starts, so it can't know the solution.
        arms = tuple(replace(arm, generated=False) for arm in Arms(project, None, None).of(name))
        self._repo = Repo(name, self._loader.tree, arms, (), frozenset(), None, None)
        self._kb_words = {
            path: set(re.findall(r"\w+", text)) for arm in arms for path, text in arm.kb.items()
        }

    async def run(self, options: MineOptions, progress: Progress) -> Mined:
        files = task_files(self._project, self._repo.name).values()
        commits = [c.lower() for file in files if (c := read_task(self._project, file).commit)]
        taken = [*commits, *mine.skipped_commits(self._folder)]
        sifter = mine.Sifter(self._history, self._config.workdir, options.limits, taken)
        found = sifter.sift(self._head.commit)
        result = Mined(self._repo.name, len(commits))
        running: set[asyncio.Task[None]] = set()

        def has_room() -> bool:
            """Never more at once than are lacking: the newest sound ones win, not the fastest."""
            tries = options.tries if result.total else min(options.tries, _PATIENCE)
            lacking = options.count - result.total
            return result.tried < tries and len(running) < min(options.at_once, lacking)

        async with task_group() as group:
            while True:
                progress(f"Proven tasks of {result.repo}", result.total, options.count)
                while has_room() and (candidate := _next_candidate(found, result)):
                    running.add(group.create_task(self._settle(candidate, result)))
                if not running:
                    break
                _, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        result.read = sifter.read
        return result

    async def _settle(self, candidate: mine.Candidate, result: Mined) -> None:
        commit = candidate.commit
        try:
            task = self._task(candidate)
        except InputError as error:
            result.dropped.append(mine.Dropped(commit, "not proven", str(error)))
            return
        outcome = await self._prove(task)
        if isinstance(outcome, str):
            result.dropped.append(mine.Dropped(commit, "not proven", outcome))
        else:
            result.kept.append(await self._keep(candidate, task, outcome))

    def _task(self, candidate: mine.Candidate) -> Task:
        """Without its request, which is worded only once the task is proven."""
        commit = candidate.commit.id
        written = TaskFile(description=commit, commit=commit)
        task = self._loader.build(commit, self._folder / commit[:7] / "task.yaml", written, {})
        files = tuple(path for path in task.files if path in candidate.source)
        if sum((task.tree.path / path).stat().st_size for path in files) > _MOST_SHOWN:
            raise InputError(f"Its source files hold more than {_MOST_SHOWN // 1000} kB to show.")
        return replace(task, files=files or task.files)

    async def _prove(self, task: Task) -> int | str:
        """The number of its target tests, or why it is dropped."""
        if not task.problem and (problem := await self._quick_problem(task)):
            return problem[0].upper() + problem[1:]
        proof = await prove(self._tester, self._repo, task, self._project.cache, hunks=False)
        return len(proof.targets) if proof.verdict == "sound" else proof.findings[0]

    async def _quick_problem(self, task: Task) -> str:
        """Most that fail do so in their own test files, which are quick beside the whole suite."""
        if task.runner.test_command or not hidden_modules(task):
            return ""
        try:
            solution = solution_of(task)
            await self._tester.runner(task)  # to be calibrated on all of the tests
        except InputError as error:
            return str(error)
        narrow = replace(task, runner=task.runner.model_copy(update={"tests": ()}))
        return (await self._tester.baseline(narrow, solution)).problem

    async def _keep(self, candidate: mine.Candidate, task: Task, targets: int) -> Kept:
        assert task.solution is not None
        commit = candidate.commit
        source = {path: task.solution[path] for path in candidate.source if path in task.solution}
        new_tests = "\n".join(self._history.edit(commit, candidate.tests).added)
        interface = mine.interface_of(task.tree, source, task.hidden, new_tests)
        task = await self._describer.worded(
            replace(task, expectations=interface.expectations),
            candidate,
            self._history,
            self._loader.source,
        )
        flags = self._flags(task, interface)
        fields = {
            "name": task.name,
            "commit": commit.id,
            "description": task.description,
            **({"expectations": list(task.expectations)} if task.expectations else {}),
            "files": list(task.files),
            "tags": ["mined", *flags],
        }
        task_id = mine.task_id(task.name, commit.id)
        if (self._folder / task_id).exists():
            task_id = commit.id
        text = mine.task_yaml(fields, editor_line("task"))
        write_atomically(self._folder / task_id / "task.yaml", text)
        return Kept(task_id, targets, flags)

    def _flags(self, task: Task, interface: mine.Interface) -> dict[str, str]:
        flags = {}
        if mine.is_terse(task.description):
            flags["terse"] = "Its description is terse."
        names = set(filter(_COMPOUND.search, interface.new_names))
        for path, words in self._kb_words.items():
            if added := [name for name in sorted(names & words) if not _occurs(name, task)]:
                flags["in-kb"] = f"{path} names {added[0]}, which its solution adds."
        return flags


def _occurs(name: str, task: Task) -> bool:
    """Where the task starts; a KB may then be speaking of that one."""
    suffixes = tuple({Path(path).suffix for path in task.files})
    files = (task.tree.path / path for path in task.tree.blobs if path.endswith(suffixes))
    word = re.compile(rb"\b%s\b" % re.escape(name.encode()))
    return any(word.search(file.read_bytes()) for file in files if not file.is_symlink())


def _next_candidate(
    found: Iterator[mine.Candidate | mine.Dropped], result: Mined
) -> mine.Candidate | None:
    for item in found:
        if isinstance(item, mine.Candidate):
            result.tried += 1
            return item
        result.dropped.append(item)
    result.exhausted = True
    return None


async def mine_repos(
    project: Project,
    names: list[str],
    scratch: Path,
    tester: Tester,
    options: MineOptions,
    progress: Progress,
) -> tuple[list[Mined], list[str]]:
    """What each repo gave, and notes."""
    settings = AskSettings(project.cache, project.env, project.config.max_cost)
    model = options.rewriter
    if model:
        endpoint_for(model, project.env).require_key(model)
    async with tester, Asker(settings) as asker:
        describer = Describer(project, (asker, model) if model else None)
        miners = [Miner(project, name, scratch, tester, describer) for name in names]
        results = [await miner.run(options, progress) for miner in miners]
    spent = [f"Rewriting cost ${asker.spent:.2f}."] if asker.spent else []
    return results, [*describer.notes, *asker.notes, *spent]
