"""Finds the one place in a file that an edit means."""

import re
from collections.abc import Callable
from typing import NamedTuple

from aspect_ci.edits.kinds import MAX_SEARCHED, Ambiguous, BadEdit, Hunk, NoMatch

_DIVIDER = re.compile(r"={5,9}[ \t]*")
_MAX_DIVIDERS = 50
_LOOSER: tuple[Callable[[str], str], ...] = (str, str.rstrip, str.strip)


class Splice(NamedTuple):
    start: int
    end: int
    lines: list[str]

    def apply(self, lines: list[str]) -> None:
        lines[self.start : self.end] = self.lines


def readings(block: list[str]) -> list[tuple[list[str], list[str]]]:
    """The ways to split a block into search and replacement, longest search first.

    A heading's underline looks like the divider, and only the file can tell them apart.
    """
    dividers = [index for index, line in enumerate(block) if _DIVIDER.fullmatch(line)]
    dividers = [index for index in dividers if block[index].rstrip() == "=" * 7] or dividers
    if not dividers:
        raise BadEdit("a SEARCH block has no ======= line.")
    if len(dividers) > _MAX_DIVIDERS:
        raise BadEdit(f"a SEARCH block has more than {_MAX_DIVIDERS} ======= lines.")
    found = []
    strays = [index for index in dividers if not _underlines(block, index)]
    for index in reversed(dividers):
        later = [stray for stray in strays if stray > index]
        if not later:
            found.append((block[:index], block[index + 1 :]))
        elif later == [len(block) - 1]:  # a second divider, just before the closing marker
            found.append((block[:index], block[index + 1 : -1]))
    return found


def _underlines(block: list[str], index: int) -> bool:
    title = block[index - 1] if index else ""
    return bool(re.fullmatch(r"[\w ?!.'-]+", title)) and title[0].isupper()


class Matcher:
    """Holds the search budget of one answer."""

    def __init__(self) -> None:
        self._searched = 0

    def block(self, lines: list[str], block: list[str]) -> Splice:
        failure = NoMatch("a SEARCH block is empty.")
        for search, replacement in readings(block):
            if any(map(str.strip, search)):
                try:
                    return self._find(lines, search, replacement, part_lines=True)
                except NoMatch as error:
                    failure = error
        raise failure

    def patch(self, lines: list[str], hunks: list[Hunk]) -> None:
        """Apply hunks in place. A line number counts only where the hunk's text is found there."""
        drift = previous_end = 0
        for hunk in hunks:
            at = None if hunk.start is None else hunk.start + drift
            if hunk.at_end:
                at = len(lines) - len(hunk.old)
            if at is not None and at >= 0 and _holds(lines, at, hunk.old):
                splice = Splice(at, at + len(hunk.old), hunk.new)
            else:
                splice = self._place(lines, hunk, previous_end)
            splice.apply(lines)
            drift += len(splice.lines) - (splice.end - splice.start)
            previous_end = splice.start + len(splice.lines)

    def _place(self, lines: list[str], hunk: Hunk, previous_end: int) -> Splice:
        """By its text and, where that is not enough, by its anchors or the hunk before it."""
        anchor = self._anchor(lines, hunk.anchors, previous_end)
        if anchor is None:
            anchor = self._anchor(lines, hunk.anchors, 0)
        if not any(map(str.strip, hunk.old)):
            if lines and anchor is None:
                raise NoMatch("a hunk has no context that says where it goes.")
            at = 0 if anchor is None else anchor + 1
            return Splice(at, at + len(hunk.old) * _holds(lines, at, hunk.old), hunk.new)
        try:
            return self._find(lines, hunk.old, hunk.new, part_lines=False)
        except Ambiguous as ambiguous:
            at = previous_end if anchor is None else anchor
            try:
                found = self._find(lines[at:], hunk.old, hunk.new, False, first=anchor is not None)
            except NoMatch:
                raise ambiguous from None
            return Splice(at + found.start, at + found.end, found.lines)

    def _anchor(self, lines: list[str], anchors: tuple[str, ...], start: int) -> int | None:
        """The index of the innermost anchor. Models shorten them, as to `def f(...)`."""
        found = None
        for anchor in anchors:
            opening = re.split(r"\.\.\.|…", anchor)[0].rstrip(": ")
            rest = self._join(lines[start:], str.strip)[1:]
            boundary = r"\b" if opening[-1:].isalnum() else ""
            whole = re.search(rf"(?m)^{re.escape(anchor)}$", rest)
            match = whole or re.search(rf"(?m)^(\w+ ){{0,3}}{re.escape(opening)}{boundary}", rest)
            if not match or not opening:
                return None
            found = start + rest.count("\n", 0, match.start())
            start = found + 1
        return found

    def _find(
        self,
        lines: list[str],
        old: list[str],
        new: list[str],
        part_lines: bool,
        first: bool = False,
    ) -> Splice:
        trimmed = _trim(old, new)
        for search, replacement in [(old, new)] + [trimmed] * (trimmed[0] != old):
            for key in _LOOSER:
                text = self._join(lines, key)
                at = _only(text, self._join(search, key), search, first)
                if at is None:
                    continue
                start = text.count("\n", 0, at)
                found = lines[start : start + len(search)]
                if (fitted := _fit(found, search, replacement)) is not None:
                    return Splice(start, start + len(search), fitted)
        if part_lines and (splice := self._inside_lines(lines, *trimmed)):
            return splice
        raise NoMatch(f"the text to replace, starting {_opening(old)}, is not in the file.")

    def _inside_lines(self, lines: list[str], old: list[str], new: list[str]) -> Splice | None:
        """A search that starts or ends within a line, between words."""
        text, wanted = self._join(lines, str), "\n".join(old)
        at = _only(text, wanted, old)
        if at is None:
            return None
        end = at + len(wanted)
        before = text[text.rfind("\n", 0, at) + 1 : at]
        after = text[end : text.index("\n", end)]
        splits_word = any(re.fullmatch(r"\w\w", text[edge - 1 : edge + 1]) for edge in (at, end))
        if splits_word or (before and (len(new) != len(old) or before.isspace())):
            return None  # the indentation of further lines would be a guess
        start = text.count("\n", 0, at) - 1
        return Splice(start, start + len(old), (before + "\n".join(new) + after).split("\n"))

    def _join(self, lines: list[str], key: Callable[[str], str]) -> str:
        text = "\n".join(["", *(lines if key is str else map(key, lines)), ""])
        self._searched += len(text) + len(lines) * (10 if key is str else 40)
        if self._searched > MAX_SEARCHED:
            raise BadEdit("there are too many edits to files this large.")
        return text


