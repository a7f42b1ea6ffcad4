"""Takes a model's reasoning out of its answer, since the drafts in it are not edits."""

import re
from collections.abc import Callable
from itertools import islice

from aspect_ci.edits.kinds import BadEdit, Edit, Unclosed

_NAME = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_START = re.compile(rf"^[ \t]*(<{_NAME}>|\[THINK\]|◁think▷|<\|channel\|>analysis)", re.MULTILINE)
_END = re.compile(rf"</{_NAME}>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>")
_MOST_ENDS = 20


def without_reasoning(text: str, parse: Callable[[str], list[Edit]]) -> str:
    """A chat template often holds the opening tag, so the answer may have only the closing one."""
    if _START.match(text.lstrip()):
        if not (end := _END.search(text)):
            raise Unclosed("its reasoning")
        text = text[end.end() :]
    for end in islice(_END.finditer(text), _MOST_ENDS):
        before, after = text[: end.start()], text[end.end() :]
        start, line = _START.search(before), before.rpartition("\n")[2]
        if line and not start and not end[0].startswith("<|"):
            # After other words it may be only mentioned, in a sentence or in a hunk.
            ends_line = not after.partition("\n")[0].strip()
            if not ends_line or line.startswith(("+", "-", " ")) or not _edits(parse, after):
                continue
        is_in_an_edit = _edits(parse, before) is None and _edits(parse, text) is not None
        if not is_in_an_edit:
            return (before[: start.start()] if start else "") + after
    return text


def _edits(parse: Callable[[str], list[Edit]], text: str) -> list[Edit] | None:
    """None if the text can't be read, as when it stops inside a block."""
    try:
        return parse(text)
    except (BadEdit, Unclosed):
        return None
