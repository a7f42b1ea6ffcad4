"""Keeps text from users, models and tests inert in Markdown and HTML."""

import html as _html
import json
import re
from urllib.parse import quote, urlencode

from aspect_ci.common.text import fence_for

_MARKUP = re.compile(r"[\\`*_\[\]<>&~$#]|!$")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-=]|\+(?:\s|$)))")
# GitHub finds mentions, references, links and emoji after it has undone backslash escapes.
# Only a code span hides a word from that.
_LIVE = re.compile(r"@|#\d|gh-\d|://|www\.|:[\w+-]+:", re.IGNORECASE)
# Invisible characters that spell words and emoji: a joiner after a letter that is not ASCII, and
# the tags of a region's flag. Also emoji that are newer than Python's tables.
_SPELLING = re.compile(
    r"((?<=[^\x00-\x7f\u200c\u200d])[\u200c\u200d]"
    r"|\U0001f3f4[\U000e0030-\U000e007a]{3,6}\U000e007f|[\U0001f300-\U0001faff])"
)


def _visible(text: str) -> str:
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    """Line breaks become spaces, and other control characters become visible."""
    if text.isprintable():
        return text
    return "".join(p if n % 2 else _visible(p) for n, p in enumerate(_SPELLING.split(text)))


def code(text: str) -> str:
    text = one_line(text)
    if not text.strip():
        return text
    fence = fence_for(text, 1)
    pad = " " if text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def prose(text: str) -> str:
    text = one_line(text)
    if not _LIVE.search(text):
        return _MARKUP.sub(r"\\\g<0>", text)
    return " ".join(code(word) if _LIVE.search(word) else prose(word) for word in text.split(" "))


def paragraph(markdown: str) -> str:
    """An escaped line that can't start a list, a rule or indented code."""
    return _BLOCK_START.sub(r"\1\\", markdown.strip()).replace("\n", " ")


def table_cell(markdown: str) -> str:
    return markdown.replace("|", "\\|")


def url(address: str) -> str:
    return quote(address, safe=":/?#@&=+,;%", errors="backslashreplace")


def cell_address(task: str, model: str, arm: str, sample: int = 1) -> str:
    """Where a cell is in the page. `assets/address.js` reads it."""
    place = {"task": task, "by": model, "in": arm, "sample": sample}
    return "#" + urlencode(place, errors="replace")


def html(text: str) -> str:
    return _html.escape(one_line(text))


def script_data(data: object) -> str:
    """JSON that can't close the script element that holds it."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
