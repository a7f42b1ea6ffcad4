"""Joins the miner to the tests: proves each candidate, and writes those that hold."""

import asyncio
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from aspect_ci.answers import Asker, AskSettings, endpoint_for
from aspect_ci.authoring.mine.candidates import Candidate, Dropped, Limits, Sifter
from aspect_ci.authoring.mine.describe import Describer, Unfair
from aspect_ci.authoring.mine.git_log import GitLog
from aspect_ci.authoring.mine.interface import absent_from, interface_of
from aspect_ci.authoring.mine.neighbours import among_neighbours
from aspect_ci.authoring.mine.pool import Pool
from aspect_ci.authoring.mine.task_file import skipped_commits, task_id, task_yaml
from aspect_ci.authoring.validate import prove
from aspect_ci.common.concurrent import task_group
from aspect_ci.common.errors import AspectError, InputError
from aspect_ci.common.file_roles import agent_file
from aspect_ci.common.progress import Progress
from aspect_ci.common.store import write_atomically
from aspect_ci.pipeline.untouched import solution_of
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.suite import Repo, Task
from aspect_ci.suite import Project, RepoTasks, TaskFile, snapshots_for
from aspect_ci.suite.arms import Arms
from aspect_ci.suite.json_schema import editor_line
from aspect_ci.suite.models import choose_models
from aspect_ci.testing import Tester
from aspect_ci.testing.jobs import hidden_modules

POOL = 120  # tasks to work toward
USABLE = 12  # tasks with which a run may pause
_PATIENCE = 25  # tries, for a repo that has no task yet
_MOST_SHOWN = 400_000  # bytes
_MOST_DOCS = 2000  # characters
_COMPOUND = re.compile(r"[a-z0-9][A-Z]|[a-zA-Z0-9]_[a-zA-Z]")  # a plain word proves nothing


@dataclass(frozen=True)
class MineOptions:
    count: int | None  # of tasks from history that the repo is to have
    tries: int | None  # candidates to run tests for
    limits: Limits
    at_once: int
    pause_at: float  # on the monotonic clock
    refresh: bool = False
    rewriter: ModelSpec | None = None
    max_cost: float | None = None


@dataclass(frozen=True)
class NewTask:
    id: str
    targets: int
    flags: dict[str, str]  # tag to explanation


@dataclass
class Mined:
    repo: str
    total: int = 0
    read: int = 0
    tried: int = 0
    ending: Literal["done", "exhausted", "paused", "tries"] = "done"
    kept: list[NewTask] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


