"""Finds a solution's new lines in the text that a model is given."""

import re
from collections.abc import Iterable, Mapping

from aspect_ci.common.file_roles import is_manifest, is_prose
from aspect_ci.common.text import decode, read_text
from aspect_ci.records.suite import Files, Task

_SHORTEST = 10
_CODE = re.compile(r"[=(\[]|^(return|raise|throw)\b")
_NOT_TELLING = re.compile(r"#|//|/?\*|(import|from|using)\s")
# A fair request has to name what the hidden tests call.
_SIGNATURE = re.compile(
    r"(export |async |public |pub )*(def|class|function|func|fn|interface)\s|@"
    r"|\**\w+\??: .*|\w+=\S+,$"  # one of its parameters
)
_DOCSTRING = re.compile(r"""(^|:[ \t]*\r?\n)\s*+[ru]?("{3}|'{3}).*?\2""", re.DOTALL)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _text(task: Task, paths: Iterable[str]) -> str:
    files = (task.tree.path / path for path in paths if path in task.tree.blobs)
    return _squeezed("".join(read_text(f) for f in files if not f.is_symlink()))


def _new_lines(task: Task, solution: Files) -> list[str]:
    """Those that say something, and that the changed files did not hold before."""
    before = _text(task, solution)
    lines = (
        line.strip()
        for path, data in solution.items()
        if data and not (is_prose(path) or is_manifest(path))
        for line in _DOCSTRING.sub(r"\1", decode(data)).splitlines()
    )
    return [
        line
        for line in dict.fromkeys(lines)
        if len(_squeezed(line)) >= _SHORTEST
        and _CODE.search(line)
        and not _NOT_TELLING.match(line)
        and _squeezed(line) not in before
    ]


def leaks(task: Task, solution: Files, context: Mapping[str, str]) -> dict[str, list[str]]:
    """The lines that each place gives away. `context` holds the KB files and templates."""
    new = _new_lines(task, solution)
    request = _squeezed(" ".join([task.description, *task.expectations]))
    found = {"the request": [n for n in new if _squeezed(n) in request and not _SIGNATURE.match(n)]}
    for name, text in context.items():
        squeezed = _squeezed(text)
        found[name] = [line for line in new if _squeezed(line) in squeezed]
    if any(found.values()):  # a KB may rightly quote an idiom that the repo already uses
        suffixes = tuple({f".{path.rpartition('.')[2]}" for path in solution if not is_prose(path)})
        repo = _text(task, (path for path in task.tree.blobs if path.endswith(suffixes)))
        found = {
            name: [n for n in lines if _squeezed(n) not in repo] for name, lines in found.items()
        }
    # Solutions reuse lines from the files beside them, but not most of theirs.
    shown = _text(task, task.files)
    copied = [line for line in new if _squeezed(line) in shown]
    if len(copied) >= 3 and len(copied) > 0.75 * len(new):
        found["the files shown"] = copied
    return {name: lines for name, lines in found.items() if lines}
