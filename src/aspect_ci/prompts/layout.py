"""A repo's files as a few lines of text."""

import posixpath
from collections import Counter
from collections.abc import Iterable

MAX_CHARACTERS = 8000


def _lines(paths: list[str], depth: int, most_names: int) -> list[str]:
    """Folders below `depth` are counted with their parent at that depth."""
    names: dict[str, list[str]] = {}
    deeper: Counter[str] = Counter()
    for path in paths:
        *folders, name = path.split("/")
        folder = posixpath.join(*folders[:depth] or ["."])
        shown = names.setdefault(folder, [])
        if len(folders) <= depth and len(shown) < most_names:
            shown.append(name)
        else:
            deeper[folder] += 1
    lines = []
    for folder, shown in sorted(names.items()):
        rest = [f"({deeper[folder]} {'more' if shown else 'files'})"] if deeper[folder] else []
        lines.append(f"{folder}/: {', '.join([*shown, *rest])}")
    return lines


def layout(paths: Iterable[str]) -> str:
    """One line for each folder, with as much detail as fits."""
    ordered = sorted(paths)
    for depth, most_names in ((99, 200), (99, 30), (4, 15), (3, 15), (2, 15), (2, 5), (1, 15)):
        text = "\n".join(_lines(ordered, depth, most_names))
        if len(text) <= MAX_CHARACTERS:
            return text
    return text[:MAX_CHARACTERS].rpartition("\n")[0] + "\n(and more)"
