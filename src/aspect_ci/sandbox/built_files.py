"""Sorts what an install left in its copy of the tree.

The installer is not trusted and this runs outside its sandbox, so no link is followed.
"""

import filecmp
import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from aspect_ci.common.file_roles import is_test_file
from aspect_ci.records.suite import Tree
from aspect_ci.sandbox.build_inputs import MANIFEST
from aspect_ci.sandbox.layout import Layout

_LINKS = ("*", "@*/*", ".bin/*", ".pnpm/*/node_modules/*", ".pnpm/*/node_modules/@*/*")
_TOOL_CACHES = (".cache", ".vite", ".vite-temp", ".tmp")
# What packaging tools write about any project, whatever its source says.
_BOOKKEEPING = re.compile(
    r"(^|/)([^/]+\.(egg|dist)-info|\.eggs|\.yarn|\.pdm-build|\.husky|node_modules)/|"
    r"(^|/)_*(scm_)?version_*\.(py|txt)$"
)


def _is_bookkeeping(path: str) -> bool:
    return bool(_BOOKKEEPING.search(path) or MANIFEST.search(path))


def _is_source_copy(folder: Path) -> bool:
    """setuptools leaves a second copy of the source in these."""
    return folder.parent.name == "build" and bool(re.match(r"lib($|\.)|bdist\.", folder.name))


def keep_rewritten_files(layout: Layout, tree: Tree) -> list[str]:
    """Sets aside the tracked files that the install wrote anew. Returns them, changed or not."""
    written = []
    for name in tree.blobs:
        file, original = layout.project / name, tree.path / name
        if _is_bookkeeping(name) or is_test_file(name):  # hidden tests have the last word
            continue
        if not file.is_file() or original.is_symlink():
            continue
        if file.stat().st_mtime_ns != original.stat().st_mtime_ns and file.resolve() == file:
            written.append(name)
            if not filecmp.cmp(file, original, shallow=False):
                (layout.rewritten / name).parent.mkdir(parents=True, exist_ok=True)
                file.rename(layout.rewritten / name)
    return written


def keep_built_files(layout: Layout, tracked: Collection[str]) -> bool:
    """Moves what the install added to `built`. Returns whether it generated code or data.

    The tree's own files go, as they may hold another task's solution.
    """
    layout.modules.mkdir()
    generated = False
    for parent, folders, files in os.walk(layout.project):
        for name in (*folders, *files):
            path = Path(parent, name)
            relative = path.relative_to(layout.project).as_posix()
            if path.is_dir() and not path.is_symlink():
                if name == "node_modules":
                    folders.remove(name)
                    _share_modules(layout, path)
                elif name in ("__pycache__", ".git") or _is_source_copy(path):
                    folders.remove(name)
                    shutil.rmtree(path, ignore_errors=True)
            elif relative in tracked or not (path.is_symlink() or path.is_file()):
                path.unlink()
            elif not _is_bookkeeping(relative):
                generated = True
    for parent, _, _ in os.walk(layout.project, topdown=False):
        if parent != str(layout.project) and not os.listdir(parent):
            os.rmdir(parent)
    layout.project.rename(layout.built)
    layout.project.mkdir()
    return generated


def _share_modules(layout: Layout, folder: Path) -> None:
    """Moves the packages aside and links to them, so that tools can still write caches here."""
    for link in [path for pattern in _LINKS for path in folder.glob(pattern)]:
        if link.is_symlink() and link.parent.resolve().is_relative_to(folder):
            target = Path(os.path.normpath(link.parent / link.readlink()))
            if not target.is_relative_to(folder):  # a workspace's package, which answers may edit
                link.unlink()
                link.symlink_to(target)
    shared = layout.modules / folder.relative_to(layout.project)
    shared.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(shared)
    folder.mkdir()
    for entry in shared.iterdir():
        if entry.name not in _TOOL_CACHES:
            (folder / entry.name).symlink_to(entry)
