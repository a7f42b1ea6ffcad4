"""An answer while it arrives, in terms common to every API."""

from dataclasses import dataclass, field
from typing import Any, Literal

from aspect_ci.answers.failure import Failure, Kind
from aspect_ci.records.answer import MAX_ANSWER, Answer, ToolCall, Usage

Json = dict[str, Any]
Ending = Literal["complete", "truncated", "refused"]

TOO_LARGE = f"the answer is longer than the limit of {MAX_ANSWER:,} characters"
# What reading JSON of an unexpected shape raises.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)
# One table for all APIs, as gateways pass one provider's word through another's format.
ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(("end_turn", "stop", "stop_sequence", "completed", "complete"), "complete"),
    **dict.fromkeys(("eos", "eos_token", "tool_use", "tool_calls", "function_call"), "complete"),
    **dict.fromkeys(("max_tokens", "max_output_tokens", "length", "model_length"), "truncated"),
    **dict.fromkeys(("max_messages", "model_context_window_exceeded"), "truncated"),
    **dict.fromkeys(("refusal", "content_filter", "content_filtered", "safety"), "refused"),
}


@dataclass
class Reply:
    limit: int = 0  # the output limit that the call had, if it is known
    keep_data: bool = False
    data: list[str] = field(default_factory=list)  # as the provider sent it
    streamed: bool = False
    parts: list[str] = field(default_factory=list)
    size: int = 0
    served_by: str = ""
    started: bool = False  # the prompt has been read, so its prefix is in the provider's cache
    usage: Usage | None = None
    ending: Ending | None = None
    reason: str = ""
    refusing: bool = False
    _tools: dict[object, tuple[list[str], list[str]]] = field(default_factory=dict)

    @property
    def filled_limit(self) -> bool:
        return self.ending == "truncated" and self.size <= MAX_ANSWER

    def keep(self, data: str) -> None:
        if self.keep_data:
            self.data.append(data)

    def keep_event(self, name: str | None, data: str) -> None:
        if self.keep_data:
            lines = data.replace("\n", "\ndata: ")
            self.keep(f"event: {name}\ndata: {lines}\n\n" if name else f"data: {lines}\n\n")

    def add(self, text: str | None) -> None:
        if text:
            if not isinstance(text, str):
                raise TypeError("its text is not a string")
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

    def end(self, reason: str) -> None:
        """A reason that we don't know may mean half an answer, which must not be scored."""
        if (ending := ENDINGS.get(reason.lower())) is None:
            kind: Kind = "outage" if reason in ("error", "failed") else "unreadable"
            raise Failure(kind, f"the answer ended with `{reason}`")
        self.ending = "refused" if self.refusing else ending
        self.reason = {
            "complete": "",
            "truncated": f"the answer was cut off at its limit ({reason})",
            "refused": "the model or its provider refused",
        }[self.ending]

    def end_by_count(self) -> None:
        """For a server that does not say, or says wrongly, whether it cut the answer off."""
        self.end("max_tokens" if self.usage and 0 < self.limit == self.usage.output else "stop")

    def end_of_stream(self) -> None:
        """Some servers give no reason. If they counted the output, they had finished it."""
        if self.ending is None and self.usage and self.usage.output:
            self.end_by_count()
        elif self.ending is None and self.size:
            raise Failure("unreadable", "the server did not say whether the answer is whole")

    def check(self) -> None:
        """Raises Failure unless the answer has ended."""
        if self.size > MAX_ANSWER:
            self.ending, self.reason = "truncated", TOO_LARGE
        if self.ending is None and self.streamed:
            raise Failure("outage", "the stream ended before the answer did")
        if self.ending is None:
            self.end_of_stream()
        if self.ending is None:
            raise Failure("unreadable", "the server's reply holds no answer")

    def answer(self) -> Answer:
        self.check()
        assert self.ending
        # JSON can split a character's two UTF-16 halves between events, or hold only one.
        text = "".join(self.parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Answer(
            text=text,
            ending=self.ending,
            reason=self.reason,
            usage=self.usage,
            served_by=self.served_by,
        )


def count(tokens: object) -> int:
    """A count that can't be read is none, and never costs the answer."""
    try:
        return max(0, int(float(str(tokens))))
    except (ValueError, OverflowError):
        return 0


def counted(
    input: int, output: int, cache_read: int, cache_write: int, for_an_hour: int = 0, tier: str = ""
) -> Usage | None:
    """Servers that don't count tokens send nothing, or zeros."""
    if not input:
        return None
    read = min(cache_read, input)
    write = min(cache_write, input - read)
    return Usage(
        input=input,
        output=output,
        cache_read=read,
        cache_write=write,
        cache_write_1h=min(for_an_hour, write),
        tier=tier,
    )
