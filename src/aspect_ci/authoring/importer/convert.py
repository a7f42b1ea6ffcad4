"""Turns a whole checkout into the files of a suite, and what the user should know about them."""

import glob
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from aspect_ci.authoring.importer import findings
from aspect_ci.authoring.importer.checkout import Checkout, OldRepo
from aspect_ci.authoring.importer.hidden import link_command
from aspect_ci.authoring.importer.knowledge import USUAL_MODE, Kb, modes_of
from aspect_ci.authoring.importer.repo import RepoImport
from aspect_ci.authoring.importer.target import pin
from aspect_ci.authoring.mine.task_file import task_yaml
from aspect_ci.common.errors import InputError
from aspect_ci.suite.models import choose_models
from aspect_ci.suite.project import CONFIG_NAMES
from aspect_ci.suite.yaml_file import did_you_mean

_HEADER = """\
# Imported from Aspect-Bench.
# tests: [] runs only each task's tests, as Aspect-Bench did. Name the repo's own to catch more.
# setup: puts the repo where the imported tests look for it.
"""


@dataclass(frozen=True)
class Choices:
    repos: tuple[str, ...] = ()  # none for all
    sources: Mapping[str, str] = field(default_factory=dict)
    refs: Mapping[str, str] = field(default_factory=dict)
    with_regression: bool = False


@dataclass(frozen=True)
class Converted:
    files: dict[str, bytes]  # by path from the suite's folder; the config is last
    summary: list[str]


def _chosen(checkout: Checkout, choices: Choices) -> dict[str, OldRepo]:
    known = checkout.repos()
    named = {"--repo": choices.repos, "--source": choices.sources, "--ref": choices.refs}
    for option, names in named.items():
        for name in set(names) - known.keys():
            hint = did_you_mean(name, list(known))
            raise InputError(f'{option}: the checkout has no tasks for "{name}". {hint}')
    return {name: old for name, old in known.items() if name in choices.repos or not choices.repos}


def _patterns(kb: Kb) -> list[str]:
    return [glob.escape(path) for path in kb]


def _config(
    repos: list[RepoImport], old: Mapping[str, OldRepo], modes: Mapping[str, Mapping[str, Kb]]
) -> bytes:
    entries = {
        repo.name: {
            "source": repo.target.source,
            "ref": repo.target.commit,
            **repo.target.settings(),
            "kb": _patterns(modes[USUAL_MODE][repo.name]),
            "tests": [],
            "setup": [link_command(old[repo.name])],
        }
        for repo in repos
    }
    arms = {
        mode: {"kb": {repo: _patterns(kb) for repo, kb in kbs.items()}, "optional": True}
        for mode, kbs in modes.items()
        if mode != USUAL_MODE and any(kbs.values())
    }
    [model] = choose_models((), (), "anthropic")
    models = [f"{model.provider}:{model.model}"]
    return task_yaml({"models": models, "repos": entries, "arms": arms}, _HEADER)


def _kb_notes(repo: RepoImport, modes: Mapping[str, Mapping[str, Kb]]) -> list[str]:
    notes = []
    if lacking := [mode for mode, kbs in modes.items() if not kbs[repo.name]]:
        notes.append(
            f"No KB was found for {', '.join(lacking)}: the prompts are missing, or differ from "
            "the baseline in more than one shared start. Set `kb` in the config."
        )
    own = {
        path: text
        for kbs in modes.values()
        for path, text in kbs[repo.name].items()
        if path.startswith(f"kb/{repo.name}/") and not path.endswith("/swapped.md")
    }
    for path, text in own.items():
        if errors := findings.kb_errors(text, repo.target, repo.leaked):
            notes.append(
                f"{path} is copied with its errors: {'; '.join(errors)}. `aspect-ci kb` writes a "
                "new one."
            )
    return notes


def _answer_notes(repo: RepoImport) -> list[str]:
    if not repo.answered:
        return []
    experiment, cells = max(repo.answered.items())
    tasks = sorted({task for task, _ in cells})
    modes = sorted({mode for _, mode in cells}, key=lambda mode: (mode != "baseline", mode))
    options = ["--repo", repo.name, "--answers", f"answers/{experiment}", "--modes", *modes]
    options += ["--tasks", *tasks] if len(tasks) < len(repo.tasks) else []
    return [f"Score its latest stored answers with: aspect-ci run {shlex.join(options)}"]


def convert(folder: Path, out: Path, choices: Choices, cache: Path) -> Converted:
    """Writes nothing, except what it fetches into the cache. `out` is where the suite will be."""
    checkout = Checkout(folder)
    old = _chosen(checkout, choices)
    repos = []
    for name, entry in old.items():
        source, ref = choices.sources.get(name), choices.refs.get(name)
        target = pin(checkout, name, entry, source, ref, out.resolve(), cache)
        repos.append(RepoImport(checkout, name, target, choices.with_regression))
        repos[-1].add_tasks()
        repos[-1].add_answers()
    kept = [repo for repo in repos if repo.tasks]
    if not kept:
        notes = [note for repo in repos for note in repo.notes]
        raise InputError("\n".join([f"{folder}: src/repos holds no task to import.", *notes]))
    modes = modes_of(checkout, {repo.name: repo.tasks for repo in kept})
    files = {path: data for repo in kept for path, data in repo.files.items()}
    for kb in (kb for kbs in modes.values() for kb in kbs.values()):
        files |= {path: text.encode() for path, text in kb.items()}
    files[CONFIG_NAMES[0]] = _config(kept, old, modes)
    summary = []
    for repo in repos:
        count = f"{len(repo.tasks)} task{'s' * (len(repo.tasks) != 1)}"
        summary.append(f"{repo.name}: {count}, at {repo.target.commit[:8]}")
        later = [*_kb_notes(repo, modes), *_answer_notes(repo)] if repo.tasks else []
        summary += [f"  - {note}" for note in (*repo.target.notes, *repo.notes, *later)]
    if checkout.has(".env") and checkout.root != out.resolve():
        summary.append(
            "The checkout's .env holds keys, so it was not copied. Put it beside the config."
        )
    return Converted(files, summary)