class _NotATask(Exception):
    """With the kind of reason, and its detail."""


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
        self._log = GitLog(self._head.repository, source.prefix)
        ages = {commit: age for age, commit in enumerate(self._log.ids(self._head.commit))}
        self._pool = Pool(project, name, ages)
        # A generated KB is built where each task starts, so it can't know the solution.
        arms = tuple(replace(arm, generated=False) for arm in Arms(project, None, None).of(name))
        self._repo = Repo(name, self._loader.tree, arms, (), frozenset(), None, None)
        self._kb_words = {
            path: set(re.findall(r"\w+", text))
            for arm in arms
            for path, text in (*arm.kb.items(), *arm.imported.items())
        }
        self._result = Mined(name)
        self._running: dict[str, Candidate] = {}
        self._terse: dict[str, Candidate] = {}  # set aside, as likely to be unfair

    async def run(self, options: MineOptions, progress: Progress) -> Mined:
        pool, result = self._pool, self._result
        replacing = options.refresh and any(member.mined for member in pool.members)
        count = options.count or (len(pool.members) if replacing else POOL)
        if replacing:
            newer = pool.newer(self._candidates(options))
            await self._mine(iter(newer), options, count, progress, replacing=True)
        if len(pool.members) < count and result.ending in ("done", "exhausted"):
            spread = pool.spread(self._candidates(options), self._running)
            await self._mine(spread, options, count, progress, replacing=False)
        if len(pool.members) < min(count, USABLE) and self._terse:
            spread = pool.spread(iter(list(self._terse.values())), self._running)
            await self._mine(spread, options, min(count, USABLE), progress, replacing=False)
        result.dropped += [Dropped(one.commit, "terse") for one in self._terse.values()]
        result.total = len(pool.members)
        if result.ending in ("done", "exhausted"):
            result.ending = "done" if result.total >= count else "exhausted"
        return result

    def _candidates(self, options: MineOptions) -> Iterator[Candidate]:
        result = self._result
        taken = [*(one.commit for one in self._pool.members), *skipped_commits(self._folder)]
        sifter = Sifter(self._log, self._config.workdir, options.limits, taken)
        seen = {*self._terse, *(one.commit.id for one in result.dropped)}
        for found in sifter.sift(self._head.commit):
            if found.commit.id in seen:
                continue
            result.read = max(result.read, sifter.read)
            if isinstance(found, Candidate):
                yield found
            else:
                result.dropped.append(found)
        result.read = sifter.read

    async def _mine(
        self,
        candidates: Iterator[Candidate],
        options: MineOptions,
        count: int,
        progress: Progress,
        replacing: bool,
    ) -> None:
        members, result = self._pool.members, self._result
        size, tries = max(count, len(members)), options.tries or max(5 * count, _PATIENCE)
        running: set[asyncio.Task[None]] = set()
        result.ending = "done"

        def next_candidate() -> Candidate | None:
            """Never more at once than are lacking: the newest sound ones win, not the fastest."""
            lacking = options.at_once if replacing else count - len(members)
            if len(running) >= min(options.at_once, lacking):
                return None
            found = None
            if result.tried >= (tries if members else min(tries, _PATIENCE)):
                result.ending = "tries"
            elif len(members) >= USABLE and time.monotonic() > options.pause_at:
                result.ending = "paused"
            else:
                found = next(candidates, None)
                result.ending = "done" if found else "exhausted"
            return found

        async with task_group() as group:
            while True:
                progress(f"Proven tasks of {result.repo}", len(members), size)
                while candidate := next_candidate():
                    result.tried += 1
                    self._running[candidate.commit.id] = candidate
                    running.add(group.create_task(self._settle(candidate, size)))
                if not running:
                    break
                _, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)

    async def _settle(self, candidate: Candidate, size: int) -> None:
        """Writes the task, in place of the oldest if the pool has its size, or says why not."""
        commit = candidate.commit.id
        try:
            was_set_aside = self._terse.pop(commit, None)
            task, new_names = await self._worded(candidate, self._task(candidate))
            if "terse" in task.tags and not (was_set_aside or self._describer.rewriter):
                self._terse[commit] = candidate
                self._result.tried -= 1
            else:
                targets = await self._prove(task)
                task = await self._describer.finished(task, candidate, targets, self._log)
                self._keep(candidate, task, len(targets), self._flags(task, new_names))
        except _NotATask as reason:
            self._result.dropped.append(Dropped(candidate.commit, *reason.args))
        except Unfair as reason:
            self._result.dropped.append(Dropped(candidate.commit, "unfair", str(reason)))
        del self._running[commit]
        if len(self._pool.members) > size:
            self._result.removed.append(self._pool.remove_oldest())

    def _task(self, candidate: Candidate) -> Task:
        """Without its request."""
        commit = candidate.commit.id
        written = TaskFile(description=commit, commit=commit)
        try:
            task = self._loader.build(commit, self._folder / commit[:7] / "task.yaml", written, {})
        except InputError as error:
            raise _NotATask("not proven", str(error)) from None
        assert task.solution is not None
        shown = [path for path in task.files if path in candidate.source]
        if sum((task.tree.path / path).stat().st_size for path in shown) > _MOST_SHOWN:
            raise _NotATask("too large", f"over {_MOST_SHOWN // 1000} kB of source to show")
        new = [p for p in candidate.source if p in task.solution and p not in task.tree.blobs]
        files = among_neighbours(task.tree, [*shown, *new], " ".join(candidate.messages))
        return replace(task, files=files)

    async def _prove(self, task: Task) -> tuple[str, ...]:
        """Its target tests."""
        if not task.problem:
            try:
                await self._tester.runner(task)  # first, to be calibrated on all of the tests
            except AspectError as error:
                raise _NotATask("not installed", str(error)) from None
            if problem := await self._quick_problem(task):
                raise _NotATask("not proven", problem[0].upper() + problem[1:])
        proof = await prove(self._tester, self._repo, task, self._project.cache, hunks=False)
        if proof.verdict != "sound":
            raise _NotATask("not proven", proof.findings[0])
        return proof.targets

    async def _quick_problem(self, task: Task) -> str:
        """Most that fail do so in their own test files, which are quick beside the whole suite."""
        if task.runner.test_command or not hidden_modules(task):
            return ""
        try:
            solution = solution_of(task)
        except InputError as error:
            return str(error)
        narrow = replace(task, runner=task.runner.model_copy(update={"tests": ()}))
        return (await self._tester.prepare(narrow, solution)).problem

    def _added(self, candidate: Candidate, paths: Iterable[str]) -> str:
        return "\n".join(self._log.changed_lines(candidate.commit, tuple(paths)).added)

    def _docs(self, candidate: Candidate) -> str:
        """What the commit adds to the docs. Text of the KB would reach every arm."""
        kb = {self._loader.in_tree(self._project.root / path) for path in self._kb_words}
        text = self._added(
            candidate, (p for p in candidate.docs if p not in kb and not agent_file(p))
        )
        if len(text) > _MOST_DOCS:
            text = text[:_MOST_DOCS].rpartition("\n")[0]
        return f"From the new documentation:\n{text}" if len(text.split()) > 3 else ""

    async def _worded(self, candidate: Candidate, task: Task) -> tuple[Task, frozenset[str]]:
        """With its request, and the names that its solution adds."""
        assert task.solution is not None
        source = {path: task.solution[path] for path in candidate.source if path in task.solution}
        found = interface_of(task.tree, source, task.hidden, self._added(candidate, task.hidden))
        docs, origin = self._docs(candidate), self._loader.source
        task = await self._describer.from_notes(task, candidate, origin, found, docs, self._log)
        return task, found.new_names

    def _keep(self, candidate: Candidate, task: Task, targets: int, flags: dict[str, str]) -> None:
        commit = candidate.commit.id
        fields = {
            "name": task.name,
            "commit": commit,
            "description": task.description,
            **({"expectations": list(task.expectations)} if task.expectations else {}),
            "files": list(task.files),
            "touches": task.touches.model_dump(mode="json"),
            "tags": list(dict.fromkeys(["mined", *task.tags, *flags])),
        }
        name = task_id(task.name, commit)
        file = self._folder / (commit if (self._folder / name).exists() else name) / "task.yaml"
        write_atomically(file, task_yaml(fields, editor_line("task")))
        self._pool.add(file, commit, task.touches.paths)
        self._result.kept.append(NewTask(file.parent.name, targets, flags))

    def _flags(self, task: Task, new_names: frozenset[str]) -> dict[str, str]:
        flags = {}
        if "terse" in task.tags:
            flags["terse"] = "Its description is terse."
        names = set(filter(_COMPOUND.search, new_names))
        for path, words in self._kb_words.items():
            if added := absent_from(task.tree, names & words):
                flags["in-kb"] = f"{path} names {added[0]}, which its solution adds."
        return flags


