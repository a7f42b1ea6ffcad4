"""Words a mined task: from its commit, from GitHub with a token, and by a model with a key."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from aspect_ci.answers import Asker, Request
from aspect_ci.authoring.leaks import leaks
from aspect_ci.authoring.mine import rewrite, wording
from aspect_ci.authoring.mine.candidates import Candidate
from aspect_ci.authoring.mine.git_log import GitLog
from aspect_ci.authoring.mine.interface import Interface
from aspect_ci.authoring.mine.the_fix import Internals, without_the_fix
from aspect_ci.common.errors import AspectError
from aspect_ci.common.file_roles import is_code
from aspect_ci.common.text import decode
from aspect_ci.records.answer import Prompt
from aspect_ci.records.base import CellId
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.suite import Task
from aspect_ci.suite import Project
from aspect_ci.suite.source import Source

_REMOTE = re.compile(r"(?:\w+://)?(?:[^/]*@)?([\w.-]+)(?::\d+)?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_LONGEST_NAME = 100
_TEST_CONTEXT = 8  # lines around each change to a test


def _github_name(source: Source, project: Project) -> str:
    """owner/name, if the repo is on the GitHub that the token is for."""
    env: Mapping[str, str] = project.env
    api = urlsplit(env.get("GITHUB_API_URL", "")).hostname or "github.com"
    found = _REMOTE.fullmatch(source.origin)
    if found and found[1].lower() == api.removeprefix("api."):
        return found[2]
    return env.get("GITHUB_REPOSITORY", "") if source.top == project.top else ""


class Unfair(Exception):
    """No request was found from which an engineer could pass the task's tests."""


def _without_hints(task: Task) -> Task:
    """Without its solution's lines, as `validate` would find them, or the files that it edits."""
    assert task.solution is not None
    quoted = leaks(task, task.solution, {}).get("the request", [])
    edited = [path for path in task.solution if path in task.tree.blobs and is_code(path)]
    description, *expectations = (
        wording.without_paths(wording.without(text, quoted), edited)
        for text in (task.description, *task.expectations)
    )
    return replace(task, description=description, expectations=tuple(expectations))


def _request(task: Task) -> str:
    listed = "\n".join(f"- {line}" for line in task.expectations)
    return f"{task.description}\n\nExpectations:\n{listed}" if listed else task.description


@dataclass
class Describer:
    project: Project
    rewriter: tuple[Asker, ModelSpec] | None = None
    notes: dict[str, None] = field(default_factory=dict)
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)
    _out_of_reach: set[str] = field(default_factory=set)

    async def from_notes(
        self,
        task: Task,
        candidate: Candidate,
        source: Source,
        interface: Interface,
        docs: str,
        log: GitLog,
    ) -> Task:
        """In the words of the people who made the change, and of the `docs` that it adds."""
        pull, issues = await self._from_github(source, candidate.commit.id, candidate.messages)
        edit = log.changed_lines(candidate.commit, candidate.source)
        tests = (decode(data or b"") for data in task.hidden.values())
        internals = Internals(
            edited="\n".join([*edit.removed, *edit.added, *task.touches.symbols]),
            public="\n".join([*tests, *interface.expectations]),
        )
        said = ["\n\n".join(pull), "\n\n".join(issues), *candidate.messages]
        said = [without_the_fix(text, internals) for text in said]
        notes = wording.request_from([*said, candidate.changelog, *interface.docs, docs])
        notes = notes or candidate.commit.id
        name = notes.partition("\n")[0][:_LONGEST_NAME]
        task = replace(task, name=name, description=notes, expectations=interface.expectations)
        terse = wording.is_terse(notes, task.expectations)
        return _without_hints(replace(task, tags=("terse",) if terse else ()))

    async def finished(
        self, task: Task, candidate: Candidate, targets: tuple[str, ...], log: GitLog
    ) -> Task:
        """Once it is proven, and its target tests are known. Raises Unfair."""
        if self.rewriter and (rewritten := await self._rewritten(task, candidate, targets, log)):
            return rewritten
        new_lines = log.changed_lines(candidate.commit, tuple(task.hidden)).added
        cases = wording.cases_of(targets, "\n".join(new_lines))
        return _without_hints(replace(task, expectations=(*task.expectations, *cases)))

    async def _rewritten(
        self, task: Task, candidate: Candidate, targets: tuple[str, ...], log: GitLog
    ) -> Task | None:
        hidden = log.diff(candidate.commit, tuple(task.hidden), _TEST_CONTEXT)
        tests = rewrite.tests_section(hidden, targets)
        change = log.diff(candidate.commit, candidate.source)
        reply = await self._ask(
            task, "request", rewrite.rewrite_prompt(_request(task), change, tests)
        )
        if text := wording.request_from([reply]):
            task = _without_hints(replace(task, description=text))
            reply = await self._ask(task, "check", rewrite.check_prompt(_request(task), tests))
            if check := rewrite.read_check(reply):
                if check.unfair:
                    raise Unfair(check.unfair)
                expectations = (*task.expectations, *check.additions)
                return _without_hints(replace(task, expectations=expectations, tags=("rewritten",)))
        self.notes["Tasks that the model failed to word or check have their commits' words."] = None
        return None

    async def _ask(self, task: Task, purpose: str, prompt: str) -> str:
        assert self.rewriter
        asker, model = self.rewriter
        cell = CellId(task.repo, task.id, model.label, purpose, 1)
        answer = await asker.ask(Request(cell, model, Prompt(shared="", rest=prompt)))
        return answer.text.rpartition("</think>")[2] if answer.ending == "complete" else ""

    async def _from_github(
        self, source: Source, commit: str, messages: list[str]
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        env = self.project.env
        async with self._one_at_a_time:
            name = _github_name(source, self.project) if env.get("GITHUB_TOKEN") else ""
            if name and name not in self._out_of_reach:
                from aspect_ci.github import connect
                from aspect_ci.github.pulls import discussion_of

                try:
                    client = connect({**env, "GITHUB_REPOSITORY": name})
                    return await asyncio.to_thread(
                        discussion_of, client, commit, "\n".join(messages)
                    )
                except AspectError as error:
                    self._out_of_reach.add(name)
                    self.notes[f"{error} Descriptions then came from commits alone."] = None
        return (), ()
