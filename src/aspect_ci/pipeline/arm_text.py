"""Each arm's KB for a task, with the generated part built at that task's own starting commit."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from aspect_ci.common.agent_setup import is_setup
from aspect_ci.common.git import is_shallow
from aspect_ci.common.store import Store, digest
from aspect_ci.records.base import Record
from aspect_ci.records.suite import Arm, Repo, Tree
from aspect_ci.suite.objects import commit_id

# Tasks from history start at commits that differ in a few files.
_PARSED: dict[str, tuple[bytes, bytes]] = {}


class _Generated(Record):
    files: dict[str, str]


def _has_history(repository: Path, commit: str) -> bool:
    return not is_shallow(repository) and commit_id(repository, commit) is not None


def kb_of(repo: Repo, arm: Arm, tree: Tree, cache: Path) -> Mapping[str, str]:
    if not arm.generated:
        return arm.kb
    files = repo.generated.get(tree.digest) or _generated(repo, tree, cache)
    return {**arm.kb, **{f"generated/{name}": text for name, text in files.items()}}


def prompt_kb(repo: Repo, arm: Arm, tree: Tree, cache: Path) -> Mapping[str, str]:
    """A model can't follow an `@` import as an agent does, so it is given those files too."""
    kb = {path: text for path, text in kb_of(repo, arm, tree, cache).items() if not is_setup(path)}
    return {**kb, **arm.imported}


def with_generated(repo: Repo, cache: Path) -> Repo:
    """The repo, holding what its arms generate, so that it can be carried to another job."""
    wanted = any(arm.generated for arm in repo.arms)
    trees = {task.tree.digest: task.tree for task in repo.tasks if wanted}
    return replace(repo, generated={key: _generated(repo, t, cache) for key, t in trees.items()})


def _generated(repo: Repo, tree: Tree, cache: Path) -> dict[str, str]:
    from aspect_ci import kb

    history = None
    if repo.history and tree.commit and _has_history(repo.history[0], tree.commit):
        history = (repo.history[0], tree.commit, repo.history[1])
    parsed = _PARSED if len({task.tree.digest for task in repo.tasks}) > 1 else None
    store = Store(cache / "kb", _Generated)
    key = digest(kb.GENERATOR_VERSION, tree.digest, history and history[1:])
    if (found := store.get(key)) is None:
        store.put(
            key, found := _Generated(files=kb.generate(tree.path, history=history, parsed=parsed))
        )
    return found.files
