"""How much a report may show. Whatever is cut is counted, never dropped in silence."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from aspect_ci.report.blocks import Block, Bullets, Code, Line, Paragraph, Table
from aspect_ci.report.numbers import count


def clip(text: str, width: int) -> str:
    """Cut the middle: a test id ends with its name, and a message starts with its kind."""
    if len(text) <= width:
        return text
    return f"{text[: width // 2]}…{text[-(width // 2 - 1) :]}"


def more(left: int, noun: str) -> list[Block]:
    line = f"… and {count(left, f'more {noun}')} in the full report."
    return [Paragraph(line)] if left > 0 else []


class Limits(NamedTuple):
    rows: int = sys.maxsize  # of a list that is shown open
    folded: int = sys.maxsize  # rows of a list that is folded
    width: int = 400  # characters of a name or a message
    totals: int = sys.maxsize  # with more pairs of repo and model, their tables are folded

    def code(self, text: str) -> Code:
        return Code(clip(text.strip(), self.width))

    def unfolded(self) -> "Limits":
        return self._replace(rows=self.folded)

    def bullets(self, lines: Sequence[Line], noun: str) -> list[Block]:
        return [Bullets(lines[: self.rows]), *more(len(lines) - self.rows, noun)] if lines else []

    def table(self, header: Sequence[Line], rows: Sequence[Sequence[Line]], at: int) -> list[Block]:
        return [Table(header, rows[: self.rows], at), *more(len(rows) - self.rows, "row")]
