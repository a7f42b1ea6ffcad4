"""Marks the lines of a diff for colouring, and finds its files."""

import re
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


def diff_files(diff: str) -> list[dict[str, object]]:
    """Each file's path, text, kinds of lines, and counts."""
    files: list[dict[str, object]] = []
    for text in filter(None, re.split(r"^(?=diff --git )", diff, flags=re.MULTILINE)):
        lines, kinds = text.removesuffix("\n").split("\n"), line_kinds(text)
        both = lines[0].removeprefix("diff --git ")  # "a/PATH b/PATH"
        header = 0
        if both != lines[0]:
            header = next((n for n, line in enumerate(lines) if line.startswith("@@")), len(lines))
        kinds = "h" * header + kinds[header:]
        counts = {"added": kinds.count("a"), "removed": kinds.count("d")}
        files.append({"path": both[2 : len(both) // 2], "text": text, "kinds": kinds, **counts})
    return files
