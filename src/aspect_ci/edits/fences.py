"""Finds where a code fence ends, also when the file in it has fences of its own."""

import re
from typing import NamedTuple

from aspect_ci.edits.kinds import Unclosed
from aspect_ci.edits.names import Exists, path_line

SEARCH = re.compile(r"([ \t]*)<{4,9} ?(?:SEARCH|ORIGINAL)>?\s*", re.I)
REPLACE = re.compile(r"[ \t]*>{4,9} ?(?:REPLACE|UPDATED)\s*", re.I)
_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)([^`]*)")
_PROSE_FILES = (".md", ".mdx", ".markdown", ".mdc", ".rst", ".txt", ".j2", ".jinja", "README")


class Fence(NamedTuple):
    indent: str
    marks: str
    info: str

    @property
    def language(self) -> str:
        return re.split(r"[\s:]", self.info, maxsplit=1)[0].lower()

    def is_level_with(self, opening: "Fence") -> bool:
        return self.marks.startswith(opening.marks) and len(self.indent) <= len(opening.indent)


def fence(line: str) -> Fence | None:
    found = _FENCE.fullmatch(line)
    return Fence(found[1], found[2], found[3].strip()) if found else None


def closing_line(
    lines: list[str], start: int, opening: Fence, path: str | None, exists: Exists
) -> int | None:
    """The index of the line that closes the fence at `start`. None if it holds SEARCH blocks."""
    prose = (path or "").endswith(_PROSE_FILES)
    depth, in_string, has_fences = 0, False, False
    for at in range(start + 1, len(lines)):
        line = lines[at]
        inner = fence(line)
        if inner is None:
            if SEARCH.fullmatch(line) and not (path and has_fences):
                return None
            in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
            continue
        has_fences = True
        if not inner.is_level_with(opening):
            continue
        if inner.info:
            depth += 1
        elif depth:
            depth -= 1
        elif (prose or in_string) and _opens_example(lines, at, opening, exists):
            depth = 1
        else:
            return at
    raise Unclosed(f"the code block for {path}" if path else "a code block")


def _opens_example(lines: list[str], start: int, opening: Fence, exists: Exists) -> bool:
    """Whether a bare fence hugs code up to the next one, as prose between two blocks doesn't."""
    if len(opening.marks) > 3:
        return False  # the answer chose a fence that the file can't close
    for at in range(start + 1, len(lines)):
        following = fence(lines[at])
        if following and following.is_level_with(opening):
            first, last = lines[start + 1].strip(), lines[at - 1].strip()
            introduces = last.endswith(":") or (path_line(last, exists) and at + 1 < len(lines))
            return bool(first and last and at > start + 1 and not following.info and not introduces)
    return False


def dedent(lines: list[str], indent: str) -> list[str]:
    """Take off the indentation of a block that stands in a list."""
    if all(line.startswith(indent) for line in lines if line.strip()):
        return [line.removeprefix(indent) for line in lines]
    return lines
