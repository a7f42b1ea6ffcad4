"""Reads commits from git. A merge counts as its change against its first parent."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from aspect_ci.common.git import git, git_text
from aspect_ci.common.text import decode

_PAGE = 250
# Whatever the user's git settings say.
_PLAIN = ("--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    message: str
    paths: tuple[str, ...]  # from the repo's root

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()


@dataclass(frozen=True)
class ChangedLines:
    removed: tuple[str, ...]
    added: tuple[str, ...]


@dataclass(frozen=True)
class GitLog:
    repository: Path
    prefix: str  # the repo's root inside it: empty, or ending in a slash

    def _log(self, *selection: str) -> list[Commit]:
        shape = ("--format=%x00%H %P%x00%B", "-z", "--name-only", "--diff-merges=first-parent")
        plain = (*_PLAIN, "--no-show-signature", "--encoding=UTF-8", f"--relative={self.prefix}")
        output = git(self.repository, "log", *shape, *plain, *selection, "--")
        fields, commits = iter(output.split(b"\0")[1:]), []
        for header in fields:
            own, *parents = header.decode().split()
            message = decode(next(fields)).replace("\r\n", "\n").strip()
            names = [os.fsdecode(name) for name in itertools.takewhile(bool, fields)]
            paths = tuple(name.removeprefix("\n") for name in names)
            commits.append(Commit(own, tuple(parents), message, paths))
        return commits

    def ids(self, head: str) -> list[str]:
        """Newest first, and a merge before the commits that it brings in."""
        return git_text(self.repository, "rev-list", "--date-order", head, "--").split()

    def commits(self, head: str) -> Iterator[Commit]:
        ids = self.ids(head)
        for start in range(0, len(ids), _PAGE):
            yield from self._log("--no-walk=unsorted", *ids[start : start + _PAGE])

    def named(self, ids: tuple[str, ...]) -> list[Commit]:
        """Those of them that this repository has."""
        return self._log("--no-walk", "--ignore-missing", *ids) if ids else []

    def merged_by(self, commit: Commit, most: int) -> list[Commit]:
        """The commits that a merge brings in, oldest first."""
        if len(commit.parents) < 2:
            return []
        return self._log(f"-{most}", *commit.parents[1:], f"^{commit.parents[0]}")[::-1]

    def diff(self, commit: Commit, paths: tuple[str, ...], context: int = 3) -> str:
        names = (f":(top,literal){self.prefix}{path}" for path in paths)
        options = ("-p", f"-U{context}", *_PLAIN, commit.parents[0], commit.id)
        return decode(git(self.repository, "diff-tree", *options, "--", *names))

    def changed_lines(self, commit: Commit, paths: tuple[str, ...]) -> ChangedLines:
        lines: dict[str, list[str]] = {"-": [], "+": []}
        in_hunk = False
        for line in self.diff(commit, paths, 0).split("\n") if paths else ():
            in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff "))
            if in_hunk and line[:1] in lines:
                lines[line[0]].append(line[1:].rstrip())
        return ChangedLines(tuple(lines["-"]), tuple(lines["+"]))
