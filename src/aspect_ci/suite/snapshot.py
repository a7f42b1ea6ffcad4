"""Exports a repo's files to a folder, without history, tasks, run output or the user's keys."""

import hashlib
import os
import posixpath
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import pathspec

from aspect_ci.common.errors import InputError
from aspect_ci.common.git import git
from aspect_ci.common.store import digest
from aspect_ci.common.text import read_text
from aspect_ci.records.suite import Tree
from aspect_ci.suite.objects import (
    EXECUTABLE,
    LINK,
    REGULAR,
    SUBMODULE,
    Entry,
    by_folder,
    list_tree,
    read_blobs,
)
from aspect_ci.suite.source import Located, Source

MAX_FILES = 200_000
MAX_BYTES = 4 << 30
TASK_FILES = ("task.yaml", "task.yml")
_NEVER_SOURCE = re.compile(
    r"\.(git|hg|svn|venv|nox|tox|DS_Store|netrc|pypirc|(pytest|mypy|ruff)_cache)"
    r"|__pycache__|node_modules"
)
PRIVATE_ENV = re.compile(r"\.envrc|\.env(\.(?!example|sample|template|test).*)?")
_ANY_ENV = re.compile(r"\.envrc|\.env[._-].*|.*\.env")
_OUR_KEYS = (
    r"(ANTHROPIC|OPENAI)_(API_KEY|AUTH_TOKEN|CUSTOM_HEADERS)|(GITHUB|GH|ASPECT_CI_GIT)_TOKEN"
    r"|(ANTHROPIC_FOUNDRY|AZURE_OPENAI)_(API_KEY|AUTH_TOKEN|AD_TOKEN)|CLOUDSDK_AUTH_ACCESS_TOKEN"
    r"|AWS_(BEARER_TOKEN_BEDROCK|SECRET_ACCESS_KEY|SESSION_TOKEN)"
)


def _blob_id(data: bytes) -> str:
    found = hashlib.sha1(b"blob %d\0" % len(data))
    found.update(data)
    return found.hexdigest()


def holds_solutions(names: Iterable[str]) -> bool:
    """Whether a folder with these entries is a task's, of any suite, or a run's."""
    lower = {name.lower() for name in names}
    is_task = not lower.isdisjoint(TASK_FILES) and not lower.isdisjoint(
        ("hidden", "solution.patch")
    )
    return is_task or lower >= {"run.json", "report.md"}


def _not_code(paths: Iterable[str]) -> set[str]:
    return {f for f, names in by_folder(paths).items() if f != "." and holds_solutions(names)}


def within(path: str, places: set[str]) -> bool:
    while path and path not in places:
        path = path.rpartition("/")[0]
    return bool(path)


def _walk(
    folder: Path, skip: Path, ignores: tuple[Callable[[str], bool], ...] = ()
) -> Iterator[str]:
    """A plain folder's files, less what its .gitignore files and common sense leave out."""
    if (folder / ".gitignore").is_file():
        lines = read_text(folder / ".gitignore").splitlines()
        spec = pathspec.GitIgnoreSpec.from_lines(lines)
        ignores = (*ignores, lambda path: spec.match_file(path[len(str(folder)) + 1 :]))
    for entry in os.scandir(folder):
        is_folder = entry.is_dir(follow_symlinks=False)
        if _NEVER_SOURCE.fullmatch(entry.name) or any(
            ignored(entry.path + "/" * is_folder) for ignored in ignores
        ):
            continue
        if not is_folder:
            if not PRIVATE_ENV.fullmatch(entry.name):
                yield entry.path
        elif Path(entry.path) != skip and not os.path.exists(f"{entry.path}/pyvenv.cfg"):
            yield from _walk(Path(entry.path), skip, ignores)


