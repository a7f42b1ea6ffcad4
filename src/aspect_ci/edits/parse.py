"""Finds the edits in an answer's text."""

import re

from aspect_ci.edits import names
from aspect_ci.edits.fences import REPLACE, SEARCH, Fence, closing_line, dedent, fence
from aspect_ci.edits.kinds import (
    MAX_EDITS,
    BadEdit,
    Edit,
    FileDiff,
    SearchBlock,
    Unclosed,
    WholeFile,
)
from aspect_ci.edits.unified import DiffParser, starts_file

_MAX_NESTING = 4
_NOT_FILES = frozenset({"bash", "sh", "shell", "zsh", "console", "powershell", "http", "output"})
_STRAY = re.compile(r"(<\w+>)?[a-z]*")
_PLACE_IN_FILE = re.compile(r"\b(in|to|into|from|(?<!version )(?<!content )(?<!contents )of)\W+$")
_OFFERS_FILE = re.compile(r"\b(creat\w+|new|updated|complete|full|whole|entire)\b.*:\W*$", re.I)


def parse(text: str, exists: names.Exists) -> list[Edit]:
    return _Parser(re.split(r"\r\n|\r|\n", text.rstrip("\r\n")), exists).run()


class _Parser:
    def __init__(self, lines: list[str], exists: names.Exists) -> None:
        self.lines, self.exists = lines, exists
        self.edits: list[Edit] = []
        self.count = 0
        self.open: list[Fence] = []  # fences around SEARCH blocks, which are read line by line
        self.above: list[str] = []  # the lines of text since the last edit or code block
        self.path: str | None = None  # of the last edit

    def run(self) -> list[Edit]:
        at = 0
        while at < len(self.lines):
            line = self.lines[at]
            if marker := SEARCH.fullmatch(line):
                at = self._block(at, marker[1])
            elif REPLACE.fullmatch(line):
                raise BadEdit(f"Line {at + 1} ends a SEARCH block that was never opened.")
            elif found := fence(line):
                at = self._fence(at, found)
            elif starts_file(self.lines, at) or line.startswith("@@ -"):
                parser = DiffParser(self.lines, at, fenced=False)
                self._add(*parser.files(self._named() or self.path))
                at = parser.at
            else:
                if line.strip():
                    self.above.append(line)
                at += 1
        if self.open:
            raise Unclosed("a code block")
        if self.edits and len(self.above) == 1 and self._named() == self.above[0] != self.path:
            raise Unclosed(f"the edit to {self.above[0]}")
        return self.edits

    def _add(self, *edits: Edit) -> None:
        for edit in edits:
            self.count += max(1, len(edit.hunks)) if isinstance(edit, FileDiff) else 1
            self.path = edit.new if isinstance(edit, FileDiff) else edit.path
        if self.count > MAX_EDITS:
            raise BadEdit(f"The answer has more than the limit of {MAX_EDITS:,} edits.")
        self.edits += edits
        self.above = []

    def _named(self) -> str | None:
        """The path on the line above; a tag or a fence's language may stand between."""
        for line in reversed(self.above[-2:]):
            if path := names.path_line(line, self.exists):
                return path
            if not _STRAY.fullmatch(line):
                break
        return None

    def _mentioned(self) -> list[str]:
        """The paths in the nearest line above that has any."""
        found = (names.mentioned_paths(line, self.exists) for line in reversed(self.above[-5:]))
        return next(filter(None, found), [])

    def _block(self, start: int, indent: str) -> int:
        for end in range(start + 1, len(self.lines)):
            if REPLACE.fullmatch(self.lines[end]):
                break
            if SEARCH.fullmatch(self.lines[end]):
                raise BadEdit(f"The SEARCH block at line {start + 1} has no REPLACE line.")
        else:
            raise Unclosed("a SEARCH block")
        body = dedent(self.lines[start + 1 : end], indent)
        path = self._named() if self.above else self.path
        last = self.edits[-1] if self.edits else None
        if path is not None:
            nearby = []
        elif self.path is None and isinstance(last, SearchBlock):
            nearby = [*self._mentioned(), *last.nearby[:3]]
        else:
            nearby = [*self._mentioned(), *filter(None, [self.path])]
        self._add(SearchBlock(path, body, tuple(nearby)))
        return end + 1

    def _fence(self, start: int, opening: Fence) -> int:
        if not opening.info and self.open and opening.marks.startswith(self.open[-1].marks):
            self.open.pop()
            return start + 1
        last_line = start + 1 == len(self.lines)
        if last_line and not opening.info and REPLACE.fullmatch(self.lines[start - 1]):
            return start + 1  # closes a fence that the answer forgot to open
        first = next(
            (at for at in range(start + 1, len(self.lines)) if self.lines[at].strip()), start
        )
        declared = names.declared_path(self.lines[first])
        in_info = names.info_path(opening.info, self.exists)
        named = in_info or self._named()
        path = declared or named or self._offered()
        end = closing_line(self.lines, start, opening, path, self.exists)
        if end is None:
            self.open.append(opening)
            if len(self.open) > _MAX_NESTING:
                raise BadEdit(f"Line {start + 1}: code blocks are opened and never closed.")
            self.above += filter(None, [in_info])
            return start + 1
        body = dedent(self.lines[first + 1 if declared else start + 1 : end], opening.indent)
        if _is_diff(body, opening, path):
            self._diff(body, declared or named)
        elif declared:
            self._add(WholeFile(declared, body, declared=True))
        elif path and _may_hold(opening, path):
            self._add(WholeFile(path, body, declared=False))
        elif (
            body
            and (inside := names.commented_path(body[0], self.exists))
            and _may_hold(opening, inside)
        ):
            self._add(WholeFile(inside, body[1:], declared=False))
        elif self.above:
            self.above = ["(an example)"]  # a path above it names no later block
        return end + 1

    def _offered(self) -> str | None:
        """The file in a sentence such as "Here is the updated `app.py`:"."""
        if not self.above or not _OFFERS_FILE.search(self.above[-1][-300:]):
            return None
        paths = names.mentioned_paths(self.above[-1], self.exists)
        if len(paths) != 1:
            return None
        lead = self.above[-1].partition(paths[0])[0][-30:]
        return None if _PLACE_IN_FILE.search(lead) else paths[0]

    def _diff(self, body: list[str], path: str | None) -> None:
        mentioned = self._mentioned()
        has_header = any(starts_file(body, at) for at in range(len(body)))
        if path or has_header or any(line.startswith("@@") for line in body):
            only = mentioned[0] if len(mentioned) == 1 else None
            known = path or only or (None if mentioned else self.path)
            self._add(*DiffParser(body, fenced=True).files(known))


def _is_diff(body: list[str], opening: Fence, path: str | None) -> bool:
    if path and path.endswith((".diff", ".patch")):
        return False
    first = next((at for at, line in enumerate(body) if line.strip()), None)
    if first is None:
        return opening.language == "diff"
    starts = starts_file(body, first) or body[first].startswith("@@ ")
    starts |= "apply_patch" in body[first] and "*** Begin Patch" in body  # as a shell command
    return starts or opening.language in ("diff", "patch", "udiff")


def _may_hold(opening: Fence, path: str) -> bool:
    """A command or its output, under a file's name or a route, is not that file."""
    name = path.rpartition("/")[2]
    if "." not in name:
        return opening.language not in ("json", "http", "console")
    return (
        opening.language not in _NOT_FILES
        or name.endswith(("sh", ".ps1", ".http"))
        or ".env" in name
    )
