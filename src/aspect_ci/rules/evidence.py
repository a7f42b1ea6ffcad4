"""What checks and the judge see of an answer."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from aspect_ci.common.align import changed_spans
from aspect_ci.records.rules import Example

_SEPARATOR = re.compile(r"&&|\|\||[;|\n(]")


@dataclass(frozen=True)
class Evidence:
    added: Mapping[str, tuple[str, ...]]  # each changed file's blocks of new lines
    commands: tuple[str, ...] | None = None  # None for a plain model
    skills: tuple[str, ...] | None = None

    @classmethod
    def of_example(cls, example: Example) -> Self:
        added = {path: (text,) for path, text in example.files.items()}
        return cls(added, example.commands, example.skills)

    @property
    def simple_commands(self) -> list[str]:
        """Each command whole, and from each of its parts on, so that `^` works after `cd x &&`."""
        return [
            command[start:].strip().partition("\n")[0]
            for command in self.commands or ()
            for start in (0, *(found.end() for found in _SEPARATOR.finditer(command[:10_000])))
        ]


def added_blocks(files: Mapping[str, tuple[str, str]]) -> dict[str, tuple[str, ...]]:
    """From each file's text before and after. A line that only moved or was indented is not new."""
    spans, removed = {}, Counter[str]()
    for path, texts in files.items():
        old, new = (text.replace("\r\n", "\n").split("\n") for text in texts)
        found = changed_spans(old, new)
        spans[path] = [new[span.new_start : span.new_end] for span in found]
        removed.update(line.strip() for s in found for line in old[s.old_start : s.old_end])

    def blocks(lines: list[str]) -> list[str]:
        kept: list[list[str]] = [[]]
        for line in lines:
            if line.strip() and removed[line.strip()] > 0:
                removed[line.strip()] -= 1
                kept.append([])
            else:
                kept[-1].append(line)
        return ["\n".join(block) for block in kept if block]

    return {
        path: tuple(block for lines in found for block in blocks(lines))
        for path, found in spans.items()
    }
