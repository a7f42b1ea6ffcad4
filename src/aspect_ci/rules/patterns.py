"""Matches a rule's patterns under a time limit, as a pull request's text can shape them."""

import time
from collections.abc import Iterable, Sequence
from functools import lru_cache

import regex
from wcmatch import glob

SECONDS = 2.0  # for one pattern on one answer
_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE | glob.FORCEUNIX


class BadPattern(Exception):
    """A pattern is too slow or too large to use."""


def _first(pattern: regex.Pattern[str], texts: Iterable[str]) -> regex.Match[str] | None:
    deadline = time.monotonic() + SECONDS
    try:
        for text in texts:
            if found := pattern.search(text, timeout=max(deadline - time.monotonic(), 1e-3)):
                return found
    except (TimeoutError, MemoryError):
        raise BadPattern(f"its pattern takes more than {SECONDS:g} s on an answer") from None
    return None


def first_line(pattern: str, blocks: Iterable[str]) -> str | None:
    """The first line that matches. A pattern spans a block's lines only if it spells out `\\n`."""
    spans_lines = "\\n" in pattern or "\n" in pattern
    texts = blocks if spans_lines else (line for block in blocks for line in block.split("\n"))
    found = _first(regex.compile(pattern, regex.MULTILINE), texts)
    if not found:
        return None
    start = found.start() + len(found[0]) - len(found[0].lstrip("\n"))
    return found.string[found.string.rfind("\n", 0, start) + 1 :].partition("\n")[0]


@lru_cache(maxsize=1024)
def _path_pattern(pattern: str) -> regex.Pattern[str]:
    """A folder stands for all that is in it."""
    name = pattern.replace("\\", "/").removeprefix("./").strip("/")
    wanted = ["**"] if name in ("", ".") else [name, f"{name}/**"]
    try:
        return regex.compile("|".join(glob.translate(wanted, flags=_FLAGS)[0]))
    except Exception as error:  # wcmatch's limit on braces has no public type
        raise BadPattern(f"its path {pattern[:80]} can't be used ({error})") from None


def matching_paths(patterns: Sequence[str], paths: Iterable[str]) -> list[str]:
    """With no pattern, all of them. A pattern that starts with `!` leaves paths out."""
    wanted = [_path_pattern(p) for p in patterns if not p.startswith("!")]
    unwanted = [_path_pattern(p[1:]) for p in patterns if p.startswith("!")]
    return [
        path
        for path in paths
        if (not wanted or any(_first(pattern, [path]) for pattern in wanted))
        and not any(_first(pattern, [path]) for pattern in unwanted)
    ]
