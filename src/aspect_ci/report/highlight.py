"""Marks the lines of a diff for colouring."""

from functools import cache

from pygments.lexers.diff import DiffLexer
from pygments.token import Generic

_KINDS = {
    Generic.Inserted: "a",
    Generic.Deleted: "d",
    Generic.Subheading: "h",
    Generic.Heading: "h",
}
_lexer = cache(DiffLexer)


def line_kinds(diff: str) -> str:
    """A letter for each line: added, deleted, heading or context."""
    text = diff.removesuffix("\n") + "\n"
    return "".join(
        _KINDS.get(token, "c")
        for at, token, value in _lexer().get_tokens_unprocessed(text)
        if value and (at == 0 or text[at - 1] == "\n")
    )
