"""Everything about a run that is known before a model answers a task or a test is run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from aspect_ci.answers import AskSettings, Request
from aspect_ci.common.errors import InputError
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.pipeline.arm_text import with_generated
from aspect_ci.pipeline.briefs import Briefs
from aspect_ci.pipeline.identical_arms import without_identical_arms
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.requests import requests_for
from aspect_ci.pipeline.setup_changes import with_models_that_can_measure
from aspect_ci.records.base import READER_FOLDER, CellId, TaskKey
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.rules import Edit
from aspect_ci.records.run import Pooled
from aspect_ci.records.suite import Suite, Task
from aspect_ci.suite import Project, Selection, load_suite, open_project

MAX_CELLS = 100_000
RECORDED = ModelSpec(provider="openai", model="recorded", name="recorded")


@dataclass(frozen=True)
class Plan:
    project: Project
    suite: Suite
    options: RunOptions
    requests: tuple[Request, ...]  # one for each cell, in the order of the run record
    # The rest is set by `aiming`.
    edits: Mapping[str, Edit] = field(default_factory=dict)  # by repo
    guards: frozenset[TaskKey] = frozenset()
    pooled: tuple[Pooled, ...] = ()
    choice: str = ""

    @cached_property
    def cells(self) -> dict[TaskKey, list[CellId]]:
        found: dict[TaskKey, list[CellId]] = {}
        for request in self.requests:
            found.setdefault(request.cell.task_key, []).append(request.cell)
        return found

    @cached_property
    def tasks(self) -> dict[TaskKey, Task]:
        """Those that have a cell."""
        tasks = (task for repo in self.suite.repos for task in repo.tasks)
        return {task.key: task for task in tasks if task.key in self.cells}

    def is_first(self, cell: CellId) -> bool:
        """Whether it is the first sample of its task, model and arm."""
        return cell == min(other for other in self.cells[cell.task_key] if other[:4] == cell[:4])

    @cached_property
    def briefs(self) -> Briefs:
        return Briefs(self.project, self.suite)

    @property
    def settings(self) -> AskSettings:
        project, config, options = self.project, self.project.config, self.options
        cap = config.max_cost if options.max_cost is None else options.max_cost
        found = AskSettings(
            project.cache, project.env, cap, fresh=options.fresh, batch=options.batch
        )
        tokens = config.max_tokens if options.max_tokens is None else options.max_tokens
        if tokens is not None:
            found = replace(found, max_tokens=tokens)
        if config.answer_hours:
            found = replace(found, max_age=timedelta(hours=config.answer_hours))
        return found

    def with_options(self, **changes: object) -> "Plan":
        return replace(self, options=replace(self.options, **changes))  # type: ignore[arg-type]


def full_grid(suite: Suite) -> list[CellId]:
    """Arms alternate, so that an outage or a cap falls on them alike."""
    per_sample = sum(len(repo.tasks) * len(repo.arms) for repo in suite.repos) * len(suite.models)
    if (count := per_sample * suite.samples) > MAX_CELLS:
        raise InputError(
            f"{suite.name}: {count:,} cells are more than the limit of {MAX_CELLS:,}. Lower "
            "`samples`, or choose some with --repo, --tasks or --model."
        )
    return [
        CellId(repo.name, task.id, model.label, arm.name, sample)
        for repo in suite.repos
        for task in repo.tasks
        for model in suite.models
        for sample in range(1, suite.samples + 1)
        for arm in repo.arms
    ]


def for_recorded(suite: Suite, folder: Path) -> Suite:
    """No model is credited with the files, and one file is not passed off as three samples."""
    if not folder.is_dir():
        raise InputError(f"--answers: {folder} is not a folder.")
    second_samples = (
        folder / repo.name / task.id / f"{arm.name}.2.md"
        for repo in suite.repos
        for task in repo.tasks
        for arm in repo.arms
    )
    several = "samples" in suite.explicit or any(map(Path.is_file, second_samples))
    return replace(
        suite,
        models=suite.models if "models" in suite.explicit else (RECORDED,),
        samples=suite.samples if several else 1,
        explicit=suite.explicit | {"samples"},
        reader=RECORDED if suite.reader and any(folder.glob(f"*/{READER_FOLDER}/*.md")) else None,
        judge=RECORDED,
    )


def plan_every_cell(project: Project, suite: Suite, options: RunOptions) -> Plan:
    suite = replace(suite, models=suite.models or (RECORDED,))
    return plan_cells(project, suite, options, full_grid(suite))


def plan_cells(project: Project, suite: Suite, options: RunOptions, cells: list[CellId]) -> Plan:
    """Checks the whole suite, and renders its prompts."""
    problems = {task.problem: None for repo in suite.repos for task in repo.tasks if task.problem}
    if problems:
        raise InputError("\n".join(list(problems)[:10]))
    if any(model.agent for model in suite.arm_models.values()):
        suite = replace(suite, repos=tuple(with_generated(r, project.cache) for r in suite.repos))
    briefs = Briefs(project, suite)
    suite = replace(
        suite, notes=tuple(dict.fromkeys([*options.notes, *suite.notes, *briefs.notes]))
    )
    return Plan(project, suite, options, requests_for(suite, cells, briefs, project.cache))


def make_plan(project: Project, suite: Suite, options: RunOptions) -> Plan:
    """It has no cells if a pull request changes no prompt."""
    if options.answers:
        return plan_every_cell(project, for_recorded(suite, options.answers), options)
    if not suite.models:
        raise InputError(
            f"{suite.name}: models: is empty. Add one, such as `anthropic:claude-sonnet-5-6`, "
            "or pass --model or --answers."
        )
    plan = plan_every_cell(project, with_models_that_can_measure(suite), options)
    suite = without_identical_arms(plan.suite, plan.requests)
    repos = {repo.name for repo in suite.repos}
    return Plan(project, suite, options, tuple(r for r in plan.requests if r.cell.repo in repos))


@contextmanager
def open_suite(config: Path | None, selection: Selection) -> Iterator[tuple[Project, Suite]]:
    project = open_project(config)
    with scratch_folder(project.cache) as scratch:
        yield project, load_suite(project, selection, scratch)
