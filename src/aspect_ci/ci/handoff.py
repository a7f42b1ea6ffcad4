"""Carries a run's work to other jobs, which then need no token and take no second look."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ConfigDict

from aspect_ci.answers import Request
from aspect_ci.common.json_files import load, save
from aspect_ci.pipeline.work import Work
from aspect_ci.records.answer import Prompt
from aspect_ci.records.base import CellId, Record
from aspect_ci.records.model import ModelSpec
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
    openings: list[str]
    prompts: list[tuple[str, str, str, int, str]]  # repo, task, arm, opening, the rest
    briefs: list[tuple[CellId, Prompt, str]]  # of each agent's first sample


@dataclass(frozen=True)
class _Carried(Work):
    """Lists agents' requests without the checkout that it takes to work them out."""

    known: Mapping[CellId, tuple[Prompt, str]]

    def _request(self, cell: CellId, model: ModelSpec) -> Request:
        if not model.agent:
            return super()._request(cell, model)
        prompt, brief = self.known[cell._replace(sample=1)]
        return Request(cell, model, prompt, brief=brief)


def _with_trees(repo: Repo, folder: Path, blobs: dict[str, dict[str, str]]) -> Repo:
    def tree(old: Tree) -> Tree:
        return replace(old, path=folder / old.path.name, blobs=blobs.get(old.digest, {}))

    tasks = tuple(replace(task, tree=tree(task.tree)) for task in repo.tasks)
    return replace(repo, tree=tree(repo.tree), tasks=tasks)


def save_work(work: Work, folder: Path) -> None:
    """`folder` is the scratch folder that the suite was loaded into."""
    suite = work.suite
    trees = [repo.tree for repo in suite.repos] + [task.tree for task in work.tasks.values()]
    openings: dict[str, int] = {}
    prompts = [
        (repo, task, arm, openings.setdefault(prompt.shared, len(openings)), prompt.rest)
        for (repo, task), arms in work.prompts.items()
        for arm, prompt in arms.items()
    ]
    record = _Stored(
        workspace=Path.cwd(),
        file=work.project.file,
        top=work.project.top,
        config=work.project.config,
        suite=replace(suite, repos=tuple(_with_trees(repo, Path(), {}) for repo in suite.repos)),
        blobs={tree.digest: dict(tree.blobs) for tree in trees},
        openings=list(openings),
        prompts=prompts,
        briefs=[
            (r.cell, r.prompt, r.brief) for r in work.requests if r.brief and r.cell.sample == 1
        ],
    )
    save(folder / "work.json", record)


def load_work(folder: Path, cache: Path) -> Work:
    """Its variables are those of this process, and its checkout, if any, is in this folder."""
    found = load(folder / "work.json", _Stored)

    def here(path: Path) -> Path:
        inside = path.is_relative_to(found.workspace)
        return Path.cwd() / path.relative_to(found.workspace) if inside else path

    prompts: dict[tuple[str, str], dict[str, Prompt]] = {}
    for repo, task, arm, opening, rest in found.prompts:
        prompt = Prompt(shared=found.openings[opening], rest=rest)
        prompts.setdefault((repo, task), {})[arm] = prompt
    repos = tuple(
        replace(
            _with_trees(repo, folder / "trees", found.blobs),
            history=repo.history and (here(repo.history[0]), repo.history[1]),
        )
        for repo in found.suite.repos
    )
    file = here(found.file)
    project = Project(file, found.config, here(found.top), True, cache, read_env(file.parent))
    briefs = {cell: (prompt, brief) for cell, prompt, brief in found.briefs}
    return _Carried(project, replace(found.suite, repos=repos), prompts, briefs)
