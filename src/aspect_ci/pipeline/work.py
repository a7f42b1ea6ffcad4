"""Everything about a run that is known before a model is asked or a test is run."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from aspect_ci.answers import AskSettings, Request
from aspect_ci.common.errors import InputError
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.pipeline.arm_text import prompt_kb, with_generated
from aspect_ci.pipeline.briefs import Briefs
from aspect_ci.plan import cells_of
from aspect_ci.prompts import Renderer, layout
from aspect_ci.records.answer import Prompt
from aspect_ci.records.base import CellId
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.suite import Repo, Suite, Task
from aspect_ci.suite import Project, Selection, load_suite, open_project

Prompts = Mapping[tuple[str, str], Mapping[str, Prompt]]  # by repo and task, then by arm


@dataclass(frozen=True)
class Work:
    project: Project
    suite: Suite
    prompts: Prompts

    @cached_property
    def tasks(self) -> dict[tuple[str, str], Task]:
        return {(task.repo, task.id): task for repo in self.suite.repos for task in repo.tasks}

    @cached_property
    def briefs(self) -> Briefs:
        return Briefs(self.project, self.suite)

    @cached_property
    def requests(self) -> list[Request]:
        """One for each cell, in the order of the run record."""
        models = {model.label: model for model in self.suite.models}
        return [self._request(cell, models[cell.model]) for cell in cells_of(self.suite)]

    def _request(self, cell: CellId, model: ModelSpec) -> Request:
        if not model.agent:
            return Request(cell, model, self.prompt(cell))
        brief = self.briefs[cell]
        return Request(cell, model, brief.prompt, brief=brief.digest)

    def prompt(self, cell: CellId) -> Prompt:
        return self.prompts[cell.repo, cell.task][cell.arm]

    def ask_settings(
        self, max_cost: float | None = None, *, fresh: bool = False, batch: bool = False
    ) -> AskSettings:
        config = self.project.config
        cap = config.max_cost if max_cost is None else max_cost
        settings = AskSettings(self.project.cache, self.project.env, cap, fresh=fresh, batch=batch)
        if config.max_tokens:
            settings = replace(settings, max_tokens=config.max_tokens)
        if config.answer_hours:
            settings = replace(settings, max_age=timedelta(hours=config.answer_hours))
        return settings


def render_prompts(repo: Repo, tasks: Iterable[Task], cache: Path) -> Prompts:
    renderers: dict[str, dict[str, Renderer]] = {}
    prompts = {}
    for task in tasks:
        tree = task.tree
        if tree.digest not in renderers:
            lines = layout(tree.blobs.keys() - repo.hidden_from_layout)
            renderers[tree.digest] = {
                arm.name: Renderer(
                    arm.template, repo.name, lines, prompt_kb(repo, arm, tree, cache)
                )
                for arm in repo.arms
            }
        files = {path: (tree.path / path).read_text("utf-8-sig", "replace") for path in task.files}
        prompts[repo.name, task.id] = {
            arm: renderer.prompt(task, files) for arm, renderer in renderers[tree.digest].items()
        }
    return prompts


def prepare(project: Project, suite: Suite) -> Work:
    """Checks the whole suite, and renders its prompts."""
    problems = {task.problem: None for repo in suite.repos for task in repo.tasks if task.problem}
    if problems:
        raise InputError("\n".join(list(problems)[:10]))
    cells_of(suite)  # refuses too large a run before the work of rendering it
    if any(model.agent for model in suite.models):
        suite = replace(suite, repos=tuple(with_generated(r, project.cache) for r in suite.repos))
    prompts: dict[tuple[str, str], Mapping[str, Prompt]] = {}
    for repo in suite.repos:
        prompts |= render_prompts(repo, repo.tasks, project.cache)
    return Work(project, suite, prompts)


@contextmanager
def open_work(config: Path | None, selection: Selection) -> Iterator[Work]:
    project = open_project(config)
    with scratch_folder(project.cache) as scratch:
        yield prepare(project, load_suite(project, selection, scratch))


def _idle_arms(work: Work, repo: Repo) -> list[str]:
    """Among three or more arms, those that equal the first. The second one gives the verdict."""
    given: dict[str, list[tuple[Prompt, str]]] = {arm.name: [] for arm in repo.arms}
    for request in work.requests:
        if request.cell.repo == repo.name:
            given[request.cell.arm].append((request.prompt, request.brief))
    first, second, *further = given
    if given[second] == given[first] and not work.suite.base:
        raise InputError(
            f"{work.suite.name}: repos.{repo.name}.kb: {first} and {second} have the same prompts, "
            "so there is nothing to compare. Name KB files that hold text, or choose with --arms."
        )
    return [
        f"{name} has the same prompts as {first} in {repo.name}, so they share answers."
        for name in (second, *further)
        if given[name] == given[first]
    ]


def with_real_differences(work: Work) -> Work:
    """Never pays to compare a prompt with itself. A pull request may rightly leave prompts be."""
    suite = work.suite
    if not suite.models:
        raise InputError(
            f"{suite.name}: models: is empty. Add one, such as `anthropic:claude-sonnet-5-6`, "
            "or pass --model or --answers."
        )
    given: dict[tuple[str, str, str], set[tuple[Prompt, str]]] = {}
    for request in work.requests:
        given.setdefault(request.cell[:3], set()).add((request.prompt, request.brief))
    reached = {(repo, model) for (repo, _, model), inputs in given.items() if len(inputs) > 1}
    compared = [repo for repo in suite.repos if len(repo.arms) > 1]
    alike = [r for r in compared if not any((r.name, m.label) in reached for m in suite.models)]
    if alike and not suite.base:
        raise InputError(
            f"{suite.name}: repos.{alike[0].name}.kb: every arm has the same prompts, so there is "
            "nothing to compare. Name KB files that hold text, and show {{ kb }} in the template."
        )
    names = [repo.name for repo in alike]
    notes = [f"Not run, as the change does not reach its prompts: {name}." for name in names]
    notes += [
        f"{model.label} is given the same in every arm of {repo.name}, so its arms share answers."
        for repo in compared
        for model in suite.models
        if repo.name not in names and (repo.name, model.label) not in reached
    ]
    notes += [note for r in compared if r.name not in names for note in _idle_arms(work, r)]
    notes += work.briefs.notes
    repos = tuple(repo for repo in suite.repos if repo.name not in names)
    return replace(work, suite=replace(suite, repos=repos, notes=(*suite.notes, *notes)))
