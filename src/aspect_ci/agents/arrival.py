"""Sees which lines of a KB are in what an agent sends to its model."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256

from aspect_ci.agents.placement import Placement
from aspect_ci.common.text import read_text
from aspect_ci.records.suite import Tree

_LONG = 24  # characters: a shorter line could be part of any text, so it must stand alone
_LARGEST_FILE = 1 << 20
_WORD = re.compile(r"\w")
# How tools mark a file's lines: `12:`, `12→`, `12<tab>` or `path:12:`.
_NUMBERED = re.compile(r"^(\S+?:)?\d+(?:[:→|] ?| )")


def _plain_lines(texts: Iterable[str]) -> set[str]:
    return {" ".join(line.split()) for text in texts for line in text.splitlines()}


def lines_of(texts: Iterable[str]) -> set[str]:
    """The lines that say something, with their white space evened out."""
    return {line for line in _plain_lines(texts) if _WORD.search(line)}


def distinctive_lines(placement: Placement, tree: Tree, request: str) -> set[str]:
    """The KB's lines, less those that could also arrive from the request or from the code."""
    lines = lines_of(placement.texts)
    asked = " ".join(request.split())
    lines = {line for line in lines - lines_of([request]) if len(line) < _LONG or line not in asked}
    for path in tree.blobs if lines else ():
        file = tree.path / path
        if not (placement.holds(path) or file.is_symlink() or file.stat().st_size > _LARGEST_FILE):
            lines -= _plain_lines([read_text(file)])
    return lines


def marks(lines: Iterable[str]) -> tuple[str, ...]:
    """Short names for lines, to store in their place."""
    return tuple(sorted(sha256(line.encode()).hexdigest()[:12] for line in lines))


def _strings(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        match pending.pop():
            case str(text):
                yield text
                if text.startswith(("{", "[")):  # a tool's result may be JSON in a string
                    with suppress(ValueError, RecursionError):
                        pending.append(json.loads(text))
            case {"role": "assistant"}:
                pass  # what the model wrote itself
            case dict(mapping):
                pending += mapping.values()
            case list(items):
                pending += items


class Arrival:
    def __init__(self, lines: set[str]) -> None:
        self.seen: set[str] = set()
        self._awaited = set(lines)
        self._read: set[str] = set()  # each call repeats the conversation so far

    def read(self, body: object) -> None:
        if not self._awaited:
            return
        new = set(_strings(body)) - self._read
        self._read |= new
        sent = _plain_lines(new)
        found = self._awaited & (sent | {_NUMBERED.sub("", line) for line in sent})
        text = "\n".join(sent)
        found |= {line for line in self._awaited - found if len(line) >= _LONG and line in text}
        self.seen |= found
        self._awaited -= found
