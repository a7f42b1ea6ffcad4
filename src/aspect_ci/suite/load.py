"""Loads the part of a suite that a command asks for."""

import os
from dataclasses import dataclass
from pathlib import Path

from aspect_ci.common.errors import InputError
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.model_change import ModelChange
from aspect_ci.records.suite import Repo, Suite
from aspect_ci.suite.arms import Arms
from aspect_ci.suite.models import choose_models
from aspect_ci.suite.objects import commit_id
from aspect_ci.suite.project import Project
from aspect_ci.suite.rules_file import written_rules
from aspect_ci.suite.snapshot import Snapshots
from aspect_ci.suite.tasks import RepoTasks, task_files
from aspect_ci.suite.yaml_file import did_you_mean


@dataclass(frozen=True)
class Selection:
    """Empty fields mean what the config says."""

    base: str | None = None
    head: str | None = None
    repos: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()  # ids, or repo/id
    arms: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    provider: str | None = None
    samples: int | None = None
    full: bool = False  # every task, whatever the edit concerns


def chosen_repos(project: Project, names: tuple[str, ...]) -> list[str]:
    known = list(project.config.repos)
    for name in names:
        if name not in known:
            raise InputError(f'--repo: {project.name} has no "{name}". {did_you_mean(name, known)}')
    return [name for name in known if name in names or not names]


def no_tasks(project: Project, repo: str) -> InputError:
    folder = os.path.relpath(project.tasks_of(repo), project.root)
    return InputError(
        f"{project.name}: repos.{repo}: has no tasks. Add {folder}/<id>/task.yaml, or make some "
        "with `aspect-ci mine`."
    )


def chosen_tasks(project: Project, selection: Selection) -> dict[str, dict[str, Path]]:
    """Each task's task.yaml, by repo and id."""
    found = {repo: task_files(project, repo) for repo in chosen_repos(project, selection.repos)}
    ids = [task for tasks in found.values() for task in tasks]
    known = {*ids, *(f"{repo}/{task}" for repo, tasks in found.items() for task in tasks)}
    for repo, tasks in found.items():
        # The reader can write probes for a repo that has no tasks.
        if not tasks and not (selection.tasks and ids) and project.config.reader is False:
            raise no_tasks(project, repo)
    for name in selection.tasks:
        if name not in known:
            raise InputError(f'--tasks: there is no task "{name}". {did_you_mean(name, ids)}')
    wanted = set(selection.tasks) or known
    picked = {
        repo: {task: file for task, file in tasks.items() if wanted & {task, f"{repo}/{task}"}}
        for repo, tasks in found.items()
    }
    return {repo: tasks for repo, tasks in picked.items() if tasks or not selection.tasks}


def snapshots_for(project: Project, scratch: Path) -> Snapshots:
    return Snapshots(scratch, filter(None, (m.api_key_env for m in project.config.entries)))


def _scripts(project: Project, models: tuple[ModelSpec, ...]) -> dict[str, bytes]:
    """They are read now, as a task from history starts before they were written."""
    return {
        word: (project.root / word).read_bytes()
        for model in models
        for word in model.program_words
        if not os.path.isabs(word) and os.path.isfile(project.root / word)
    }


def _what_is_measured(project: Project, repos: list[str]) -> str:
    """For whoever changed a file that they took to be part of the KB."""
    patterns = dict.fromkeys(p for name in repos for p in project.config.repos[name].kb)
    return (
        f"In {project.name}, kb is [{', '.join(patterns)}]. To measure changes to another file, "
        "add it there."
    )


def load_suite(project: Project, selection: Selection, scratch: Path) -> Suite:
    """Exports trees into `scratch`. A repo whose arms a pull request leaves be is not touched."""
    all_arms = Arms(project, selection.base, selection.head)
    arms = {
        name: all_arms.of(name, selection.arms) for name in chosen_repos(project, selection.repos)
    }
    repos = []
    if any(arms.values()):
        snapshots = snapshots_for(project, scratch)
        kb_paths = [project.top / path for path in all_arms.paths()]
        for name, files in chosen_tasks(project, selection).items():
            if not arms[name]:
                continue
            loader = RepoTasks(project, name, snapshots, [*kb_paths, project.file])
            source = loader.source
            tasks = tuple(loader.load(task_id, file) for task_id, file in files.items())
            repos.append(
                Repo(
                    name=name,
                    tree=loader.tree,
                    arms=arms[name],
                    tasks=tasks,
                    rules=written_rules(project, name, tasks),
                    runner=loader.runner_at(loader.tree),
                    hidden_from_layout=loader.kb_files,
                    history=(source.top, source.prefix) if source.top else None,
                    kb_root=os.path.relpath(source.folder, project.root) if source.folder else None,
                )
            )
    same = [name for name, found in arms.items() if not found]
    note = f"Not run, as this changes neither its KB nor its template: {', '.join(same)}."
    unchanged = [note if repos else _what_is_measured(project, same)] if same else []
    models = choose_models(project.config.models, selection.models, selection.provider)
    explicit = {
        "models": selection.models,
        "samples": selection.samples or "samples" in project.config.model_fields_set,
        "tasks": selection.tasks,
        "full": selection.full,
    }
    judge = project.config.reader or (
        ModelChange(agent="none").applied_to(models[0]) if models else None
    )
    return Suite(
        name=project.name,
        commit=all_arms.head_commit or (project.in_git and commit_id(project.top, "HEAD")) or "",
        base=all_arms.base_commit,
        models=models,
        scripts=_scripts(project, (*models, *project.config.entries)),
        samples=selection.samples or project.config.samples,
        repos=tuple(repos),
        reader=None if project.config.reader is False else judge,
        judge=judge,
        current_kb=all_arms.current_kb() if selection.base else {},
        contrasts=all_arms.contrasts(selection.arms),
        explicit=frozenset(name for name, given in explicit.items() if given),
        notes=(*all_arms.notes(), *unchanged),
    )
