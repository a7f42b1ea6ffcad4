"""Writes blocks as HTML."""

from collections.abc import Iterable, Sequence

from aspect_ci.report import escape
from aspect_ci.report.blocks import (
    Block,
    Bullets,
    CellLink,
    Code,
    Fold,
    Heading,
    Line,
    Link,
    Listing,
    NextStep,
    Paragraph,
    Strong,
    Table,
    plain,
    spans,
)


def _span(text: str) -> str:
    if isinstance(text, CellLink):
        repo, task, model, arm, sample = text.cell
        address = escape.cell_address(f"{repo}/{task}", model, arm, sample)
        return f'<a href="{escape.html(address)}">{_span(Code(text))}</a>'
    tag = "code" if isinstance(text, Code) else "strong" if isinstance(text, Strong) else ""
    return f"<{tag}>{escape.html(text)}</{tag}>" if tag and text else escape.html(text)


def html_line(line: Line) -> str:
    return "".join(map(_span, spans(line)))


def _table(table: Table) -> str:
    # Each cell carries its column's name, for narrow screens that stack a row's cells.
    marks = [
        ' class="n"' * (n >= table.labels) + f' data-column="{escape.html(plain(title))}"'
        for n, title in enumerate(table.header)
    ]

    def row(tag: str, cells: Sequence[Line]) -> str:
        pairs = zip(marks, map(html_line, cells), strict=True)
        return f"<tr>{''.join(f'<{tag}{mark}>{text}</{tag}>' for mark, text in pairs)}</tr>"

    body = "".join(row("td", cells) for cells in table.rows)
    return f"<table><thead>{row('th', table.header)}</thead><tbody>{body}</tbody></table>"


def _diff(text: str) -> str:
    from aspect_ci.report.highlight import line_kinds

    lines = zip(line_kinds(text), text.expandtabs(4).split("\n"), strict=False)
    return "".join(f'<span class="{kind}">{escape.html(line)}\n</span>' for kind, line in lines)


def _block(block: Block) -> str:
    match block:
        case Heading(line):
            return f"<h3>{html_line(line)}</h3>"
        case NextStep(line):
            return f'<p class="next">{html_line(line)}</p>'
        case Paragraph(line, small):
            return f'<p class="{"small" if small else ""}">{html_line(line)}</p>'
        case Bullets(lines):
            return f"<ul>{''.join(f'<li>{html_line(line)}</li>' for line in lines)}</ul>"
        case Table():
            return f'<div class="scroll">{_table(block)}</div>'
        case Listing(text):
            return f'<pre class="diff">{_diff(text)}</pre>'
        case Link(text, url):
            return f'<p><a href="{escape.html(escape.url(url))}">{escape.html(text)}</a></p>'
        case Fold(title, blocks):
            return f"<details><summary>{html_line(title)}</summary>{html_blocks(blocks)}</details>"


def html_blocks(blocks: Iterable[Block]) -> str:
    return "\n".join(map(_block, blocks))
