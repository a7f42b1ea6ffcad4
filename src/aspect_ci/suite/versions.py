"""The KB and template files of the suite's own repository, as they are now or at a commit."""

import os
import posixpath
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol

from wcmatch import glob

from aspect_ci.errors import InputError
from aspect_ci.git import git
from aspect_ci.suite.objects import LINK, SUBMODULE, list_tree, read_blobs

MAX_KB = 4 << 20
_MAX_LINKS = 20
_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
_SKIPPED = (".git", "node_modules", ".venv", ".nox", ".tox")


class Version(Protocol):
    """Paths are POSIX, from the repository's root."""

    def is_folder(self, path: str) -> bool: ...
    def is_file(self, path: str) -> bool: ...
    def link(self, path: str) -> str | None: ...
    def names(self, folder: str) -> Iterable[str]: ...
    def read(self, path: str) -> bytes: ...
    def ignored(self, paths: list[str]) -> set[str]: ...


def _from_link(top: Path, link: str, target: str) -> str:
    """An absolute link to a place in the repository is as good as a relative one."""
    inside = Path(target).is_relative_to(top)
    return os.path.relpath(target, (top / link).parent) if inside else target


class WorkingFiles:
    def __init__(self, top: Path, in_git: bool) -> None:
        self.top, self._in_git = top, in_git

    def is_folder(self, path: str) -> bool:
        return (self.top / path).is_dir()

    def is_file(self, path: str) -> bool:
        return (self.top / path).is_file()

    def link(self, path: str) -> str | None:
        file = self.top / path
        return _from_link(self.top, path, os.readlink(file)) if file.is_symlink() else None

    def names(self, folder: str) -> Iterable[str]:
        return os.listdir(self.top / folder)

    def read(self, path: str) -> bytes:
        with (self.top / path).open("rb") as file:
            return file.read(MAX_KB + 1)

    def ignored(self, paths: list[str]) -> set[str]:
        inside = [f":(literal){path}" for path in paths if not path.startswith(("..", "/"))]
        if not self._in_git or not inside:
            return set()
        options = ("-z", "--others", "--ignored", "--exclude-standard", "--")
        return set(os.fsdecode(git(self.top, "ls-files", *options, *inside)).split("\0"))


class CommitFiles:
    """What lies outside the repository, or in a submodule, is read from `rest`."""

    def __init__(self, repository: Path, commit: str, rest: WorkingFiles) -> None:
        self._repository, self._rest = repository, rest
        self._entries = list_tree(repository, commit)
        self._modules = tuple(f"{p}/" for p, e in self._entries.items() if e.mode == SUBMODULE)
        self._folders: dict[str, set[str]] = {}
        for path in self._entries:
            while path != ".":
                folder = posixpath.dirname(path) or "."
                self._folders.setdefault(folder, set()).add(posixpath.basename(path))
                path = folder

    def _elsewhere(self, path: str) -> WorkingFiles | None:
        return self._rest if f"{path}/".startswith(("../", "/", *self._modules)) else None

    def is_folder(self, path: str) -> bool:
        return rest.is_folder(path) if (rest := self._elsewhere(path)) else path in self._folders

    def is_file(self, path: str) -> bool:
        if rest := self._elsewhere(path):
            return rest.is_file(path)
        return path in self._entries and self._entries[path].mode != SUBMODULE

    def link(self, path: str) -> str | None:
        is_link = path in self._entries and self._entries[path].mode == LINK
        return _from_link(self._rest.top, path, os.fsdecode(self.read(path))) if is_link else None

    def names(self, folder: str) -> Iterable[str]:
        return rest.names(folder) if (rest := self._elsewhere(folder)) else self._folders[folder]

    def read(self, path: str) -> bytes:
        if rest := self._elsewhere(path):
            return rest.read(path)
        return next(read_blobs(self._repository, [self._entries[path].blob]))[1]

    def ignored(self, paths: list[str]) -> set[str]:
        return set()


def _outside(path: str) -> bool:
    return f"{path}/".startswith(("../", "/"))


def resolve(version: Version, path: str) -> str:
    """Follows links. One that leaves the repository could put any local file in a prompt."""
    done, pending, links = "/" if path.startswith("/") else ".", path.split("/"), 0
    while pending:
        step = posixpath.normpath(posixpath.join(done, pending.pop(0)))
        target = None if _outside(step) else version.link(step)
        if target is None:
            done = step
        elif (links := links + 1) > _MAX_LINKS:
            raise InputError(f"{path}: its links form a loop. Point it at a file.")
        elif target.startswith("/"):
            done = target
            break
        else:
            pending = [*target.split("/"), *pending]
    is_secret = {".git", ".env"} & set(done.split("/"))
    if links and (_outside(done) or is_secret):
        raise InputError(f"{path}: links outside the repository's files. Copy the text in.")
    return done


def _matches(version: Version, folder: str, parts: list[str], flags: int) -> Iterable[str]:
    real = resolve(version, folder)
    if not parts:
        if version.is_file(real):
            yield folder
        return
    if not version.is_folder(real):
        return
    part, *rest = parts
    if part == "**":
        yield from _matches(version, folder, rest or ["*"], flags)
    for name in [part] if part in (".", "..") else sorted(version.names(real)):
        path = posixpath.normpath(posixpath.join(folder, name))
        if part != "**":
            if name == part or (name not in _SKIPPED and glob.globmatch(name, part, flags=flags)):
                yield from _matches(version, path, rest, flags)
        elif name not in _SKIPPED:
            inner = posixpath.normpath(posixpath.join(real, name))
            if version.link(inner) is None and version.is_folder(inner):
                yield from _matches(version, path, parts, flags)


def find(version: Version, root: str, pattern: str, barred: Callable[[str], bool]) -> list[str]:
    """The files that a pattern from `root` names. A folder stands for all that is in it."""
    parts = [part for part in pattern.replace("\\", "/").split("/") if part]
    start = "/" if pattern.startswith("/") else root
    for flags in (_FLAGS, _FLAGS | glob.IGNORECASE):
        for wanted in (parts, [*parts, "**"]):
            found = sorted(set(_matches(version, start, wanted, flags)))
            if wanted is not parts or glob.is_magic(pattern, flags=_FLAGS):
                ignored = version.ignored(found)
                found = [
                    path
                    for path in found
                    if path not in ignored and posixpath.basename(path) not in (".env", ".DS_Store")
                ]
            if found := [path for path in found if not barred(resolve(version, path))]:
                return found
    return []


def read_text(version: Version, path: str) -> str:
    """With Unix line ends and no BOM, so that the way a file is saved is no change."""
    data = version.read(resolve(version, path))
    if len(data) > MAX_KB:
        raise InputError(f"{path}: larger than the limit of {MAX_KB >> 20} MB. Shorten it.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8, or leave it out of `kb`.")
    return text.replace("\r\n", "\n")
