"""Drafts a repository's config, and mends it for as long as that gets more of its tests to pass."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from aspect_ci.authoring.init import detect
from aspect_ci.authoring.init.check import Check, Say, check
from aspect_ci.authoring.init.files import ConfigFile, settings_text
from aspect_ci.authoring.init.remedies import Settings, remedies
from aspect_ci.common.file_roles import kb_patterns
from aspect_ci.common.git import git
from aspect_ci.common.store import cache_dir
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.untouched import tester_for
from aspect_ci.records.suite import RunnerSpec, Task
from aspect_ci.sandbox.recipe.folder import Folder
from aspect_ci.suite import Config, Project, RepoTasks, TaskFile, snapshots_for
from aspect_ci.suite.json_schema import editor_line
from aspect_ci.suite.models import choose_models
from aspect_ci.suite.project import CONFIG_NAMES, read_env
from aspect_ci.suite.schema import GENERATED
from aspect_ci.suite.yaml_file import parse_model

_OWN_TASKS = "aspect-ci-tasks"
_MOST_TRIES = 6


@dataclass(frozen=True)
class Tuned:
    first: Check
    best: Check
    changes: Settings = field(default_factory=dict)  # that lead from the one to the other


@dataclass(frozen=True)
class Trials:
    """Runs a project's own tests under various settings."""

    scratch: Path
    options: RunOptions
    say: Say

    def task(self, project: Project, repo: str) -> Task:
        """One that asks for nothing, to carry the repo's tree and settings."""
        folder = self.scratch / f"loaded-{len(os.listdir(self.scratch))}"
        folder.mkdir()
        loader = RepoTasks(project, repo, snapshots_for(project, folder))
        return loader.build("init", project.file, TaskFile(description="Run the tests."), {})

    async def _check(self, project: Project, task: Task, changes: Settings) -> Check:
        given = {**task.runner.model_dump(exclude_defaults=True), **changes}
        runner = RunnerSpec.model_validate({k: v for k, v in given.items() if v is not None})
        async with tester_for(project, self.scratch, self.options) as tester:
            return await check(tester, replace(task, runner=runner), self.say)

    async def tune(self, project: Project, repo: str) -> Tuned:
        task = self.task(project, repo)
        first = await self._check(project, task, {})
        tuned, latest, changes = Tuned(first, first), first, Settings()
        tried: list[Settings] = []
        while len(tried) < _MOST_TRIES:
            now = latest.task.runner.model_dump(mode="json")
            untried = (one for one in remedies(latest, project.root) if one not in tried)
            remedy = next((one for one in untried if now | one != now), None)
            if remedy is None:
                break
            tried.append(remedy)
            self.say(f"{latest.summary() if latest.outcome else latest.problem.splitlines()[0]}")
            self.say(f"Trying again with {' '.join(settings_text(remedy, why=False).split())}")
            result = await self._check(project, task, changes | remedy)
            if result.rank > tuned.best.rank:
                tuned = Tuned(first, result, changes | remedy)
            # One cause can hide the next, so a remedy that only changes the cause is built upon.
            further = result.rank[:3] >= latest.rank[:3] and result.causes != latest.causes
            if further and (result.rank > latest.rank or "test_command" not in remedy):
                latest, changes = result, changes | remedy
        return tuned


def _is_task(path: str) -> bool:
    return bool(re.fullmatch(r"[^/]+/[^/]+/[^/]+/(task\.ya?ml|solution\.patch|hidden/.*)", path))


def _listed(top: Path, *options: str) -> list[str]:
    return os.fsdecode(git(top, "ls-files", "-z", *options)).split("\0")[:-1]


async def draft(top: Path, given: Mapping[str, object], trials: Trials) -> tuple[Project, Check]:
    """Writes the config before any test runs. `given` are settings that replace detection."""
    env, tracked = read_env(top), _listed(top)
    untracked = _listed(top, "--others", "--exclude-standard")
    present = [path for path in (*tracked, *untracked) if (top / path).is_file()]
    name = re.sub(r"[^\w.-]+", "-", top.name).strip("-.") or "repo"
    only_openai = "OPENAI_API_KEY" in env and "ANTHROPIC_API_KEY" not in env
    [model] = choose_models((), (), "openai" if only_openai else "anthropic")
    # A folder of tasks is kept from tests and prompts, so it must not be one of the repo's own.
    taken = any(path.lower().startswith("tasks/") and not _is_task(path) for path in tracked)
    header = editor_line("config") + (f"tasks: {_OWN_TASKS}\n" if taken else "")
    file = ConfigFile(top / CONFIG_NAMES[0], header, model.label, name)
    settings: Settings = {"source": ".", "kb": kb_patterns(present) or [GENERATED]}

    def project() -> Project:
        config = parse_model(file.text(settings).encode(), CONFIG_NAMES[0], Config)
        return Project(file.path, config, top, True, cache_dir(), env)

    tree = trials.task(project(), name).tree
    settings |= given or detect.runner_settings(name, tree)
    runner = project().config.repos[name]
    settings |= detect.runtime_settings(Folder(name, tree, runner.workdir), runner.test_command)
    file.write(settings)
    print(f"Wrote {os.path.relpath(file.path)}", flush=True)

    tuned = await trials.tune(project(), name)
    settings |= tuned.changes
    if tuned.best.outcome and tuned.best.is_ready:  # room for a slow runner, but not for a loop
        settings["timeout"] = 60 * max(2, math.ceil(tuned.best.outcome.seconds / 6))
    if not file.write(settings):
        trials.say(f"{file.path.name} was edited meanwhile, and is left as it is.")
    return project(), tuned.best
