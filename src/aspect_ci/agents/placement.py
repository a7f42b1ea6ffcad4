"""Decides which files an arm's agent finds: that arm's KB, and no other instructions."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from aspect_ci.agents.presets import Preset
from aspect_ci.common.file_roles import agent_file, is_instructions
from aspect_ci.common.kb_imports import imports_in
from aspect_ci.common.store import digest
from aspect_ci.common.text import read_text
from aspect_ci.records.suite import Arm, Repo, Tree

_MAIN_NAMES = ("AGENTS.md", "CLAUDE.md")


@dataclass(frozen=True)
class Placement:
    """An agent's workspace is the task's tree without `removed`, and with `files`."""

    removed: frozenset[str]
    files: Mapping[str, str]
    kb: tuple[str, ...]  # those of `files` that are the arm's KB
    digest: str  # of the workspace

    def holds(self, path: str) -> bool:
        return path in self.removed or path in self.files


def _bridged(files: dict[str, str], name: str) -> dict[str, str]:
    """Where a folder's instructions have only the other agents' name, they get `name` too."""
    folders = {
        path: re.sub(r"(^|/)\.claude$", "", posixpath.dirname(path))
        for path in files
        if posixpath.basename(path) in _MAIN_NAMES and name in _MAIN_NAMES
    }
    served = {folder for path, folder in folders.items() if posixpath.basename(path) == name}
    return files | {
        posixpath.join(folder, name): files[path]
        for path, folder in folders.items()
        if folder not in served
    }


class Placer:
    """The placements on one tree. `root` is the config's folder."""

    def __init__(self, repo: Repo, tree: Tree, root: Path) -> None:
        self._repo, self._tree, self._root = repo, tree, root
        self._top = os.path.realpath(tree.path)
        self._links = {
            path: target
            for path in tree.blobs
            if os.path.islink(f"{self._top}/{path}") and (target := self._resolved(path))
        }
        self._listed = {
            *repo.hidden_from_layout,
            *(path for arm in repo.arms for path in self._inside({**arm.kb, **arm.imported})),
        }
        self._unasked = set(filter(is_instructions, tree.blobs))
        self._gone = self._listed | self._with_imports(self._unasked)

    @property
    def unlisted(self) -> list[str]:
        """Instruction files of the tree that no arm has."""
        return sorted(p for p in self._unasked if not {p, self._links.get(p)} & self._listed)

    def _resolved(self, path: str) -> str | None:
        real = Path(os.path.realpath(f"{self._top}/{path}"))
        return real.relative_to(self._top).as_posix() if real.is_relative_to(self._top) else None

    def _with_imports(self, paths: Iterable[str]) -> set[str]:
        found, pending = set(), list(paths)
        while pending:
            if (path := pending.pop()) in found or path not in self._tree.blobs:
                continue
            found.add(path)
            if path in self._links:
                pending.append(self._links[path])
            elif not (file := self._tree.path / path).is_symlink():
                pending += imports_in(path, read_text(file))
        return found

    def _in_tree(self, name: str) -> str | None:
        """Where a KB file lies in the tree, if it does and there is room for it."""
        if self._repo.kb_root is None:
            return None
        path = os.path.relpath(self._root / name, self._root / self._repo.kb_root)
        folder = self._resolved(posixpath.dirname(path))
        if path.startswith("../") or folder is None:
            return None
        place = Path(folder, posixpath.basename(path))
        blocked = any(parent.as_posix() in self._tree.blobs for parent in place.parents)
        return None if blocked or (self._tree.path / place).is_dir() else place.as_posix()

    def _inside(self, texts: Mapping[str, str]) -> dict[str, str]:
        return {path: text for name, text in texts.items() if (path := self._in_tree(name))}

    def _own(self, arm: Arm) -> dict[str, str]:
        """The arm's files in the tree, also under the names that the tree's links give them."""
        files = self._inside({**arm.kb, **arm.imported})
        linked = {link: files[target] for link, target in self._links.items() if target in files}
        return {path: text for path, text in linked.items() if is_instructions(path)} | files

    def _is_laid_out(self, arm: Arm) -> bool:
        """Whether the arm is made for agents as it lies, so that they must find their own way."""
        versions = [other for other in self._repo.arms if other.own]
        if not any(other.kb == arm.kb for other in versions):
            return any(name in self._own(arm) for name in _MAIN_NAMES)
        # The versions of the repo's own KB are placed alike, and so is any arm with the same KB.
        return any(agent_file(path) for other in versions for path in self._own(other))

    def place(self, arm: Arm, kb: Mapping[str, str], preset: Preset) -> Placement:
        """`kb` is the arm's, with any generated part."""
        name, laid_out = preset.instructions, self._is_laid_out(arm)
        files = _bridged(self._own(arm), name) if laid_out else {}
        lying = {key for key in (*arm.kb, *arm.imported) if laid_out and self._in_tree(key)}
        texts = {**kb, **arm.imported}
        if joined := [text for key, text in texts.items() if key not in lying and text.strip()]:
            parts = [files[name], *joined] if name in files else joined
            files[name] = "\n\n".join(part.strip("\n") for part in parts) + "\n"
        given, files = tuple(files), self._inside(arm.beside) | self._own(arm) | files
        gone = self._gone | files.keys()
        dangling = {p for p, target in self._links.items() if target in gone - files.keys()}
        removed = frozenset(gone | dangling)
        kept = {path: blob for path, blob in self._tree.blobs.items() if path not in removed}
        return Placement(removed, files, given, digest(kept, files))
