"""Applies an answer's edits, in order, to copies of the files in memory."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from aspect_ci.common.file_roles import is_prose
from aspect_ci.edits.elision import check_no_placeholder, is_fragment, resembles
from aspect_ci.edits.guard import is_protected
from aspect_ci.edits.kinds import (
    MAX_CHANGE,
    BadEdit,
    Edit,
    FileDiff,
    NoMatch,
    SearchBlock,
    WholeFile,
)
from aspect_ci.edits.matching import Matcher, readings
from aspect_ci.edits.text import to_bytes, to_lines
from aspect_ci.edits.tree import Scope, is_file, read, safe_path


class _Protected(Exception):
    """The edit is to a test or to test settings."""


def apply_edits(edits: Iterable[Edit], scope: Scope) -> tuple[dict[str, bytes | None], set[str]]:
    """The new contents, and the protected paths. An edit to one of those need not fit."""
    source, tests, protected = _Draft(scope, guard=True), _Draft(scope, guard=False), set()
    for edit in edits:
        try:
            source.apply(edit)
        except _Protected as found:
            protected.add(found.args[0])
            with suppress(BadEdit):
                tests.apply(edit)
    files = {path: source.content(path) for path in sorted(source.edited)}
    for path in tests.edited & protected:
        with suppress(BadEdit):
            files[path] = tests.content(path)
    return files, protected


class _Draft:
    def __init__(self, scope: Scope, guard: bool) -> None:
        self.scope, self._guard = scope, guard
        self._originals: dict[str, bytes] = {}
        self._size = 0
        self._lines: dict[str, list[str] | None] = {}
        self.edited: set[str] = set()
        self._matcher = Matcher()

    def apply(self, edit: Edit) -> None:
        if isinstance(edit, WholeFile):
            self._whole_file(edit)
        elif isinstance(edit, SearchBlock):
            self._block(edit)
        else:
            self._diff(edit)

    def content(self, path: str) -> bytes | None:
        lines, original = self._lines[path], self._originals.get(path, b"")
        if lines is None:
            return None
        with _about(path):
            check_no_placeholder(to_lines(original), lines)
            return to_bytes(lines, original)

    def _whole_file(self, edit: WholeFile) -> None:
        path = self._allowed(self._new_path(edit.path))
        if self._open(path) is None:
            meant = self._existing_path(edit.path)
            if (other := self._open(meant)) and resembles(other, edit.lines):
                path = self._allowed(meant)
            elif other and not edit.declared:
                raise BadEdit(f"{path}: ambiguous: it may be a new file, or mean {meant}.")
        old = self._open(path)
        if self._is_unseen_prose(path):
            self._create(path, edit.lines)
            return
        with _about(path):
            if path in self.edited and old != edit.lines:
                raise BadEdit("the answer gives more than one version of it.")
            if old:
                check_no_placeholder(old, edit.lines)
                if is_fragment(old, edit.lines, edit.declared):
                    raise BadEdit("the answer gives a piece of it, and not where that goes.")
        self._set(path, list(edit.lines))

    def _block(self, block: SearchBlock) -> None:
        with _about(block.path or "The answer"):
            search, content = readings(block.lines)[-1]
        if not any(map(str.strip, search)):
            if block.path is None and len(block.nearby) != 1:
                raise BadEdit("A block with an empty SEARCH does not say which file it creates.")
            self._create(block.path or block.nearby[0], content)
            return
        path = self._only_match(block) if block.path is None else self._existing_path(block.path)
        lines = self._require(self._allowed(path))
        with _about(path), self._or_append(path, search, content):
            self._matcher.block(lines, block.lines).apply(lines)
        self.edited.add(path)

    def _create(self, name: str, content: list[str]) -> None:
        """To a file that exists but that the model was not shown, this appends."""
        path = self._allowed(self._new_path(name))
        old = self._open(path) or []
        if resembles(old, content) and (path in self.scope.shown or len(content) >= len(old)):
            self._set(path, list(content))
        elif path not in self.scope.shown:
            self._set(path, old + content)
        else:
            raise BadEdit(f"{path}: the answer creates it, but it exists with other contents.")

    def _diff(self, diff: FileDiff) -> None:
        added = [line for hunk in diff.hunks for line in hunk.new]
        if diff.old is None:
            self._create(diff.new or "", added)
            return
        source = self._allowed(self._existing_path(diff.old))
        if diff.new is None:
            self._require(source)
            self._set(source, None)
            return
        target = source if diff.new == diff.old else self._new_path(diff.new)
        if self._open(source) is None and diff.hunks and not any(hunk.old for hunk in diff.hunks):
            self._set(source, [])  # a new file, without /dev/null in its header
        lines = list(self._require(source))
        if target != source:
            if self._open(target) is not None:
                raise BadEdit(f"{target}: the answer moves a file here, but one exists.")
            self._remember(target, self._originals.get(source, b""))
            if not diff.copy:
                self._set(source, None)
        removed = [line for hunk in diff.hunks for line in hunk.old]
        with _about(source), self._or_append(target, removed, added):
            self._matcher.patch(lines, diff.hunks)
            self._set(target, lines)

    def _is_unseen_prose(self, path: str) -> bool:
        return is_prose(path) and path not in self.scope.shown and bool(self._open(path))

    @contextmanager
    def _or_append(self, path: str, old: list[str], new: list[str]) -> Iterator[None]:
        """A model can only guess at a changelog that it was not shown. If wrong, it appends."""
        try:
            yield
        except BadEdit:
            if not self._is_unseen_prose(path):
                raise
            guessed = set(old)
            self._set(path, self._require(path) + [line for line in new if line not in guessed])

    def _only_match(self, block: SearchBlock) -> str:
        """The file for a block that names none: the one that holds its search text."""
        for names in (block.nearby, self.scope.shown):
            matches = []
            for path in dict.fromkeys(map(self._existing_path, filter(self._may_mean, names))):
                lines = self._require(path)
                with _about(path), suppress(NoMatch):
                    self._matcher.block(lines, block.lines)
                    matches.append(path)
            if len(matches) > 1:
                raise BadEdit(
                    f"A SEARCH block is ambiguous: it fits {matches[0]} and {matches[1]}."
                )
            if matches:
                return matches[0]
        raise BadEdit("A SEARCH block names no file, and matches none that the task shows.")

    def _may_mean(self, name: str) -> bool:
        try:
            return self._open(self._existing_path(name)) is not None
        except BadEdit:
            return False

    def _existing_path(self, name: str) -> str:
        """The path as given or, failing that, the one file whose path it shortens."""
        root = self.scope.root
        path = safe_path(root, name)
        if self._lines.get(path) is not None or is_file(root, path):
            return path
        others = {shown for shown in self.scope.shown if shown.endswith("/" + path)}
        others.add(posixpath.normpath(posixpath.join(self.scope.workdir, path)))
        if path.startswith(("a/", "b/")):
            others.add(path[2:])
        found = [other for other in others if other in self.edited or is_file(root, other)]
        return found[0] if len(found) == 1 else path

    def _new_path(self, name: str) -> str:
        """From the working folder, if the path's first folder is only there."""
        root, workdir = self.scope.root, self.scope.workdir
        path = safe_path(root, name)
        top, slash, _ = path.partition("/")
        if slash and not os.path.exists(root / top) and os.path.isdir(root / workdir / top):
            return safe_path(root, posixpath.join(workdir, path))
        return path

    def _allowed(self, path: str) -> str:
        if self._guard and is_protected(path, self.scope):
            raise _Protected(path)
        return path

    def _open(self, path: str) -> list[str] | None:
        if path not in self._lines:
            content = read(self.scope.root, path)
            self._remember(path, content or b"")
            with _about(path):
                self._lines[path] = None if content is None else to_lines(content)
        return self._lines[path]

    def _remember(self, path: str, original: bytes) -> None:
        self._originals[path] = original
        self._size += len(original)
        if self._size > MAX_CHANGE:
            raise BadEdit(f"The edited files hold more than the limit of {MAX_CHANGE:,} bytes.")

    def _require(self, path: str) -> list[str]:
        lines = self._open(path)
        if lines is None:
            raise BadEdit(f"{path}: no such file.")
        return lines

    def _set(self, path: str, lines: list[str] | None) -> None:
        self._lines[path] = lines
        self.edited.add(path)


@contextmanager
def _about(path: str) -> Iterator[None]:
    try:
        yield
    except BadEdit as error:
        raise BadEdit(f"{path}: {error}") from None
