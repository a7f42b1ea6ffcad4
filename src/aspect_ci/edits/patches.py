"""Reads a reference solution."""

import codecs
from dataclasses import replace
from pathlib import Path

from aspect_ci.common.errors import InputError
from aspect_ci.edits.binary import apply_binary
from aspect_ci.edits.guard import check_layout
from aspect_ci.edits.kinds import MAX_CHANGE, BadEdit, FileDiff, Hunk, NoMatch, Unclosed
from aspect_ci.edits.matching import Matcher
from aspect_ci.edits.text import to_bytes, to_lines
from aspect_ci.edits.tree import read, safe_path
from aspect_ci.edits.unified import DiffParser, starts_file

_REMEDY = (
    "Make the patch with `git diff` at the repo's root, on the commit that the task starts at."
)


def read_patch(patch: bytes, root: Path) -> dict[str, bytes | None]:
    """The files that a unified diff changes, as they are after it. File modes are not kept."""
    try:
        files = _apply(_parse(patch), root)
        check_layout(files, root)
        return {path: after for path, after in files.items() if after != read(root, path)}
    except BadEdit as error:
        raise InputError(f"{error} {_REMEDY}") from None
    except Unclosed:
        raise InputError(f"The patch ends in the middle of a hunk. {_REMEDY}") from None


def _parse(patch: bytes) -> list[FileDiff]:
    if len(patch) > MAX_CHANGE:
        raise BadEdit(f"The patch is larger than the limit of {MAX_CHANGE:,} bytes.")
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BadEdit("The patch is UTF-16, as PowerShell's > writes it; it must be UTF-8.")
    text = patch.decode("utf-8-sig", "surrogateescape")
    if text.count("\n") == text.count("\r\n"):  # an editor's doing: git ends its headers with LF
        text = text.replace("\r\n", "\n")
    parser = DiffParser(text.removesuffix("\n").split("\n"), fenced=False)
    diffs = []
    while parser.at < len(parser.lines):
        if starts_file(parser.lines, parser.at):
            diffs += parser.files()
        elif diffs and parser.lines[parser.at].startswith("@@ -"):
            raise BadEdit(f"Line {parser.at + 1}: the hunk before this one is damaged.")
        else:
            parser.at += 1
    if not diffs:
        raise BadEdit("It holds no unified diff.")
    return diffs


def _apply(diffs: list[FileDiff], root: Path) -> dict[str, bytes | None]:
    files: dict[str, bytes | None] = {}
    matcher = Matcher()
    for diff in diffs:
        old, new = (
            name if name is None else safe_path(root, name) for name in (diff.old, diff.new)
        )
        path = old or new
        if path is None:
            raise BadEdit("A diff both creates and deletes its file.")
        before = files[path] if path in files and not diff.copy else read(root, path)
        if (before is None) != (old is None):
            raise BadEdit(f"{path}: {'no such file' if old else 'the new file already exists'}.")
        if old and not diff.copy:
            files[old] = None
        if new:
            try:
                files[new] = _patched(before or b"", diff, matcher)
            except BadEdit as error:
                raise BadEdit(f"{path}: {error}") from None
    return files


def _patched(before: bytes, diff: FileDiff, matcher: Matcher) -> bytes:
    if diff.binary is not None:
        return apply_binary(diff.binary, before)
    try:
        return _byte_for_byte(before, diff.hunks)
    except NoMatch:
        lines = to_lines(before)
        matcher.patch(lines, [replace(h, old=_seen(h.old), new=_seen(h.new)) for h in diff.hunks])
        return to_bytes(lines, before)


def _byte_for_byte(before: bytes, hunks: list[Hunk]) -> bytes:
    """For a patch that fits exactly, which may then change line ends too."""
    text = before.decode(errors="surrogateescape")
    lines = text.removesuffix("\n").split("\n") if text else []
    unended = bool(text) and not text.endswith("\n")
    result, at = [], 0
    for hunk in hunks:
        start = hunk.start
        if start is None or not at <= start <= len(lines):
            raise NoMatch
        result += lines[at:start] + hunk.new
        at = start + len(hunk.old)
        if lines[start:at] != hunk.old:
            raise NoMatch
        if at == len(lines):
            unended = hunk.new_unended
    result += lines[at:]
    return ("\n".join(result) + "\n" * bool(result and not unended)).encode(
        errors="surrogateescape"
    )


def _seen(lines: list[str]) -> list[str]:
    raw = (
        line.removeprefix("\ufeff").rstrip("\r").encode(errors="surrogateescape") for line in lines
    )
    return [line.decode(errors="replace") for line in raw]
