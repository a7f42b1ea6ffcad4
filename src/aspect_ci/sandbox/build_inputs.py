"""Finds which of a tree's files an install depends on, by seeing which ones it reads.

Commits share an environment only if they agree on those files, and an answer that edits one is
built again. The files' access times tell what was read.
"""

import os
import posixpath
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from aspect_ci.common.store import digest
from aspect_ci.common.text import decode
from aspect_ci.records.base import Record
from aspect_ci.records.suite import Files, Tree

# A recipe already holds the parts of these that matter.
MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.cfg|package(-lock)?\.json|npm-shrinkwrap\.json|"
    r"pnpm-lock\.yaml|[^/]+\.lockb?|\.gitignore)$"
)
# Build tools read these for a package's description and version, or to copy them.
_DESCRIBES = re.compile(
    r"\.(md|rst|pyi?|[cm]?[jt]sx?)$|(^|/)(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE|HISTORY|"
    r"NEWS)[^/]*$",
    re.IGNORECASE,
)


_VERSION_LINE = re.compile(rb"^_*version\w* *(?::.*)?=.*", re.IGNORECASE | re.MULTILINE)


def _version_in(data: bytes | None) -> str:
    return decode(b"\n".join(_VERSION_LINE.findall(data or b"")))


def _version_at(tree: Tree, path: str) -> str:
    file = tree.path / path
    return _version_in(file.read_bytes()) if file.is_file() and not file.is_symlink() else ""


class BuildInputs(Record):
    files: dict[str, str] = {}  # path to its content's id
    versions: dict[str, str] = {}  # for modules that are read only for a version: those lines
    # If the build generates files: a digest of the names of those like its inputs, as it may glob.
    neighbours: str = ""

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

    def hold_for(self, tree: Tree) -> bool:
        return (
            all(tree.blobs.get(path) == blob for path, blob in self.files.items())
            and all(_version_at(tree, path) == lines for path, lines in self.versions.items())
            and self.neighbours in ("", digest(self.like_them(tree.blobs)))
        )

    def changed_by(self, edits: Files, tree: Tree) -> bool:
        new_or_gone = [p for p, data in edits.items() if data is None or p not in tree.blobs]
        return (
            not self.files.keys().isdisjoint(edits)
            or any(_version_in(edits[p]) != was for p, was in self.versions.items() if p in edits)
            or bool(self.neighbours and self.like_them(new_or_gone))
        )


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


def build_inputs(read: Collection[str], tree: Tree, generates: bool) -> BuildInputs:
    """`generates`: the install wrote code or data into the tree, so any file may have shaped it."""
    files = {path: tree.blobs[path] for path in sorted(read) if not MANIFEST.search(path)}
    if generates:
        alike = BuildInputs(files=files).like_them(tree.blobs)
        return BuildInputs(files=files, neighbours=digest(alike))
    versions = {path: _version_at(tree, path) for path in files if path.endswith(".py")}
    return BuildInputs(
        files={path: blob for path, blob in files.items() if not _DESCRIBES.search(path)},
        versions={path: lines for path, lines in versions.items() if lines},
    )
