"""From what a model said to a change, or to the reason that there is none."""

import base64
from contextlib import suppress
from functools import cache, partial

from aspect_ci.common.text import decode, encode, without_surrogates
from aspect_ci.edits.draft import apply_edits
from aspect_ci.edits.guard import guarded, to_change
from aspect_ci.edits.kinds import MAX_CHANGE, MAX_FILES, BadEdit, Edit, Unclosed
from aspect_ci.edits.parse import parse
from aspect_ci.edits.reasoning import without_reasoning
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
        text, edits = _edits_in(answer, scope)
        if not edits:
            said = _excerpt(text)
            return Unusable("no_edit", f"No edit in: {said}" if said else "The answer is empty.")
        files, protected = apply_edits(edits, scope)
        return guarded(files, scope, protected)
    except Unclosed as error:
        if _ended_by_itself(answer):
            return Unusable("bad_edit", f"The answer never closes {error}.")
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


def _ended_by_itself(answer: Answer) -> bool:
    """Whether a provider said so. An answer from a file may have been cut off."""
    return bool(answer.usage or answer.served_by)


def _edits_in(answer: Answer, scope: Scope) -> tuple[str, list[Edit]]:
    """The answer's text without its reasoning, and the edits in that."""
    if len(answer.text) > MAX_ANSWER:
        raise BadEdit(f"The answer is longer than the limit of {MAX_ANSWER:,} characters.")
    read = partial(parse, exists=cache(partial(is_file, scope.root)))
    text = without_reasoning(decode(encode(answer.text)), read)
    try:
        return text, read(text)
    except Unclosed:
        # It may have forgotten its last fence, or miscounted its last hunk.
        for ending in ("\nDone.", "\n```") if _ended_by_itself(answer) else ():
            with suppress(Unclosed):
                return text, read(text.rstrip("\r\n") + ending)
        raise


def _excerpt(text: str) -> str:
    """The opening, or the part that leads up to the first question."""
    flat = " ".join(without_surrogates(text).split())
    end = max(_EXCERPT, flat.find("? ") + 1 or (len(flat) if flat.endswith("?") else 0))
    before, after = "…" if end > _EXCERPT else "", "…" if end < len(flat) else ""
    return before + flat[end - _EXCERPT : end] + after
