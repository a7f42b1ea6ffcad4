"""The KB and template files of the suite's own repository, as they are now or at a commit."""

import os
import posixpath
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Protocol

import bracex
from wcmatch import glob

from aspect_ci.common.errors import InputError
from aspect_ci.common.file_roles import agent_file, is_agent_pattern, is_prose
from aspect_ci.common.git import git
from aspect_ci.common.text import decode_strictly
from aspect_ci.suite.objects import LINK, SUBMODULE, by_folder, commit_id, list_tree, read_blobs
from aspect_ci.suite.snapshot import PRIVATE_ENV, within
from aspect_ci.suite.source import Located

MAX_KB = 4 << 20
_MAX_LINKS = 20
_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
_SKIPPED = {".git", "node_modules", ".venv", ".nox", ".tox"}


class Version(Protocol):
    """Paths are POSIX, from the repository's root."""

    def is_folder(self, path: str) -> bool: ...
    def is_file(self, path: str) -> bool: ...
    def link(self, path: str) -> str | None: ...
    def names(self, folder: str) -> Iterable[str]: ...
    def read(self, path: str) -> bytes: ...
    def ignored(self, paths: list[str]) -> set[str]: ...
    def listing(self) -> Iterable[str]: ...
    def expect(self, paths: Iterable[str]) -> None:
        """Says that these are about to be read, which git does far quicker together."""
        return


def _from_link(top: Path, link: str, target: str) -> str:
    """An absolute link to a place in the repository is as good as a relative one."""
    inside = Path(target).is_relative_to(top)
    return os.path.relpath(target, (top / link).parent) if inside else target


class WorkingFiles(Version):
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
        if not self._in_git or not paths:
            return set()
        return {path for path in paths if within(path, self._ignored)}

    def listing(self) -> Iterable[str]:
        options = ("-z", "--cached", "--others", "--exclude-standard")
        return os.fsdecode(git(self.top, "ls-files", *options)).split("\0")[:-1]

    @cached_property
    def _ignored(self) -> set[str]:
        options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
        found = os.fsdecode(git(self.top, "ls-files", *options)).split("\0")
        return {path.rstrip("/") for path in found}


class CommitFiles(Version):
    """What lies outside the repository, or in a submodule that has not moved, is in `rest`.

    `locate` finds a commit of the submodule in a folder, and `prefix` is this one's own place.
    """

    def __init__(
        self,
        at: Located,
        rest: WorkingFiles,
        locate: Callable[[Path, str], Located],
        prefix: str = "",
    ) -> None:
        self._repository, self._rest, self._locate = at.repository, rest, locate
        self._entries = {prefix + p: e for p, e in list_tree(at.repository, at.commit).items()}
        self._folders = by_folder(self._entries)
        self._modules: dict[str, Version | None] = {
            path: None for path, entry in self._entries.items() if entry.mode == SUBMODULE
        }
        self._blobs: dict[str, bytes] = {}

    def _elsewhere(self, path: str) -> Version | None:
        for name, known in self._modules.items():
            if f"{path}/".startswith(f"{name}/"):
                self._modules[name] = known or self._module(name)
                return self._modules[name]
        return self._rest if _outside(path) else None

    def _module(self, name: str) -> Version:
        folder, commit = self._rest.top / name, self._entries[name].blob
        if not (folder / ".git").exists() or commit_id(folder, "HEAD") == commit:
            return self._rest
        return CommitFiles(self._locate(folder, commit), self._rest, self._locate, f"{name}/")

    def is_folder(self, path: str) -> bool:
        return rest.is_folder(path) if (rest := self._elsewhere(path)) else path in self._folders

    def is_file(self, path: str) -> bool:
        if rest := self._elsewhere(path):
            return rest.is_file(path)
        return path in self._entries and self._entries[path].mode != SUBMODULE

    def link(self, path: str) -> str | None:
        if rest := self._elsewhere(path):
            return rest.link(path)
        is_link = path in self._entries and self._entries[path].mode == LINK
        return _from_link(self._rest.top, path, os.fsdecode(self.read(path))) if is_link else None

    def names(self, folder: str) -> Iterable[str]:
        return rest.names(folder) if (rest := self._elsewhere(folder)) else self._folders[folder]

    def read(self, path: str) -> bytes:
        if rest := self._elsewhere(path):
            return rest.read(path)
        self.expect([path])
        return self._blobs[self._entries[path].blob]

    def expect(self, paths: Iterable[str]) -> None:
        blobs = {self._entries[path].blob for path in paths if path in self._entries}
        size = 0
        for blob, data in read_blobs(self._repository, {b for b in blobs if b not in self._blobs}):
            self._blobs[blob] = data
            if (size := size + len(data)) > MAX_KB:
                break

    def ignored(self, paths: list[str]) -> set[str]:
        return set()

    def listing(self) -> Iterable[str]:
        return self._entries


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
    is_secret = any(part == ".git" or PRIVATE_ENV.fullmatch(part) for part in done.split("/"))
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
    if part in (".", ".."):
        names: Iterable[str] = [part]
    elif part == "**":
        names = version.names(real)
    else:
        names = set(version.names(real))
        names = {*glob.globfilter(sorted(names - _SKIPPED), part, flags=flags), *(names & {part})}
    for name in names:
        path, inner = (posixpath.normpath(posixpath.join(at, name)) for at in (folder, real))
        if part != "**":
            yield from _matches(version, path, rest, flags)
        elif name not in _SKIPPED and version.is_folder(inner) and version.link(inner) is None:
            yield from () if version.ignored([inner]) else _matches(version, path, parts, flags)


