"""Writes blocks as HTML."""

from collections.abc import Iterable, Sequence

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


def _span(text: str) -> str:
    tag = "code" if isinstance(text, Code) else "strong" if isinstance(text, Strong) else ""
    return f"<{tag}>{escape.html(text)}</{tag}>" if tag and text else escape.html(text)


def html_line(line: Line) -> str:
    return "".join(map(_span, spans(line)))


def _row(tag: str, cells: Sequence[Line], labels: int) -> str:
    openings = (f'<{tag} class="n">' if i >= labels else f"<{tag}>" for i in range(len(cells)))
    parts = (f"{at}{html_line(cell)}</{tag}>" for at, cell in zip(openings, cells, strict=True))
    return f"<tr>{''.join(parts)}</tr>"


def _diff(text: str) -> str:
    from aspect_ci.report.highlight import line_kinds

    lines = zip(line_kinds(text), text.expandtabs(4).split("\n"), strict=False)
    return "".join(f'<span class="{kind}">{escape.html(line)}\n</span>' for kind, line in lines)


def _block(block: Block) -> str:
    match block:
        case Heading(line):
            return f"<h3>{html_line(line)}</h3>"
        case Paragraph(line, small):
            return f'<p class="{"small" if small else ""}">{html_line(line)}</p>'
        case Bullets(lines):
            return f"<ul>{''.join(f'<li>{html_line(line)}</li>' for line in lines)}</ul>"
        case Table(header, rows, labels):
            head, body = _row("th", header, labels), "".join(_row("td", r, labels) for r in rows)
            table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
            return f'<div class="scroll" tabindex="0">{table}</div>'
        case Listing(text):
            return f'<pre class="diff">{_diff(text)}</pre>'
        case Link(text, url):
            return f'<p><a href="{escape.html(escape.url(url))}">{escape.html(text)}</a></p>'
        case Fold(title, blocks):
            return (
                f"<details><summary>{escape.html(title)}</summary>{html_blocks(blocks)}</details>"
            )


def html_blocks(blocks: Iterable[Block]) -> str:
    return "\n".join(map(_block, blocks))
