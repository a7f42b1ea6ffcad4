"""Finds which of a tree's files an install depends on, by seeing which ones it reads.

Commits share an environment only if they agree on those files, and an answer that edits one is
built again. The files' access times tell what was read.
"""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from aspect_ci.common.store import digest
from aspect_ci.records.base import Record

# A recipe already holds the parts of these that matter.
MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.cfg|package(-lock)?\.json|npm-shrinkwrap\.json|"
    r"pnpm-lock\.yaml|[^/]+\.lockb?|go\.(mod|sum)|pom\.xml|Cargo\.toml|\.gitignore)$"
)
# Build tools read these for a package's description and version, or to copy them.
_DESCRIBES = re.compile(
    r"\.(md|rst|pyi?|[cm]?[jt]sx?)$|(^|/)(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE|HISTORY|"
    r"NEWS)[^/]*$",
    re.IGNORECASE,
)


class BuildInputs(Record):
    files: dict[str, str] = {}  # path to its content's id
    neighbours: str = ""  # a digest of the names of files like them, which a build may look for

    def _kinds(self) -> set[tuple[str, str]]:
        return {(posixpath.dirname(path), posixpath.splitext(path)[1]) for path in self.files}

    def like_them(self, paths: Iterable[str]) -> list[str]:
        """Those with an input's suffix, in its folder or, unless that is the root, below it."""
        kinds = self._kinds()

        def is_alike(path: str) -> bool:
            folder, suffix = posixpath.dirname(path), posixpath.splitext(path)[1]
            while (folder, suffix) not in kinds:
                folder = posixpath.dirname(folder)
                if not folder or suffix == ".py":
                    return False
            return True

        return sorted(filter(is_alike, paths)) if kinds else []

    def hold_for(self, blobs: Mapping[str, str]) -> bool:
        same = all(blobs.get(path) == blob for path, blob in self.files.items())
        return same and self.neighbours == digest(self.like_them(blobs))


def mark_unread(project: Path, paths: Iterable[str]) -> bool:
    """False if this file system does not record reads."""
    probe = project / ".git/HEAD"
    for file in (probe, *(project / path for path in paths)):
        os.utime(file, ns=(0, file.lstat().st_mtime_ns), follow_symlinks=False)
    probe.read_bytes()
    return probe.stat().st_atime > 0


def files_read(project: Path, paths: Iterable[str]) -> list[str]:
    """A file that the install replaced or deleted counts as read."""

    def was_read(file: Path) -> bool:
        return not os.path.lexists(file) or (file.lstat().st_atime > 0 and not file.is_symlink())

    return [path for path in paths if was_read(project / path)]


def build_inputs(read: Collection[str], blobs: Mapping[str, str], generates: bool) -> BuildInputs:
    """`generates`: the install wrote code or data into the tree, so any file may have shaped it."""
    files = {
        path: blobs[path]
        for path in read
        if not MANIFEST.search(path) and (generates or not _DESCRIBES.search(path))
    }
    return BuildInputs(files=files, neighbours=digest(BuildInputs(files=files).like_them(blobs)))
