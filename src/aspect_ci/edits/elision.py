"""Notices an answer that gives part of a file as if it were all of it."""

import re

from aspect_ci.edits.kinds import BadEdit

_COMMENT = re.compile(r"(?:#+|//+|\{?/\*+|<!--|\{#|--|(?=\.\.\.|…|\[))(.*)")
_DOTS = re.compile(r"^\W*(\.\.\.|…)|(\.\.\.|…)\W*$")
_HINT = re.compile(
    r"\b(existing|rest|remain\w*|unchanged|same|other|previous|original|omitted|more|keep)\b", re.I
)
_THINGS = r"(code|file|class|module|content|imports|functions?|methods?|routes|implementation)"
_PHRASE = re.compile(
    rf"\W*(keep )?(all )?(the |your )?(rest of (the |your )?(\w+ )?{_THINGS}"
    rf"|(existing|remaining|previous|original) {_THINGS}|other {_THINGS}(?= \w)|everything else)"
    r"( (is|are|goes|go|stays?|remains?|here|unchanged|omitted|the same|as is|as before|above"
    r"|below|for brevity))*\W*"
    r"|.*\b(omitted|unchanged) for brevity\W*|\W*(unchanged|same as before)\W*",
    re.I,
)
_DEFINITION = re.compile(r"\s*(export |async |pub )*(def|class|function|func|fn) \w+")


def check_no_placeholder(old: list[str], new: list[str]) -> None:
    """A placeholder is harmless unless lines went missing with it."""
    had, has = set(map(str.strip, old)), set(map(str.strip, new))
    lost = [line for line in old if line.strip() and line.strip() not in has]
    if not lost:
        return
    lost_definitions = bool(_definitions(old) - _definitions(new))
    previous = ""
    for line in filter(None, map(str.strip, new)):
        if line not in had and len(line) < 200:
            is_stub = line == "..." and previous.endswith((":", '"""', "'''"))
            only_dots = not is_stub and re.fullmatch(r"(#|//|/\*)? ?(\.\.\.|…)( ?\*/)?", line)
            if _says_elided(line) or (only_dots and lost_definitions):
                raise BadEdit(f"{line!r} stands in for code that the answer leaves out.")
        previous = line


def is_fragment(old: list[str], new: list[str], declared: bool) -> bool:
    """Whether text given as a whole file is plainly a piece of it."""
    before, after = list(filter(str.strip, old)), list(filter(str.strip, new))
    if not before or not after:
        return bool(before) and not declared
    if after[0][0].isspace() and not before[0][0].isspace():
        return True
    return not declared and len(before) >= 10 and 2 * len(after) < len(before)


def resembles(old: list[str], new: list[str]) -> bool:
    """Whether `new` keeps at least half of the lines of `old`."""
    lines = set(filter(None, map(str.strip, old)))
    return 2 * len(lines.intersection(map(str.strip, new))) >= len(lines)


def _says_elided(line: str) -> bool:
    comment = _COMMENT.match(line)
    if not comment or re.match(r"\[?\.\.\.[\w(\[{]", line):  # JavaScript's `...rest`
        return False
    text = comment[1].strip()
    return bool(_PHRASE.fullmatch(text) or (_DOTS.search(text) and _HINT.search(text)))


def _definitions(lines: list[str]) -> set[str]:
    return {found[0].strip() for line in lines if (found := _DEFINITION.match(line))}