async def mine_repos(
    project: Project,
    names: list[str],
    scratch: Path,
    tester: Tester,
    options: MineOptions,
    progress: Progress,
) -> tuple[list[Mined], list[str]]:
    """What each repo gave, and notes."""
    cap = project.config.max_cost if options.max_cost is None else options.max_cost
    settings, model = AskSettings(project.cache, project.env, cap), options.rewriter
    async with tester, Asker(settings) as asker:
        describer = Describer(project, (asker, model) if model else None)
        miners = [Miner(project, name, scratch, tester, describer) for name in names]
        results = [await miner.run(options, progress) for miner in miners]
    spent = [f"Rewriting cost ${asker.spent:.2f}."] if asker.spent else []
    return results, [*describer.notes, *asker.notes, *spent]


def choose_rewriter(project: Project, named: str | None, wanted: bool | None) -> ModelSpec | None:
    """By default the config's first model, if its key is here."""
    models = choose_models(project.config.models, (named,) if named else (), None)
    if wanted is False or not (models or wanted):
        return None
    if not models:
        raise InputError("--rewrite needs a model. Pass --model, or add one to the config.")
    # An agent's entry lends only its model.
    plain = {"provider", "model", "base_url", "api_key_env", "max_tokens", "effort", "price", "api"}
    model = ModelSpec.model_validate(models[0].model_dump(include=plain, exclude_unset=True))
    endpoint = endpoint_for(model, project.env)
    if wanted or named:
        endpoint.require_key(model)
    return None if endpoint.unset else model
