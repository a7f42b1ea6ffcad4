"""A prompt, the answer to it, and the change that the answer makes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from aspect_ci.records.base import Record

MAX_ANSWER = 2_000_000  # characters: about four times what 128,000 output tokens hold


class Prompt(Record):
    """`shared` is the opening that other tasks of the arm repeat, which providers can cache."""

    shared: str
    rest: str

    @property
    def text(self) -> str:
        return self.shared + self.rest


class Turn(Record):
    """An earlier answer in a conversation, and what the model was told about it."""

    answer: str
    feedback: str


class Usage(Record):
    """Tokens as the provider counted them. `input` includes both kinds of cached token."""

    input: NonNegativeInt
    output: NonNegativeInt
    cache_read: NonNegativeInt = 0
    cache_write: NonNegativeInt = 0
    # These cost more: the part of `cache_write` that is kept for an hour, and a service tier.
    cache_write_1h: NonNegativeInt = Field(default=0, exclude_if=lambda tokens: not tokens)
    tier: str = Field(default="", exclude_if=lambda tier: not tier)


def total_usage(calls: Sequence[Usage | None]) -> Usage | None:
    """None unless every call was counted."""
    if None in calls:
        return None
    counts = Usage.model_fields.keys() - {"tier"}
    return Usage(**{name: sum(getattr(call, name) for call in calls) for name in counts})


def total_cost(costs: Sequence[float | None]) -> float | None:
    return None if None in costs else sum(cost or 0.0 for cost in costs)


@dataclass(frozen=True)
class ToolCall:
    name: str
    input: str  # JSON, or free text for a tool that takes it


@dataclass(frozen=True)
class Exchange:
    """A provider's reply to one call of an agent, as the agent gets it and as it was counted."""

    status: int
    content_type: str
    data: bytes
    text: str
    usage: Usage | None = None
    cost: float | None = None
    served_by: str = ""
    tool_calls: tuple[ToolCall, ...] = ()


class AgentWork(Record):
    """What an agent left, and what its relay saw."""

    files: dict[str, str | None] | None  # in Base64, and None deletes; None if past the limits
    remarks: str = ""  # sentences, if it did not finish or left what can't be applied
    calls: tuple[Usage | None, ...] = ()
    seen: tuple[str, ...] = ()  # marks of the KB's lines that reached the model
    unseen: tuple[str, ...] = ()
    transcript: str = ""
    # What its model asked for, in order. None where that can't be known.
    commands: tuple[str, ...] | None = None  # for a shell
    skills: tuple[str, ...] | None = None


class Answer(Record):
    """What a model said. Figures that nobody measured are None, never 0."""

    text: str = ""
    ending: Literal["complete", "truncated", "refused", "missing"] = "complete"
    reason: str = ""  # why it is not complete
    usage: Usage | None = None
    cost: NonNegativeFloat | None = None  # dollars billed when it was asked
    uncached_cost: NonNegativeFloat | None = None  # the same tokens with no cache or batch discount
    created: datetime | None = None
    served_by: str = ""  # the model's name as the provider reported it
    reused: bool = False  # read from the cache, so this run did not pay for it
    work: AgentWork | None = None  # an agent's, in place of edits in `text`

    @property
    def calls(self) -> tuple[Usage | None, ...]:
        """Prices go by the size of each call, not by their sum."""
        return self.work.calls if self.work else (self.usage,)


@dataclass(frozen=True)
class Change:
    """An answer as new file contents, by POSIX path from the repo's root. None deletes."""

    files: Mapping[str, bytes | None]  # what is scored; the diff and counts are of these
    diff: str = ""
    lines_added: int = 0
    lines_removed: int = 0
    dropped: tuple[str, ...] = ()  # paths of edits to tests or test settings, left out of `files`
    whole: Mapping[str, bytes | None] = field(default_factory=dict)  # `files`, with those edits


@dataclass(frozen=True)
class Unusable:
    """An answer of which nothing is applied."""

    status: Literal["no_edit", "bad_edit", "truncated", "missing"]
    reason: str
