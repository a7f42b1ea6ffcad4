"""A change between two versions of a folder, read from git as far as it is asked for."""

import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from aspect_ci.common.file_roles import is_prose
from aspect_ci.common.git import GitError, git, git_text
from aspect_ci.common.text import decode
from aspect_ci.kb import LARGEST_FILE
from aspect_ci.kb.files import listed_by_git, normalized
from aspect_ci.kb.references import PathIndex


class ChangedFile(NamedTuple):
    # Each is "" on the side that lacks the file.
    old: str
    new: str


class Change:
    """Paths are relative to `folder`. With no `head`, the change ends at the working tree."""

    def __init__(self, folder: Path, base: str, head: str | None) -> None:
        self._folder = folder
        self._base = base
        self._head = head
        self._revisions = [head] if head else []

    @cached_property
    def files(self) -> list[ChangedFile]:
        options = ["--name-status", "-z", "--relative", "--find-renames", "--end-of-options"]
        listing = listed_by_git(self._folder, "diff", *options, self._base, *self._revisions, "--")
        fields = iter(listing)
        changed = []
        for status in fields:
            path = next(fields)
            if status[0] == "R":
                changed.append(ChangedFile(path, next(fields)))
            else:
                old, new = ("" if status == lacking else path for lacking in "AD")
                changed.append(ChangedFile(old, new))
        return changed

    @cached_property
    def paths_after(self) -> PathIndex:
        if self._head:
            options = ["-r", "-z", "--name-only", "--end-of-options", self._head]
            return PathIndex(listed_by_git(self._folder, "ls-tree", *options))
        listed = listed_by_git(self._folder, "ls-files", "-z", "-co", "--exclude-standard")
        return PathIndex(path for path in listed if os.path.lexists(self._folder / path))

    @cached_property
    def _prefix(self) -> str:
        return git_text(self._folder, "rev-parse", "--show-prefix")

    def before(self, paths: list[str]) -> list[bytes]:
        return self._contents(self._base, paths)

    def after(self, paths: list[str]) -> list[bytes]:
        if self._head:
            return self._contents(self._head, paths)
        files = (self._folder / path for path in paths)
        plain = (file if file.is_file() and not file.is_symlink() else None for file in files)
        return [
            normalized(file.read_bytes()[: LARGEST_FILE + 1]) if file else b"" for file in plain
        ]

    def _contents(self, commit: str, paths: list[str]) -> list[bytes]:
        """Empty for a path that is no file there."""
        names = (f"{commit}:{self._prefix}{path}\n" if "\n" not in path else "\n" for path in paths)
        request = os.fsencode("".join(names))
        output = git(self._folder, "cat-file", "--batch", stdin=request) if paths else b""
        contents, start = [], 0
        for _ in paths:
            end = output.index(b"\n", start)
            header, start = output[start:end].split(), end + 1
            size = int(header[-1]) if header[-1].isdigit() else -1
            is_file = size >= 0 and header[1] == b"blob"
            contents.append(normalized(output[start : start + size]) if is_file else b"")
            start += size + 1
        return contents

    def code_with(self, words: set[str]) -> list[str]:
        """The lines, other than prose, that have one of these words after the change."""
        patterns = [part for word in sorted(words) for part in ("-e", word)]
        options = ["-I", "-z", "-w", "-F", "--no-color", "--no-line-number", "--no-column"]
        where = self._revisions or ["--untracked"]
        output = self._search("grep", *options, "--no-full-name", *patterns, *where, "--")
        found = (line.partition(b"\0") for line in output.split(b"\n") if line)
        prefix = f"{self._head}:" if self._head else ""
        return [
            decode(line)
            for path, _, line in found
            if not is_prose(os.fsdecode(path).removeprefix(prefix))
        ]

    def is_ignored(self, path: str) -> bool:
        """Whether git ignores a path, as it does one that is now built instead of committed."""
        return bool(self._search("check-ignore", "--no-index", "--", path))

    def _search(self, *args: str) -> bytes:
        try:
            return git(self._folder, *args)
        except GitError as error:
            # Finding nothing is a failure with no message. check-ignore has nothing to say
            # without a working tree, or of a path beyond a link.
            if args[0] == "check-ignore" or str(error) == f"git {args[0]}: ":
                return b""
            raise