class Snapshots:
    """The trees of one run. A file that several of them have is stored once."""

    def __init__(self, scratch: Path, key_names: Iterable[str] = ()) -> None:
        self._folder = scratch / "trees"
        self._written: dict[Entry, str] = {}
        self._trees: dict[str, Path] = {}
        names = "|".join([_OUR_KEYS, *map(re.escape, key_names)])
        self._keys = re.compile(
            f"(?m)^(\ufeff)?[ \t]*(export[ \t]+)?'?({names})'?[ \t]*=.*".encode()
        )

    def of_commit(self, source: Source, at: Located, left_out: set[str]) -> Tree:
        entries = self.listing(source, at, left_out)
        tree = self._export(entries, lambda blobs: read_blobs(at.repository, blobs))
        return _at_commit(tree, at.repository, at.commit)

    def listing(self, source: Source, at: Located, left_out: set[str]) -> dict[str, Entry]:
        entries = list_tree(at.repository, at.commit, source.prefix)
        kept = self._kept(source, entries, left_out)
        return {path: entries[path] for path in kept if entries[path].mode != SUBMODULE}

    def of_folder(self, source: Source, left_out: set[str], commit: str) -> Tree:
        """The files that git tracks, as they are now; or all of a folder that it doesn't track."""
        folder = source.folder
        assert folder
        tracked = git(folder, "ls-files", "-z", "--recurse-submodules") if source.top else b""
        paths = os.fsdecode(tracked).split("\0")[:-1] or [
            os.path.relpath(path, folder) for path in _walk(folder, source.cache)
        ]
        modes, size = {}, 0
        for path in self._kept(source, paths, left_out):
            file = folder / path
            try:
                status = file.lstat()
            except (FileNotFoundError, NotADirectoryError):  # deleted, but not yet committed
                continue
            if stat.S_ISLNK(status.st_mode) or stat.S_ISREG(status.st_mode):
                if (size := size + status.st_size) > MAX_BYTES:
                    raise InputError(
                        f"{source.field}.source: larger than the limit of {MAX_BYTES >> 30} GB."
                    )
                modes[path] = (
                    LINK if file.is_symlink() else EXECUTABLE if status.st_mode & 0o100 else REGULAR
                )
        entries = {p: Entry(mode, _blob_id(_content(folder / p))) for p, mode in modes.items()}
        places = {entry.blob: path for path, entry in entries.items()}
        tree = self._export(entries, lambda ids: ((b, _content(folder / places[b])) for b in ids))
        return _at_commit(tree, folder, commit) if tracked and commit else tree

    def _kept(self, source: Source, paths: Iterable[str], left_out: set[str]) -> list[str]:
        paths = sorted(set(paths))
        if len(paths) > MAX_FILES:
            raise InputError(
                f"{source.field}.source: has more than {MAX_FILES:,} files. Give a smaller folder."
            )
        places = left_out | _not_code(paths)
        return [
            path
            for path in paths
            if not within(path, places) and not {"..", ".git", ""} & set(path.lower().split("/"))
        ]

    def _export(
        self,
        entries: Mapping[str, Entry],
        read: Callable[[Iterable[str]], Iterable[tuple[str, bytes]]],
    ) -> Tree:
        key = digest(entries)
        if key not in self._trees:
            self._trees[key] = root = self._folder / key
            root.mkdir(parents=True)
            for folder in {posixpath.dirname(path) for path in entries}:
                (root / folder).mkdir(parents=True, exist_ok=True)
            wanted: dict[str, list[str]] = {}
            for path, entry in entries.items():
                if entry in self._written and not _is_env_file(path):
                    os.link(self._written[entry], f"{root}/{path}")
                else:
                    wanted.setdefault(entry.blob, []).append(path)
            for blob, data in read(wanted):
                for path in wanted[blob]:
                    self._write(f"{root}/{path}", entries[path], data)
        blobs = {path: entry.blob for path, entry in entries.items()}
        return Tree(self._trees[key], key, blobs)

    def _write(self, path: str, entry: Entry, data: bytes) -> None:
        if entry.mode == LINK:
            os.symlink(data, os.fsencode(path))
            return
        if _is_env_file(path):
            data = self._keys.sub(b"", data)
        else:
            self._written[entry] = path
        mode = 0o755 if entry.mode == EXECUTABLE else 0o644
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)


def _at_commit(tree: Tree, repository: Path, commit: str) -> Tree:
    time = git(repository, "log", "-1", "--no-show-signature", "--format=%ct", commit, "--")
    return replace(tree, commit=commit, committed=int(time))


def _is_env_file(path: str) -> bool:
    return bool(_ANY_ENV.fullmatch(posixpath.basename(path)))


def _content(file: Path) -> bytes:
    return os.readlink(os.fsencode(file)) if file.is_symlink() else file.read_bytes()
