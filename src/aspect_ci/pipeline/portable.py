"""Carries records to another job, which then needs no checkout, no token and no second look."""

import base64
import json
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import ConfigDict

from aspect_ci.records import Prompt, Record
from aspect_ci.store import write_atomically
from aspect_ci.suite import Config, Project
from aspect_ci.suite.project import read_env
from aspect_ci.suite_records import Repo, Suite, Tree

if TYPE_CHECKING:
    from aspect_ci.pipeline.work import Work

R = TypeVar("R", bound=Record)


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return base64.urlsafe_b64encode(value).decode()
    if isinstance(value, frozenset):
        return sorted(value)
    return value.isoformat() if isinstance(value, datetime) else str(value)


def save(path: Path, record: Record) -> None:
    # Pydantic's own JSON writer refuses the lone surrogates that undecodable file names leave.
    text = json.dumps(record.model_dump(exclude_defaults=True), default=_plain)
    write_atomically(path, text.encode())


def load(path: Path, kind: type[R]) -> R:
    return kind.model_validate(json.loads(path.read_bytes()))


class _Work(Record):
    """What tasks share is written once."""

    model_config = ConfigDict(val_json_bytes="base64")
    file: Path
    top: Path
    config: Config
    suite: Suite  # its trees have no blobs
    blobs: dict[str, dict[str, str]]  # by a tree's digest
    openings: list[str]
    prompts: list[tuple[str, str, str, int, str]]  # repo, task, arm, opening, the rest


def _with_trees(suite: Suite, folder: Path, blobs: dict[str, dict[str, str]]) -> Suite:
    def tree(old: Tree) -> Tree:
        return replace(old, path=folder / old.path.name, blobs=blobs.get(old.digest, {}))

    def repo(old: Repo) -> Repo:
        tasks = tuple(replace(task, tree=tree(task.tree)) for task in old.tasks)
        return replace(old, tree=tree(old.tree), tasks=tasks)

    return replace(suite, repos=tuple(map(repo, suite.repos)))


def save_work(work: "Work", folder: Path) -> None:
    """`folder` is the scratch folder that the suite was loaded into."""
    trees = [repo.tree for repo in work.suite.repos] + [task.tree for task in work.tasks.values()]
    openings: dict[str, int] = {}
    prompts = [
        (repo, task, arm, openings.setdefault(prompt.shared, len(openings)), prompt.rest)
        for (repo, task), arms in work.prompts.items()
        for arm, prompt in arms.items()
    ]
    record = _Work(
        file=work.project.file,
        top=work.project.top,
        config=work.project.config,
        suite=_with_trees(work.suite, Path(), {}),
        blobs={tree.digest: dict(tree.blobs) for tree in trees},
        openings=list(openings),
        prompts=prompts,
    )
    save(folder / "work.json", record)


def load_work(folder: Path, cache: Path) -> "Work":
    """Its variables are those of this process."""
    from aspect_ci.pipeline.work import Work

    found = load(folder / "work.json", _Work)
    prompts: dict[tuple[str, str], dict[str, Prompt]] = {}
    for repo, task, arm, opening, rest in found.prompts:
        prompt = Prompt(shared=found.openings[opening], rest=rest)
        prompts.setdefault((repo, task), {})[arm] = prompt
    project = Project(found.file, found.config, found.top, True, cache, read_env(found.file.parent))
    return Work(project, _with_trees(found.suite, folder / "trees", found.blobs), prompts)
