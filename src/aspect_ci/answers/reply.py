"""An answer while it arrives, in terms common to every API."""

from dataclasses import dataclass, field
from typing import Any, Literal

from aspect_ci.answers.failure import Failure
from aspect_ci.records.answer import MAX_ANSWER, Answer, ToolCall, Usage

Json = dict[str, Any]
Ending = Literal["complete", "truncated", "refused"]

TOO_LARGE = f"the answer is longer than the limit of {MAX_ANSWER:,} characters"
# What reading JSON of an unexpected shape raises.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


@dataclass
class Reply:
    parts: list[str] = field(default_factory=list)
    size: int = 0
    served_by: str = ""
    started: bool = False  # the prompt has been read, so its prefix is in the provider's cache
    usage: Usage | None = None
    ending: Ending | None = None
    reason: str = ""
    refusing: bool = False
    _tools: dict[object, tuple[list[str], list[str]]] = field(default_factory=dict)

    def add(self, text: str | None) -> None:
        if text:
            self.parts.append(text[: max(0, MAX_ANSWER - self.size)])
            self.size += len(text)

    def add_tool_call(self, position: object, name: str | None, input: str | None) -> None:
        """A whole call, or a further piece of the one at that position."""
        names, inputs = self._tools.setdefault(position, ([], []))
        names.append(name or "")
        inputs.append(input or "")

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(
            ToolCall(name, "".join(inputs))
            for names, inputs in self._tools.values()
            if (name := max(names, key=len))
        )

    def name(self, model: str | None) -> None:
        self.served_by = self.served_by or str(model or "")

    def end(self, reason: str, endings: dict[str, Ending]) -> None:
        """A reason that we don't know may mean half an answer, which must not be scored."""
        if reason not in endings:
            raise Failure("outage", f"the answer ended with `{reason}`")
        self.ending = "refused" if self.refusing else endings[reason]
        self.reason = {
            "complete": "",
            "truncated": f"the answer was cut off at its limit ({reason})",
            "refused": "the model or its provider refused",
        }[self.ending]

    def answer(self) -> Answer:
        if self.size > MAX_ANSWER:
            self.ending, self.reason = "truncated", TOO_LARGE
        if self.ending is None:
            raise Failure("outage", "the stream ended before the answer did")
        # JSON can split a character's two UTF-16 halves between events, or hold only one.
        text = "".join(self.parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Answer(
            text=text,
            ending=self.ending,
            reason=self.reason,
            usage=self.usage,
            served_by=self.served_by,
        )


def counted(
    input: int | None, output: int | None, cache_read: int | None, cache_write: int | None
) -> Usage | None:
    """Servers that don't count tokens send nothing, or zeros."""
    if not input or output is None:
        return None
    read = min(cache_read or 0, input)
    write = min(cache_write or 0, input - read)
    return Usage(input=input, output=output, cache_read=read, cache_write=write)
