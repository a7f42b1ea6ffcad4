"""The edits that an answer can ask for, the ways that they fail, and their limits."""

from dataclasses import dataclass, field

MAX_EDITS = 2_000  # blocks and hunks in an answer
MAX_FILES = 5_000  # in a change
MAX_FILE = 10_000_000  # bytes, before and after
MAX_CHANGE = 50_000_000  # bytes in all changed files, before and after together
MAX_SEARCHED = 2_000_000_000  # characters searched for one answer, with a charge for each line


class BadEdit(Exception):
    """An edit that can't be applied safely."""


class NoMatch(BadEdit):
    """The text to replace is not in the file."""


class Ambiguous(BadEdit):
    """The text to replace is in the file more than once."""


class Unclosed(Exception):
    """The answer ends in the middle of an edit."""


@dataclass(frozen=True)
class WholeFile:
    path: str
    lines: list[str]
    declared: bool  # by a `filepath:` comment, and not just named above the fence


@dataclass(frozen=True)
class SearchBlock:
    """What stands between the SEARCH and REPLACE markers."""

    path: str | None
    lines: list[str]
    nearby: tuple[str, ...] = ()  # without a path, the files that the answer last spoke of


@dataclass
class Hunk:
    start: int | None  # the index of its first old line, as its header claims
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    anchors: tuple[str, ...] = ()  # lines that it comes after, as in `@@ def f():`, outermost first
    at_end: bool = False  # of the file


@dataclass
class FileDiff:
    old: str | None  # None creates
    new: str | None  # None deletes
    hunks: list[Hunk] = field(default_factory=list)
    copy: bool = False


Edit = WholeFile | SearchBlock | FileDiff
