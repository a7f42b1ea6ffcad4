"""Writes blocks for a terminal or a log."""

from collections.abc import Iterable

from aspect_ci.common.log_text import log_text
from aspect_ci.report.blocks import Block, Bullets, Heading, Line, Paragraph, Table, plain
from aspect_ci.report.escape import one_line


def _line(line: Line) -> str:
    return one_line(plain(line))


def _table(table: Table) -> str:
    from tabulate import tabulate

    return tabulate(
        [[_line(cell) for cell in row] for row in table.rows],
        [_line(cell) for cell in table.header],
        disable_numparse=True,
        colalign=["left" if i < table.labels else "right" for i in range(len(table.header))],
    )


def console(blocks: Iterable[Block]) -> str:
    """Folded detail is left to the files."""
    parts = []
    for block in blocks:
        if isinstance(block, Heading | Paragraph):
            parts.append(_line(block.line))
        elif isinstance(block, Bullets):
            parts.append("\n".join(f"- {_line(line)}" for line in block.lines))
        elif isinstance(block, Table):
            parts.append(_table(block))
    return log_text("\n\n".join(parts))
