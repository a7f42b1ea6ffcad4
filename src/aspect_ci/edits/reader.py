"""From what a model said to a change, or to the reason that there is none."""

import base64
import re
from functools import cache, partial

from aspect_ci.common.text import without_surrogates
from aspect_ci.edits.draft import apply_edits
from aspect_ci.edits.guard import guarded, to_change
from aspect_ci.edits.kinds import MAX_CHANGE, MAX_FILES, BadEdit, Unclosed
from aspect_ci.edits.parse import parse
from aspect_ci.edits.tree import Scope, is_file
from aspect_ci.records.answer import MAX_ANSWER, AgentWork, Answer, Change, Unusable

_EXCERPT = 300


def read_answer(answer: Answer, scope: Scope) -> Change | Unusable:
    """Apply all of an answer's edits, or none."""
    if answer.ending == "missing":
        return Unusable("missing", answer.reason or "No answer arrived.")
    if answer.work:
        return _left_by_agent(answer.work, answer.text, scope)
    if answer.ending == "truncated":
        return Unusable("truncated", answer.reason or "The answer hit its output limit.")
    if answer.ending == "refused":
        return Unusable("no_edit", answer.reason or _excerpt(answer.text) or "The model refused.")
    try:
        text = _without_thinking(answer.text)
        edits = parse(text, cache(partial(is_file, scope.root)))
        if not edits:
            said = _excerpt(text)
            return Unusable("no_edit", f"No edit in: {said}" if said else "The answer is empty.")
        files, protected = apply_edits(edits, scope)
        return guarded(files, scope, protected)
    except Unclosed as error:
        return Unusable("truncated", f"The answer stops in the middle of {error}.")
    except BadEdit as error:
        return Unusable("bad_edit", str(error))


def _left_by_agent(work: AgentWork, said: str, scope: Scope) -> Change | Unusable:
    if work.files is None:
        limits = f"{MAX_FILES:,} files or {MAX_CHANGE:,} bytes"
        return Unusable("bad_edit", f"The agent changed more than the limit of {limits}.")
    files = {
        path: None if data is None else base64.b64decode(data) for path, data in work.files.items()
    }
    change = to_change(files, scope)
    if isinstance(change, Unusable) and change.status == "no_edit":
        return Unusable("no_edit", f"The agent changed no file. {_excerpt(said)}".strip())
    return change


def _without_thinking(text: str) -> str:
    """Local reasoning models open with their drafts, which are not edits."""
    if len(text) > MAX_ANSWER:
        raise BadEdit(f"The answer is longer than the limit of {MAX_ANSWER:,} characters.")
    text = without_surrogates(text).removeprefix("\ufeff")
    if opening := re.match(r"\s*<(think|thinking)>", text):
        _, closed, text = text.partition(f"</{opening[1]}>")
        if not closed:
            raise Unclosed("its reasoning")
    return text


def _excerpt(text: str) -> str:
    """The opening, or the part that leads up to the first question."""
    flat = " ".join(without_surrogates(text).split())
    end = max(_EXCERPT, flat.find("? ") + 1 or (len(flat) if flat.endswith("?") else 0))
    return "…" * (end > _EXCERPT) + flat[end - _EXCERPT : end] + "…" * (end < len(flat))
