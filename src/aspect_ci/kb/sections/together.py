"""context.md: files that change together. The one section that is read back from a written KB."""

import re

from aspect_ci.kb.history import Pair
from aspect_ci.kb.pages import code

_TITLE = "\n## Files that change together\n\n"
_NOTE = "At least half of the recent commits to one of each pair changed the other.\n\n"
OVERHEAD = len(_TITLE + _NOTE)


def write(pairs: list[Pair] | None, room: int) -> str:
    """The first pairs that fit. Writing what `read` gives yields the same text."""
    if pairs is None:
        return ""
    lines = []
    for pair in pairs:
        line = f"- `{pair[0]}` and `{pair[1]}`\n"
        if all(code(path) == f"`{path}`" for path in pair):
            room -= len(line.encode())
            if room < 0:
                break
            lines.append(line)
    return _TITLE + (_NOTE + "".join(sorted(lines)) if lines else "None is listed.\n")


def read(page: str) -> list[Pair] | None:
    _, title, section = page.partition(_TITLE)
    return re.findall(r"^- `([^`]+)` and `([^`]+)`$", section, re.MULTILINE) if title else None
