"""Agents' transcripts as steps that can be read, cut to fit a page."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from aspect_ci.report.numbers import count

_PAGE_SIZE = 30_000_000  # characters, of all transcripts before they are compressed
_STEP_SIZES = (500, 6_000)  # the least and the most that a step is cut to
_SPEAKERS = {"user": "User", "system": "Instructions", "developer": "Instructions"}


class Step(NamedTuple):
    kind: Literal["given", "said", "call", "result", "note"]
    title: str
    text: str


def _text(content: object) -> str:
    match content:
        case None:
            return ""
        case str(text) | {"text": str(text)}:
            return text
        case list(parts):
            return "\n".join(map(_text, parts))
        case {"type": str(kind)}:
            return f"({kind})"
    return json.dumps(content, ensure_ascii=False)


def _arguments(given: object) -> str:
    """One argument to a line, so that a command or a file's text is not shown as a JSON string."""
    try:
        parsed = json.loads(given) if isinstance(given, str) else given
    except ValueError:
        parsed = given
    if not isinstance(parsed, dict):
        return _text(given)
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in parsed.items()
    )


def _steps_of(item: object, role: str = "user") -> Iterator[tuple[object, Step]]:
    """From a message of any of the three APIs, each step with the id of its tool call."""
    match item:
        case list(parts):
            for part in parts:
                yield from _steps_of(part, role)
        case (
            {"tool_use_id": call, "content": output}
            | {"tool_call_id": call, "content": output}
            | {"call_id": call, "output": output}
        ):
            yield call, Step("result", "Result", _text(output))
        case (
            {"id": call, "function": {"name": tool, "arguments": given}}
            | {"call_id": call, "name": tool, "arguments": given}
            | {"call_id": call, "name": tool, "input": given}
            | {"call_id": call, "type": tool, "action": given}
            | {"call_id": call, "type": tool, "operation": given}
            | {"id": call, "name": tool, "input": given}
        ):
            yield call, Step("call", f"Calls {tool}", _arguments(given))
        case {"role": str(speaker), **message}:
            yield from _steps_of([message.get("content"), message.get("tool_calls")], speaker)
        case str(text) | {"text": str(text)} if text.strip() and role in _SPEAKERS:
            yield None, Step("given", _SPEAKERS[role], text)  # the model's own are the replies


def _steps(calls: list[Any], ending: str) -> list[Step]:
    steps: list[Step] = []
    seen: set[tuple[str, Step]] = set()  # a message is sent anew when its cache mark moves
    for call in calls:
        sent = call.get("sent", {})
        found = [*_steps_of([sent.get("system"), sent.get("instructions")], "system")]
        found += _steps_of([sent.get("messages"), sent.get("input")])
        for key in dict.fromkeys((str(call_id), step) for call_id, step in found):
            steps += [] if key in seen else [key[1]]
            seen.add(key)
        if reply := _text(call.get("reply")).strip():
            steps.append(Step("said", "Model", reply))
    return [*steps, Step("note", ending, "")]


def _cut(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    gap = f"\n… {count(len(text) - width, 'character')} left out …\n"
    return text[: width // 2] + gap + text[width // 2 - width :]


def _fitted(steps: list[Step], size: int) -> list[Step]:
    least, most = _STEP_SIZES
    kept = max(size // least // 2, 1)  # at each end
    if len(steps) > 2 * kept:
        gap = Step("note", f"… {count(len(steps) - 2 * kept, 'step')} left out …", "")
        steps = [*steps[:kept], gap, *steps[-kept:]]
    width = min(max(size // len(steps), least), most)
    return [step._replace(text=_cut(step.text, width)) for step in steps]


def read_transcripts(folder: Path, paths: list[str]) -> Iterator[tuple[str, list[Step]]]:
    """Those that can be read. A stored run may name any path, so only its own folder counts."""
    for path in paths:
        try:
            file = (folder / path).resolve()
            if file.is_relative_to(folder.resolve() / "transcripts") and file.is_file():
                stored = json.loads(file.read_bytes())
                steps = _steps(stored["calls"], str(stored["ending"]))
                yield path, _fitted(steps, _PAGE_SIZE // len(paths))
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            continue
