"""A report as plain data. Nothing here is escaped: each format does that as it writes."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from aspect_ci.records.base import CellId


class Code(str):
    """A name or a message from a user, a model or a test."""


class CellLink(Code):
    """A name that opens a cell in the page. Elsewhere it is only a name."""

    cell: CellId

    @classmethod
    def to(cls, cell: CellId, text: str) -> Self:
        link = cls(text)
        link.cell = cell
        return link


class Strong(str):
    """Our own words, stressed."""


Line = str | tuple[str, ...]


def spans(line: Line) -> tuple[str, ...]:
    return (line,) if isinstance(line, str) else line


def plain(line: Line) -> str:
    return "".join(spans(line))


class Heading(NamedTuple):
    line: Line
    level: int = 4


class Paragraph(NamedTuple):
    line: Line
    small: bool = False


class NextStep(Paragraph):
    """What the reader should do. The page makes it stand out."""


class Bullets(NamedTuple):
    lines: Sequence[Line]


class Table(NamedTuple):
    header: Sequence[Line]
    rows: Sequence[Sequence[Line]]
    labels: int  # how many leading columns hold words; the rest hold numbers


class Listing(NamedTuple):
    text: str
    language: str = "diff"


class Link(NamedTuple):
    text: str
    url: str


class Fold(NamedTuple):
    title: Line
    blocks: Sequence["Block"]


Block = Heading | Paragraph | Bullets | Table | Listing | Link | Fold
