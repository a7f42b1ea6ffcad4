"""Takes a model's reasoning out of its answer, since the drafts in it are not edits."""

import re
from collections.abc import Callable

from aspect_ci.edits.kinds import BadEdit, Unclosed

_NAME = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_START = re.compile(rf"^[ \t]*(<{_NAME}>|\[THINK\]|◁think▷|<\|channel\|>analysis)", re.MULTILINE)
_END = re.compile(rf"</{_NAME}>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>")
_MOST_ENDS = 20


def without_reasoning(text: str, parse: Callable[[str], object]) -> str:
    """A chat template often holds the opening tag, so the answer may have only the closing one."""
    if _START.match(text.lstrip()):
        if not (end := _END.search(text)):
            raise Unclosed("its reasoning")
        text = text[end.end() :]
    for end, _ in zip(_END.finditer(text), range(_MOST_ENDS), strict=False):
        before, after = text[: end.start()], text[end.end() :]
        line = before.rpartition("\n")[2]
        ends_line = not after.partition("\n")[0].strip() and not line.startswith(("+", "-", " "))
        quoted = _fault(parse, before) is Unclosed and _fault(parse, text) is None  # by an edit
        if (not line or ends_line or end[0].startswith("<|")) and not quoted:
            start = _START.search(before)
            return (before[: start.start()] if start else "") + after
    return text


def _fault(parse: Callable[[str], object], text: str) -> type[Exception] | None:
    try:
        parse(text)
    except (BadEdit, Unclosed) as error:
        return type(error)
    return None
