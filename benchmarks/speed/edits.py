"""Writes changes as the packaged template asks for them, and applies them as a plain tool would."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path

_BLOCK = "{}\n```\n<<<<<<< SEARCH\n{}=======\n{}>>>>>>> REPLACE\n```\n\n"
_READ = re.compile(
    r"^(\S+)\n```\n<<<<<<< SEARCH\n(.*?)^=======\n(.*?)^>>>>>>> REPLACE", re.M | re.S
)


def _pairs(before: str, after: str) -> list[tuple[str, str]]:
    """With the least context that makes each search match once."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for context in range(1, len(old)):
        pairs = [
            ("".join(old[group[0][1] : group[-1][2]]), "".join(new[group[0][3] : group[-1][4]]))
            for group in matcher.get_grouped_opcodes(context)
        ]
        text = before
        for search, replacement in pairs:
            if not search.strip() or before.count(search) != 1 or text.count(search) != 1:
                break
            text = text.replace(search, replacement)
        else:
            return pairs
    return [(before, after)]


def write_edits(files: Mapping[str, str], tree: Path) -> str:
    return "".join(
        _BLOCK.format(path, *pair)
        for path, after in files.items()
        for pair in _pairs((tree / path).read_text() if (tree / path).exists() else "", after)
    )


def apply_edits(answer: str, tree: Path) -> None:
    for path, search, replacement in _READ.findall(answer):
        file = tree / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(file.read_text().replace(search, replacement) if search else replacement)
