"""Decides which files an arm's agent finds: that arm's KB, and no other instructions or set-up."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from aspect_ci.agents.presets import preset_of
from aspect_ci.agents.sandbox_settings import Fitted, SandboxSettings
from aspect_ci.agents.skills import Skill, skills_in
from aspect_ci.common.agent_setup import from_agent_folder, is_setup, split_front_matter
from aspect_ci.common.file_roles import agent_file, is_agent_code, is_instructions
from aspect_ci.common.kb_imports import imports_in
from aspect_ci.common.store import digest
from aspect_ci.common.text import read_text
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.suite import Arm, Repo, Tree

_MAIN_NAMES = ("AGENTS.md", "CLAUDE.md")


@dataclass(frozen=True)
class Placement:
    """An agent's workspace is the task's tree without `removed`, and with `files`."""

    removed: frozenset[str]
    files: Mapping[str, str]
    kb: tuple[str, ...]  # those of `files` that are the arm's KB, apart from its set-up
    digest: str  # of the workspace
    setup: Mapping[str, str] = field(default_factory=dict)  # as the arm has it
    fitted: Fitted = field(default_factory=Fitted)

    @property
    def texts(self) -> list[str]:
        """What can reach the model word for word."""
        prose = (text for path, text in self.setup.items() if self._is_prose(path))
        return [*(self.files[p] for p in self.kb), *(split_front_matter(t)[1] for t in prose)]

    @property
    def wiring(self) -> dict[str, str]:
        """The rest of the set-up, which can change what the agent does without being quoted."""
        return {
            path: split_front_matter(text)[0] if self._is_prose(path) else text
            for path, text in self.setup.items()
        }

    @cached_property
    def skills(self) -> dict[str, Skill]:
        return skills_in(self.setup)

    @staticmethod
    def _is_prose(path: str) -> bool:
        return is_setup(path) and not is_agent_code(path)

    def holds(self, path: str) -> bool:
        return path in self.removed or path in self.files


def reads(agent: str, path: str, arm: Arm) -> bool:
    """Whether an agent finds this file of the set-up: by itself, or as its instructions say."""
    entry = agent_file(path)
    assert entry
    if agent == "command" or agent in entry.presets:
        return True
    folder = entry.pattern.partition("*")[0].rstrip("/")
    texts = (text for name, text in {**arm.kb, **arm.imported}.items() if not is_setup(name))
    return entry.kind in ("skill", "subagent", "command") and any(folder in t for t in texts)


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
        self._unasked = set(filter(agent_file, tree.blobs))
        # An arm's set-up is written out under each of its names, so it needs none of these.
        self._setup_links = {
            link for link in self._links if is_setup(link) or is_setup(f"{link}/_")
        }
        instructions = self._with_imports(filter(is_instructions, self._unasked))
        self._gone = self._listed | self._unasked | self._setup_links | instructions

    @property
    def unlisted(self) -> list[str]:
        """Agents' files in the tree that no arm has."""
        have = {*self._listed, *(path for arm in self._repo.arms for path in arm.scripts)}
        have |= self._companions(have) | {str(f) for p in have for f in Path(p).parents}
        return sorted(p for p in self._unasked if not {p, self._links.get(p)} & have)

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

    def _from_top(self, name: str) -> str | None:
        """A KB file's path from the tree's root, if it is under that."""
        if self._repo.kb_root is None:
            return None
        path = os.path.relpath(self._root / name, self._root / self._repo.kb_root)
        return None if path.startswith("../") else path

    def _with_room(self, path: str | None) -> str | None:
        """Where the tree's links lead that path, if a file can be there."""
        if path is None or (folder := self._resolved(posixpath.dirname(path))) is None:
            return None
        place = Path(folder, posixpath.basename(path))
        blocked = any(parent.as_posix() in self._tree.blobs for parent in place.parents)
        return None if blocked or (self._tree.path / place).is_dir() else place.as_posix()

    def _in_tree(self, name: str) -> str | None:
        return self._with_room(self._from_top(name))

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

    def _setup(self, arm: Arm, agent: str) -> dict[str, str]:
        """What this agent reads of it. A file from outside the tree goes to the tree's root."""
        files: dict[str, str] = {}
        for name, text in arm.kb.items():
            if is_setup(name) and reads(agent, name, arm):
                path = self._from_top(name) or from_agent_folder(name)
                links = {str(parent) for parent in Path(path).parents} & self._links.keys()
                as_named = path if links and links <= self._setup_links else None
                files |= dict.fromkeys(filter(None, (self._with_room(path), as_named)), text)
        if any(map(is_agent_code, files)):
            # A script that a task is about has to be the task's own.
            tasks = {
                path for task in self._repo.tasks for path in (*task.files, *task.touches.paths)
            }
            scripts = {
                self._with_room(p): text for p, text in arm.scripts.items() if p not in tasks
            }
            files = {path: text for path, text in scripts.items() if path} | files
        return files

    def _companions(self, paths: Iterable[str]) -> set[str]:
        """The tree's files that no arm lists, beside these skills and hooks. Images are such."""
        folders = tuple(
            f"{posixpath.dirname(path)}/"
            for path in paths
            if (entry := agent_file(path))
            and (path.endswith("/SKILL.md") or entry.pattern.endswith("hooks/**"))
        )
        beside = {path for path in self._unasked if path.startswith(folders)}
        return beside - self._listed - self._setup_links

    def _fitted(self, setup: dict[str, str], files: dict[str, str], gone: set[str]) -> Fitted:
        def read(path: str) -> str:
            is_there = path in self._tree.blobs and path not in gone
            file = self._tree.path / path
            return files.get(path) or (
                read_text(file) if is_there and not file.is_symlink() else ""
            )

        def is_lacking(path: str) -> bool:
            return path in self._repo.tree.blobs and path not in {*files, *self._tree.blobs}

        return SandboxSettings(read, is_lacking).fit(setup)

    def place(self, arm: Arm, kb: Mapping[str, str], model: ModelSpec) -> Placement:
        """`kb` is the arm's, with any generated part."""
        name, laid_out = preset_of(model).instructions, self._is_laid_out(arm)
        setup = self._setup(arm, model.agent or "")
        arm = replace(arm, kb={key: text for key, text in arm.kb.items() if not is_setup(key)})
        files = _bridged(self._own(arm), name) if laid_out else {}
        lying = {key for key in (*arm.kb, *arm.imported) if laid_out and self._in_tree(key)}
        texts = {key: text for key, text in kb.items() if not is_setup(key)} | dict(arm.imported)
        if joined := [text for key, text in texts.items() if key not in lying and text.strip()]:
            parts = [files[name], *joined] if name in files else joined
            files[name] = "\n\n".join(part.strip("\n") for part in parts) + "\n"
        given, files = tuple(files), self._inside(arm.beside) | setup | self._own(arm) | files
        gone = (self._gone - self._companions(setup)) | files.keys()
        fitted = self._fitted(setup, files, gone)
        files |= fitted.files
        dangling = {p for p, target in self._links.items() if target in gone - files.keys()}
        removed = frozenset(gone | dangling)
        kept = {path: blob for path, blob in self._tree.blobs.items() if path not in removed}
        return Placement(removed, files, given, digest(kept, files), setup, fitted)