def _holds(lines: list[str], at: int, old: list[str]) -> bool:
    return at <= len(lines) and lines[at : at + len(old)] == old


def _only(text: str, wanted: str, search: list[str], first: bool = False) -> int | None:
    at = text.find(wanted)
    if at >= 0 and not first and text.find(wanted, at + 1) >= 0:
        raise Ambiguous(f"ambiguous: the text starting {_opening(search)} matches more than once.")
    return at if at >= 0 else None


def _opening(lines: list[str]) -> str:
    return repr(next(filter(None, map(str.strip, lines)), "")[:80])


def _trim(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """Drop the blank lines around the search, and as many around the replacement."""
    for _ in range(2):
        blank = _leading_blanks(old)
        old, new = old[blank:][::-1], new[min(blank, _leading_blanks(new)) :][::-1]
    return old, new


def _leading_blanks(lines: list[str]) -> int:
    return next((index for index, line in enumerate(lines) if line.strip()), len(lines))


def _fit(found: list[str], search: list[str], replacement: list[str]) -> list[str] | None:
    """The replacement, indented as the file is. None unless every line is off by the same."""
    shifts = {
        _shift(_indent(real), _indent(given))
        for real, given in zip(found, search, strict=True)
        if real.strip()
    }
    add, remove = shifts.pop()
    if shifts or (add and remove):
        return None
    if not all(line.startswith(remove) for line in replacement if line.strip()):
        return None
    first = next(filter(str.strip, replacement), "")
    if add and _indent(first) == _indent(next(filter(str.strip, found))):
        add = ""  # only the search lost its indentation
    shifted = [add + line.removeprefix(remove) if line.strip() else line for line in replacement]
    # Lines that the edit repeats keep their trailing spaces.
    kept = {given: real for real, given in zip(found, search, strict=True) if given.strip()}
    return [
        kept[given] if given in kept and kept[given].rstrip() == line.rstrip() else line
        for given, line in zip(replacement, shifted, strict=True)
    ]


def _shift(real: str, given: str) -> tuple[str, str]:
    """What to add to an indentation, and what to take from it."""
    if real.endswith(given):
        return real.removesuffix(given), ""
    return ("", given.removesuffix(real)) if given.endswith(real) else (real, given)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