def _is_stray(path: str) -> bool:
    name = posixpath.basename(path)
    return name == ".DS_Store" or bool(PRIVATE_ENV.fullmatch(name))


def find(version: Version, root: str, pattern: str, barred: Callable[[str], bool]) -> list[str]:
    """The files that a pattern from `root` names. A folder stands for all that is in it."""
    found = _find(version, root, pattern, barred)
    if is_agent_pattern(pattern) and pattern.endswith("skills/**"):  # a skill is often a link
        found = sorted({*found, *_find(version, root, f"{pattern[:-2]}*/**", barred)})
    if found:
        return _for_agents(version, pattern, found) if is_agent_pattern(pattern) else found
    try:  # braces may span folders, as in `{docs/a.md,kb/b.md}`
        choices = [one for one in bracex.expand(pattern.replace("\\", "/")) if one != pattern]
    except bracex.ExpansionLimitException:
        raise InputError(f'"{pattern}" has too many choices. Use `*` in their place.') from None
    found = [
        path for one in choices if one.strip() for path in _find(version, root, one.strip(), barred)
    ]
    return list(dict.fromkeys(found))


def _for_agents(version: Version, pattern: str, paths: list[str]) -> list[str]:
    """The patterns that `init` writes pass over tests' data, and a skill's images and archives."""
    real = {path: resolve(version, path) for path in paths}
    version.expect(real.values())
    return [
        path
        for path in paths
        if (not pattern.startswith("**/") or agent_file(path))
        and (is_prose(path) or b"\0" not in version.read(real[path]))
    ]


def _find(version: Version, root: str, pattern: str, barred: Callable[[str], bool]) -> list[str]:
    parts = [part for part in pattern.replace("\\", "/").split("/") if part]
    start = "/" if pattern.startswith("/") else root
    for flags in (_FLAGS, _FLAGS | glob.IGNORECASE):
        for wanted in (parts, [*parts, "**"]):
            found = sorted(set(_matches(version, start, wanted, flags)))
            if wanted is not parts or glob.is_magic(pattern, flags=_FLAGS):
                ignored = version.ignored(found)
                found = [path for path in found if path not in ignored and not _is_stray(path)]
            if found := [path for path in found if not barred(resolve(version, path))]:
                return found
    return []


def read_text(version: Version, path: str) -> str:
    """With Unix line ends and no BOM, so that the way a file is saved is no change."""
    data = version.read(resolve(version, path))
    if len(data) > MAX_KB:
        raise InputError(f"{path}: larger than the limit of {MAX_KB >> 20} MB. Shorten it.")
    return decode_strictly(data, path)
