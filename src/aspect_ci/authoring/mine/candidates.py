"""Sifts history, without running anything, for changes that could be tasks."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from aspect_ci.authoring.mine.git_log import ChangedLines, Commit, GitLog
from aspect_ci.common.file_roles import is_manifest, is_prose, is_test_file
from aspect_ci.common.store import digest

_MOST_MERGED = 30
_MOST_FILES = 100
_NOT_SOURCE = re.compile(
    r"(^|/)\.|^(docs?|examples?|benchmarks?|changelog\.d|changes|news(fragments)?)/|"
    r"(^|/)LICENSE$|\.(png|jpe?g|gif|svg|mo|po)$"
)
_CHANGELOG = re.compile(
    r"(^|/)((changes|changelog|history|news|release.?notes)(\.(md|rst|txt))?|"
    r"(changelog\.d|changes|news(fragments)?|\.changeset)/[^/]+\.(md|rst|txt))$",
    re.IGNORECASE,
)
_NOT_DOCS = re.compile(r"^\.|(^|/)(authors|contribut|credits|thanks|licen[sc]e)[^/]*$", re.I)
_REVERT = re.compile(r"(merge pull request .*\s+)?revert\b", re.IGNORECASE)
_REVERTED = re.compile(r"This reverts commit ([0-9a-f]{40,64})")
_RELEASE = re.compile(
    r"(chore(\(.*\))?: )?((bump|release|prepare|start)\b.*\b)?v?\d+\.\d+(\.\d+)?\S*( \(#\d+\))?",
    re.IGNORECASE,
)
_VERSION_LINE = re.compile(r"(?i)version\w*\W.*\d+[.,] ?\d+|^\s*$")
_PULL = re.compile(r"^Merge pull request #(\d+)|\(#(\d+)\)$")
_TRUNK = r"(main|master|stable|dev|develop|trunk|v?\d+\.[\w.-]*|release[\w./-]*)"
_SYNC = re.compile(rf"merge (remote-tracking )?(branch |tag )?['`]?(\w+/)?{_TRUNK}\b(?![/-])", re.I)


@dataclass(frozen=True)
class Limits:
    files: int = 5  # of source
    lines: int = 300  # of source, added and removed


@dataclass(frozen=True)
class Dropped:
    commit: Commit
    kind: str
    detail: str = ""


@dataclass(frozen=True)
class Candidate:
    commit: Commit
    merged: tuple[Commit, ...]
    source: tuple[str, ...]
    tests: tuple[str, ...]
    changelog: str  # what the commit adds to one
    docs: tuple[str, ...]  # the other prose files that it changes

    @property
    def messages(self) -> list[str]:
        return [self.commit.message, *(c.message for c in self.merged if len(c.parents) == 1)]


def _pull_number(commit: Commit) -> int | None:
    found = _PULL.search(commit.subject)
    return int(found[1] or found[2]) if found else None


def _same_but_for_layout(edit: ChangedLines) -> bool:
    before, after = (
        re.sub(r"""[\s'"(),;\\]""", "", "".join(lines)) for lines in (edit.removed, edit.added)
    )
    return before == after


def _joins_branches(commit: Commit, merged: list[Commit]) -> bool:
    if len(commit.parents) < 2:
        return False
    pulls = [c for c in merged if _pull_number(c) not in (None, _pull_number(commit))]
    others = len(pulls) > 1 or any(len(c.parents) > 1 for c in pulls)
    return others or len(merged) >= _MOST_MERGED or bool(_SYNC.match(commit.subject))


class Sifter:
    """`taken` are the ids, whole or short, of commits that are tasks already or are skipped."""

    def __init__(
        self, history: GitLog, workdir: str, limits: Limits, taken: Collection[str]
    ) -> None:
        self._history, self._limits, self._taken = history, limits, tuple(taken)
        self._workdir = "" if workdir == "." else f"{workdir}/"
        self._covered: set[str] = set()  # by a merge that stands for them
        self._reverted: set[str] = set()
        self._changes: dict[str, str] = {}  # to the commit that first made each
        self.read = 0

    def sift(self, head: str) -> Iterator[Candidate | Dropped]:
        """Says nothing of commits that don't change both source and tests."""
        history = self._history
        for commit in history.named(self._taken):
            if commit.parents:
                self._changes[self._name(history.changed_lines(commit, self._split(commit)[0]))] = (
                    commit.id
                )
        for commit in history.commits(head):
            self.read += 1
            self._reverted.update(_REVERTED.findall(commit.message))
            source, tests = self._split(commit)
            wanted = source and any(path.startswith(self._workdir) for path in tests)
            if wanted and commit.parents and commit.id not in self._covered:
                yield from self._judge(commit, source, tests)

    def _split(self, commit: Commit) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Its source files, and its test files."""
        others = (path for path in commit.paths if not is_test_file(path))
        others = (path for path in others if not (is_prose(path) or is_manifest(path)))
        source = (p for p in others if not _NOT_SOURCE.search(p.removeprefix(self._workdir)))
        return tuple(source), tuple(filter(is_test_file, commit.paths))

    def _judge(
        self, commit: Commit, source: tuple[str, ...], tests: tuple[str, ...]
    ) -> Iterator[Candidate | Dropped]:
        history = self._history
        merged = history.merged_by(commit, _MOST_MERGED)
        ids = {commit.id, *(other.id for other in merged)}
        if commit.id.startswith(self._taken):
            self._covered |= ids
            return
        if _joins_branches(commit, merged) or any(one.startswith(self._taken) for one in ids):
            return  # its commits are looked at one by one
        if len(source) > self._limits.files or len(commit.paths) > _MOST_FILES:
            detail = f"{len(source)} source files of {len(commit.paths)}"
            yield Dropped(commit, "too large", detail)
            return
        edit = history.changed_lines(commit, source)
        if (size := len(edit.added) + len(edit.removed)) > self._limits.lines:
            yield Dropped(commit, "too large", f"{size} source lines")
            return
        self._covered |= ids
        first = self._changes.setdefault(self._name(edit), commit.id)
        if _REVERT.match(commit.message) or _REVERTED.search(commit.message):
            yield Dropped(commit, "revert")
        elif ids & self._reverted:
            yield Dropped(commit, "reverted later")
        elif _same_but_for_layout(edit) and _same_but_for_layout(
            history.changed_lines(commit, tests)
        ):
            yield Dropped(commit, "formatting")
        elif _RELEASE.fullmatch(commit.subject) or all(
            map(_VERSION_LINE.search, edit.added or "-")
        ):
            yield Dropped(commit, "version bump")
        elif first != commit.id:
            yield Dropped(commit, "duplicate", f"the same change as {first[:8]}")
        else:
            notes = history.changed_lines(commit, tuple(filter(_CHANGELOG.search, commit.paths)))
            changelog = "" if len(notes.removed) > 3 else "\n".join(notes.added)
            prose = (p for p in commit.paths if is_prose(p) and not _CHANGELOG.search(p))
            docs = tuple(p for p in prose if not (is_test_file(p) or _NOT_DOCS.search(p)))
            yield Candidate(commit, tuple(merged), source, tests, changelog, docs)

    @staticmethod
    def _name(edit: ChangedLines) -> str:
        return digest(edit.removed, edit.added)
