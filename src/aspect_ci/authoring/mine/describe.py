"""Words a mined task: from its commit, from GitHub if there is a token, and by a model if asked."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from aspect_ci.answers import Asker, Request
from aspect_ci.authoring import mine
from aspect_ci.authoring.leaks import leaks
from aspect_ci.common.errors import AspectError
from aspect_ci.records.answer import Prompt
from aspect_ci.records.base import CellId
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.suite import Task
from aspect_ci.suite import Project
from aspect_ci.suite.source import Source

_REMOTE = re.compile(r"(?:\w+://)?(?:[^/]*@)?([\w.-]+)(?::\d+)?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_LONGEST_NAME = 100


def _github_name(source: Source, project: Project) -> str:
    """owner/name, if the repo is on the GitHub that the token is for."""
    env: Mapping[str, str] = project.env
    api = urlsplit(env.get("GITHUB_API_URL", "")).hostname or "github.com"
    found = _REMOTE.fullmatch(source.origin)
    if found and found[1].lower() == api.removeprefix("api."):
        return found[2]
    return env.get("GITHUB_REPOSITORY", "") if source.top == project.top else ""


def _fair(task: Task) -> Task:
    """Without the lines of its solution that `validate` would find in it."""
    assert task.solution is not None
    quoted = leaks(task, task.solution, {}).get("the request", [])
    return replace(
        task,
        description=mine.without(task.description, quoted),
        expectations=tuple(mine.without(line, quoted) for line in task.expectations),
    )


@dataclass
class Describer:
    project: Project
    rewriter: tuple[Asker, ModelSpec] | None = None
    notes: dict[str, None] = field(default_factory=dict)
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)
    _out_of_reach: set[str] = field(default_factory=set)

    async def worded(
        self, task: Task, candidate: mine.Candidate, history: mine.History, source: Source
    ) -> Task:
        commit = candidate.commit
        messages = [commit.message, *(c.message for c in candidate.merged if len(c.parents) == 1)]
        pull, issues = await self._from_github(source, commit.id, messages)
        notes = mine.request_from([*pull, *issues, *messages, candidate.changelog]) or commit.id
        name = notes.partition("\n")[0][:_LONGEST_NAME]
        task = _fair(replace(task, name=name, description=notes))
        if self.rewriter:
            asker, model = self.rewriter
            diffs = history.diff(commit, candidate.source), history.diff(commit, candidate.tests)
            prompt = Prompt(shared="", rest=mine.rewrite_prompt(notes, *diffs))
            cell = CellId(task.repo, commit.id, model.label, "request", 1)
            answer = await asker.ask(Request(cell, model, prompt))
            if answer.ending == "complete" and (text := mine.request_from([answer.text])):
                return _fair(replace(task, description=text))
            self.notes[f"{model.label} gave no request for {commit.id[:8]}."] = None
        return task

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
