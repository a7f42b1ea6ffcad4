"""Carries a run's plan to other jobs, which then need no token and take no second look."""

from dataclasses import replace
from pathlib import Path

from pydantic import ConfigDict

from aspect_ci.answers import Request
from aspect_ci.common.json_files import load, save
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.plan import Plan
from aspect_ci.records.answer import Prompt
from aspect_ci.records.base import CellId, Record, TaskKey
from aspect_ci.records.rules import Edit
from aspect_ci.records.run import Pooled
from aspect_ci.records.suite import Repo, Suite, Tree
from aspect_ci.suite import Config, Project
from aspect_ci.suite.project import read_env


class _Stored(Record):
    """What tasks share is written once."""

    model_config = ConfigDict(val_json_bytes="base64")
    workspace: Path
    file: Path
    top: Path
    config: Config
    suite: Suite  # its trees have no blobs
    blobs: dict[str, dict[str, str]]  # by a tree's digest
    options: RunOptions
    edits: dict[str, Edit]
    guards: frozenset[TaskKey]
    pooled: tuple[Pooled, ...]
    choice: str
    texts: list[str]
    requests: list[tuple[CellId, int, int, str]]  # the cell, its prompt's two texts, its brief


def _with_trees(repo: Repo, folder: Path, blobs: dict[str, dict[str, str]]) -> Repo:
    def tree(old: Tree) -> Tree:
        return replace(old, path=folder / old.path.name, blobs=blobs.get(old.digest, {}))

    tasks = tuple(replace(task, tree=tree(task.tree)) for task in repo.tasks)
    return replace(repo, tree=tree(repo.tree), tasks=tasks)


def save_plan(plan: Plan, folder: Path) -> None:
    """`folder` is the scratch folder that the suite was loaded into."""
    suite = plan.suite
    trees = [tree for repo in suite.repos for tree in (repo.tree, *(t.tree for t in repo.tasks))]
    texts: dict[str, int] = {}

    def place(text: str) -> int:
        return texts.setdefault(text, len(texts))

    requests = [
        (r.cell, place(r.prompt.shared), place(r.prompt.rest), r.brief) for r in plan.requests
    ]
    record = _Stored(
        workspace=Path.cwd(),
        file=plan.project.file,
        top=plan.project.top,
        config=plan.project.config,
        suite=replace(suite, repos=tuple(_with_trees(repo, Path(), {}) for repo in suite.repos)),
        blobs={tree.digest: dict(tree.blobs) for tree in trees},
        options=plan.options,
        edits=dict(plan.edits),
        guards=plan.guards,
        pooled=plan.pooled,
        choice=plan.choice,
        texts=list(texts),
        requests=requests,
    )
    save(folder / "plan.json", record)


def load_plan(folder: Path, cache: Path) -> Plan:
    """Its variables are those of this process, and its checkout, if any, is in this folder."""
    found = load(folder / "plan.json", _Stored)

    def here(path: Path) -> Path:
        inside = path.is_relative_to(found.workspace)
        return Path.cwd() / path.relative_to(found.workspace) if inside else path

    repos = tuple(
        replace(
            _with_trees(repo, folder / "trees", found.blobs),
            history=repo.history and (here(repo.history[0]), repo.history[1]),
        )
        for repo in found.suite.repos
    )
    file = here(found.file)
    project = Project(file, found.config, here(found.top), True, cache, read_env(file.parent))
    suite = replace(found.suite, repos=repos)
    requests = tuple(
        Request(
            cell,
            suite.arm_models[cell.model, cell.arm],
            Prompt(shared=found.texts[shared], rest=found.texts[rest]),
            brief=brief,
        )
        for cell, shared, rest, brief in found.requests
    )
    return Plan(
        project,
        suite,
        found.options,
        requests,
        found.edits,
        found.guards,
        found.pooled,
        found.choice,
    )
