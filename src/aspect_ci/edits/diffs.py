"""Describes new file contents as a unified diff, and takes them apart by hunk."""

from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path

from aspect_ci.common.align import Span, changed_spans
from aspect_ci.common.errors import InputError
from aspect_ci.common.text import encode
from aspect_ci.edits.kinds import BadEdit
from aspect_ci.edits.tree import read, safe_path
from aspect_ci.records.answer import Change

_CONTEXT = 3


def describe(files: Mapping[str, bytes | None], root: Path) -> Change:
    """The files that differ from `root`, with their diff and counts. Tests are not guarded."""
    changed, text, added, removed = {}, [], 0, 0
    for path, before, after in _changed(files, root):
        changed[path] = after
        text.append(f"diff --git a/{path} b/{path}\n")
        if before is None or after is None:
            text.append(f"{'new' if before is None else 'deleted'} file mode 100644\n")
        diff, plus, minus = _file_diff(path, before, after)
        text.append(diff)
        added, removed = added + plus, removed + minus
    return Change(changed, "".join(text), added, removed, whole=changed)


def diff_texts(before: Mapping[str, str], after: Mapping[str, str]) -> str:
    """A unified diff between two sets of texts, by name."""

    def content(texts: Mapping[str, str], name: str) -> bytes | None:
        return encode(texts[name]) if name in texts else None

    names = {**before, **after}
    return "".join(_file_diff(n, content(before, n), content(after, n))[0] for n in names)


def _file_diff(path: str, before: bytes | None, after: bytes | None) -> tuple[str, int, int]:
    """The diff, and how many lines it adds and removes."""
    source = "/dev/null" if before is None else f"a/{path}"
    target = "/dev/null" if after is None else f"b/{path}"
    if _is_binary(before) or _is_binary(after):
        return f"Binary files {source} and {target} differ\n", 0, 0
    old, new = _lines(before), _lines(after)
    hunks, tab = _hunks(old, new), "\t" if " " in path else ""
    header = f"--- {source}{tab}\n+++ {target}{tab}\n" if hunks else ""
    return (
        header + "".join(line for hunk in hunks for line in _render(hunk, old, new)),
        sum(span.new_end - span.new_start for hunk in hunks for span in hunk),
        sum(span.old_end - span.old_start for hunk in hunks for span in hunk),
    )


def without_each_hunk(
    files: Mapping[str, bytes | None], root: Path
) -> Iterator[tuple[str, dict[str, bytes | None]]]:
    """For each hunk, `path:line` in the untouched file, and the change with that hunk undone."""
    changed = list(_changed(files, root))
    for path, before, after in changed:
        others = {other: content for other, _, content in changed if other != path}
        if before is None or after is None or _is_binary(before) or _is_binary(after):
            yield f"{path}:1", others
            continue
        old, new = _lines(before), _lines(after)
        for hunk in _hunks(old, new):
            first, last = hunk[0], hunk[-1]
            undone = old[first.old_start : last.old_end]
            content = b"".join(new[: first.new_start] + undone + new[last.new_end :])
            rest = {} if content == before else {path: content}
            yield f"{path}:{first.old_start + 1}", {**others, **rest}


def _changed(
    files: Mapping[str, bytes | None], root: Path
) -> Iterator[tuple[str, bytes | None, bytes | None]]:
    for path in sorted(files):
        try:
            before = read(root, safe_path(root, path))
        except BadEdit as error:
            raise InputError(str(error)) from None
        if before != files[path]:
            yield path, before, files[path]


def _is_binary(content: bytes | None) -> bool:
    return content is not None and b"\0" in content


def _lines(content: bytes | None) -> list[bytes]:
    return BytesIO(content or b"").readlines()


def _hunks(old: list[bytes], new: list[bytes]) -> list[list[Span]]:
    hunks: list[list[Span]] = []
    for span in changed_spans(old, new):
        if hunks and span.old_start - hunks[-1][-1].old_end <= 2 * _CONTEXT:
            hunks[-1].append(span)
        else:
            hunks.append([span])
    return hunks


def _render(hunk: list[Span], old: list[bytes], new: list[bytes]) -> Iterator[str]:
    first, last = hunk[0], hunk[-1]
    lead, trail = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
    at, end = first.old_start - lead, last.old_end + trail
    yield f"@@ -{_range(at, end)} +{_range(first.new_start - lead, last.new_end + trail)} @@\n"
    for span in hunk:
        yield from _marked(" ", old[at : span.old_start])
        yield from _marked("-", old[span.old_start : span.old_end])
        yield from _marked("+", new[span.new_start : span.new_end])
        at = span.old_end
    yield from _marked(" ", old[at:end])


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[bytes]) -> Iterator[str]:
    for line in lines:
        unended = "" if line.endswith(b"\n") else "\n\\ No newline at end of file\n"
        yield mark + line.decode(errors="replace") + unended
