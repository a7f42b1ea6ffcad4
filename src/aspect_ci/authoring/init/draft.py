"""Drafts a repository's config, and tries its tests with it."""

import math
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from aspect_ci.authoring import init as onboard
from aspect_ci.common.errors import InputError
from aspect_ci.common.file_roles import kb_patterns
from aspect_ci.common.git import git
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.common.store import cache_dir
from aspect_ci.pipeline.baselines import tester_for
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.suite import Config, Project, RepoTasks, TaskFile, snapshots_for
from aspect_ci.suite.json_schema import editor_line
from aspect_ci.suite.models import choose_models
from aspect_ci.suite.project import CONFIG_NAMES, read_env
from aspect_ci.suite.schema import GENERATED
from aspect_ci.suite.yaml_file import parse_model
from aspect_ci.testing import WorkerFailed, diagnose
from aspect_ci.testing.outcome import Outcome

_OWN_TASKS = "aspect-ci-tasks"


@dataclass(frozen=True)
class Checked:
    """How a repo's own tests went, untouched."""

    repo: str
    outcome: Outcome | None = None
    problem: str = ""
    notes: tuple[str, ...] = ()

    @property
    def causes(self) -> list[str]:
        found = self.outcome
        if found is None:
            return []
        failed = [t for t, state in found.tests.items() if state in ("failed", "error")]
        return [found.reason, *found.uncollected.values(), *map(found.why_not, failed)]

    @property
    def counts(self) -> Counter[str]:
        return Counter(self.outcome.tests.values() if self.outcome else ())


async def check(project: Project, repo: str, options: RunOptions) -> Checked:
    try:
        with scratch_folder(project.cache) as scratch:
            loader = RepoTasks(project, repo, snapshots_for(project, scratch))
            task = loader.build("init", project.file, TaskFile(description="Run the tests."), {})
            if task.problem:
                return Checked(repo, problem=task.problem)
            async with tester_for(project, scratch, options) as tester:
                own = await tester.own_suite(task)
    except (InputError, WorkerFailed) as error:
        return Checked(repo, problem=str(error))
    if own is None:
        return Checked(repo)
    outcome = own.untouched
    problem = diagnose.own_suite_problem(task, outcome)
    notes = () if problem else tuple(diagnose.blind_spots(task, [outcome]))
    return Checked(repo, outcome, problem, notes)


async def draft(top: Path, given: Mapping[str, object], options: RunOptions) -> tuple[str, Checked]:
    """The config's text. `given` are settings that take the place of detection."""
    env = read_env(top)
    tracked = os.fsdecode(git(top, "ls-files", "-z")).split("\0")[:-1]
    untracked = os.fsdecode(git(top, "ls-files", "-zo", "--exclude-standard")).split("\0")[:-1]
    present = [path for path in (*tracked, *untracked) if (top / path).is_file()]
    name = re.sub(r"[^\w.-]+", "-", top.name).strip("-.") or "repo"
    only_openai = "OPENAI_API_KEY" in env and "ANTHROPIC_API_KEY" not in env
    [model] = choose_models((), (), "openai" if only_openai else "anthropic")
    settings = {
        "source": ".",
        "kb": kb_patterns(present) or [GENERATED],
        **(given or onboard.runner_settings(top, tracked)),
    }
    # A folder of tasks is kept from tests and prompts, so it must not be one of the repo's own.
    taken = any(path.lower().startswith("tasks/") and not _is_task(path) for path in tracked)
    header = editor_line("config") + (f"tasks: {_OWN_TASKS}\n" if taken else "")

    def text() -> str:
        return onboard.config_text(header, model.label, name, settings)

    async def tried() -> Checked:
        config = parse_model(text().encode(), CONFIG_NAMES[0], Config)
        project = Project(top / CONFIG_NAMES[0], config, top, True, cache_dir(), env)
        return await check(project, name, options)

    checked = await tried()
    services: set[str] = set()
    while more := set(onboard.services_lacking(top, checked.causes)) - services:
        services |= more
        settings["services"] = sorted(services)
        if "postgres" in services:
            settings["env"] = {"DATABASE_URL": "${POSTGRES_URL}"}
        checked = await tried()
    if checked.outcome and not checked.problem:  # room for a slow runner, but not for a loop
        settings["timeout"] = 60 * max(2, math.ceil(checked.outcome.seconds / 6))
    return text(), checked


def _is_task(path: str) -> bool:
    return bool(re.fullmatch(r"[^/]+/[^/]+/[^/]+/(task\.ya?ml|solution\.patch|hidden/.*)", path))
