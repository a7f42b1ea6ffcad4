"""Where a task's solution works: its paths, and the functions and types that it changes."""

import re
from collections.abc import Iterable, Iterator

from aspect_ci.common.align import changed_spans
from aspect_ci.common.file_roles import is_code
from aspect_ci.common.text import decode, read_text, without_surrogates
from aspect_ci.records.suite import Task, Touches

_MOST_SYMBOLS = 40
_LONGEST_LINE = 200
# One pattern for all languages, as in git's hunk headers: it is quick, and near enough for aiming.
_DEFINITION = re.compile(
    r"""\s*+(?:(?:export|default|async|pub(?:\(\w+\))?|public|private|protected|static|abstract
        |final)\s+)*+
    (?:(?:def|class|function\*?|fn|func(?:\s*\([^)]*\))?|interface|struct|enum|trait|type|record
        |impl(?:<.*?>)?(?:\s+\S+\s+for)?)\s+([\w$]+)
    | (?:const|let|var)\s+([\w$]+)\s*=\s*(?:async\s*)?(?:function\b|\(.*=>)
    | (?!(?:if|for|while|switch|catch|return|else|new|match)\b)(?:[\w<>\[\],.?]+\s)?([\w$]+)
        \([^()]*\)[^;=()]*\{\s*$)
    | (?:export\s+)?(?:const\s+|let\s+|var\s+)?([\w$]+)\s*(?::[^=]+)?=(?!=)""",
    re.VERBOSE,
)
_STATEMENT = re.compile(r"\s*+[^)\]}#/*]")  # neither a comment nor the end of one above
_OUTSIDE = re.compile(r"^[/\\]|^.:|(^|[/\\])\.\.($|[/\\])")  # which `Touches` would refuse
_PATCHED_PATH = re.compile(r"^(?:--- a|\+\+\+ b)/([^\t\r\n]+)", re.MULTILINE)


def defined_by(line: str) -> list[str]:
    """The name that this line of code defines, if any."""
    found = _DEFINITION.match(line[:_LONGEST_LINE])
    return [found[found.lastindex]] if found and found.lastindex else []


def _symbols(lines: list[str], start: int, end: int) -> Iterator[str]:
    """What encloses these lines, going by indentation, and what they define."""
    depth = _LONGEST_LINE
    first = next((at for at in range(start, end) if _STATEMENT.match(lines[at])), -1)
    for line in reversed(lines[: first + 1]):
        text = line.lstrip()
        if _STATEMENT.match(text) and len(line) - len(text) < depth:
            yield from defined_by(line)
            if not (depth := len(line) - len(text)):
                break
    for line in lines[start:end]:
        yield from defined_by(line)


def changed_symbols(old: list[str], new: list[str]) -> Iterator[str]:
    for span in changed_spans(old, new):
        yield from _symbols(old, span.old_start, span.old_end)
        yield from _symbols(new, span.new_start, span.new_end)


def _touches(paths: Iterable[str], symbols: Iterable[str]) -> Touches:
    kept = {without_surrogates(path) for path in paths if not _OUTSIDE.search(path)}
    return Touches(paths=tuple(sorted(kept)), symbols=tuple(dict.fromkeys(symbols))[:_MOST_SYMBOLS])


def touches_of(task: Task) -> Touches:
    """From its solution or, failing that, its `files`."""
    symbols: list[str] = []
    if task.solution is not None:
        for path, data in task.solution.items():
            if is_code(path):
                file = task.tree.path / path
                before = read_text(file) if file.is_file() and not file.is_symlink() else ""
                symbols += changed_symbols(before.splitlines(), decode(data or b"").splitlines())
        return _touches(task.solution, symbols)
    patch = decode(task.patch or b"")
    for hunk in re.split(r"^@@ .*? @@ ?", patch, flags=re.MULTILINE)[1:]:
        heading, *lines = re.split(r"^(?:diff |--- a/)", hunk, flags=re.MULTILINE)[0].split("\n")
        old, new = ([heading, *(s[1:] for s in lines if s[:1] in (" ", mark))] for mark in "-+")
        symbols += changed_symbols(old, new)
    return _touches(_PATCHED_PATH.findall(patch) or task.files, symbols)
