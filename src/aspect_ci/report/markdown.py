"""Writes blocks as GitHub-flavoured Markdown."""

from collections.abc import Iterable

from aspect_ci.common.text import code_block
from aspect_ci.report import escape
from aspect_ci.report.blocks import (
    Block,
    Bullets,
    Code,
    Fold,
    Heading,
    Line,
    Link,
    Listing,
    Paragraph,
    Strong,
    Table,
    spans,
)
from aspect_ci.report.html_blocks import html_line


def _span(text: str) -> str:
    if isinstance(text, Code):
        return escape.code(text)
    return f"**{escape.prose(text)}**" if isinstance(text, Strong) else escape.prose(text)


def _line(line: Line) -> str:
    return "".join(map(_span, spans(line)))


def _row(cells: Iterable[Line]) -> str:
    return f"| {' | '.join(escape.table_cell(_line(cell)) for cell in cells)} |"


def _block(block: Block) -> str:
    match block:
        case Heading(line, level):
            return f"{'#' * level} {_line(line)}"
        case Paragraph(line, small):
            return f"<sub>{_line(line)}</sub>" if small else escape.paragraph(_line(line))
        case Bullets(lines):
            return "\n".join(f"- {escape.paragraph(_line(line))}" for line in lines)
        case Table(header, rows, labels):
            rule = "|" + ":--|" * labels + "--:|" * (len(header) - labels)
            return "\n".join([_row(header), rule, *map(_row, rows)])
        case Listing(text, language):
            return code_block(text, language)
        case Link(text, url):
            return f"[{escape.prose(text)}]({escape.url(url)})"
        case Fold(title, blocks):
            inner = markdown(blocks)
            return f"<details><summary>{html_line(title)}</summary>\n\n{inner}\n</details>"


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"
