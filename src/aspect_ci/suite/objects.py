"""Reads files and listings out of git's object store."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from aspect_ci.common.git import GitError, git, git_text

LINK, EXECUTABLE, REGULAR, SUBMODULE = "120000", "100755", "100644", "160000"
_BATCH = 2000


class Entry(NamedTuple):
    mode: str
    blob: str


def commit_id(repository: Path, revision: str) -> str | None:
    try:
        return git_text(
            repository, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        )
    except GitError:
        return None


def list_tree(repository: Path, commit: str, prefix: str = "") -> dict[str, Entry]:
    """Everything below `prefix` (empty, or ending in a slash), by its path from there."""
    listing = git(repository, "ls-tree", "-r", "-z", "--full-tree", commit)
    entries = {}
    for line in os.fsdecode(listing).split("\0")[:-1]:
        about, _, path = line.partition("\t")
        mode, _, blob = about.split()
        if path.startswith(prefix):
            entries[path.removeprefix(prefix)] = Entry(mode, blob)
    return entries


def by_folder(paths: Iterable[str]) -> dict[str, set[str]]:
    """The names in each folder. The root is "."."""
    folders: dict[str, set[str]] = {}
    for path in paths:
        while path:
            path, _, name = path.rpartition("/")
            is_known = (path or ".") in folders
            folders.setdefault(path or ".", set()).add(name)
            if is_known:
                break
    return folders


def read_blobs(repository: Path, blobs: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    remaining = iter(blobs)
    while batch := list(islice(remaining, _BATCH)):
        output = git(repository, "cat-file", "--batch", stdin="\n".join([*batch, ""]).encode())
        position = 0
        for blob in batch:
            start = output.index(b"\n", position) + 1
            size = output[position:start].split()[-1]
            if not size.isdigit():
                raise GitError(f"{repository} lacks the object {blob}. Clone it again, in full.")
            position = start + int(size) + 1
            yield blob, output[start : position - 1]
