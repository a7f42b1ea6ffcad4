"""Chooses the files that a plain model is shown, so that they don't tell it where to work."""

import posixpath
import re
from collections.abc import Sequence

from aspect_ci.common.file_roles import is_code, is_manifest, is_test_file
from aspect_ci.common.text import read_text
from aspect_ci.records.suite import Tree

_MOST = 3
_MOST_BYTES = 40_000
_FEWEST_BYTES = 200
_CONSIDERED = 40


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{4,}", text.lower()))


def among_neighbours(tree: Tree, changed: Sequence[str], notes: str) -> tuple[str, ...]:
    """The changed files that exist, and nearby ones that are about the same things, by name."""

    def distance(path: str) -> int:
        folder = posixpath.dirname(path) or "."
        steps = (posixpath.relpath(folder, posixpath.dirname(one) or ".") for one in changed)
        return min(0 if step == "." else step.count("/") + 1 for step in steps)

    suffixes = tuple(posixpath.splitext(path)[1] for path in changed if is_code(path))
    others = (
        path
        for path in tree.blobs
        if path.endswith(suffixes)
        and not (path in changed or is_test_file(path) or is_manifest(path))
    )
    texts = {
        path: read_text(file)
        for path in sorted(others, key=distance)[:_CONSIDERED]
        if not (file := tree.path / path).is_symlink()
        and _FEWEST_BYTES <= file.stat().st_size <= _MOST_BYTES
    }
    wanted, room = _words(notes), _MOST_BYTES
    chosen: list[str] = []
    for path in sorted(texts, key=lambda p: -len(wanted & _words(texts[p])) / (1 + distance(p))):
        if len(chosen) < _MOST and len(texts[path]) <= room and "\0" not in texts[path]:
            chosen.append(path)
            room -= len(texts[path])
    return tuple(sorted([*chosen, *(path for path in changed if path in tree.blobs)]))
