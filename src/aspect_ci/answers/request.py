"""What the caller asks for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from aspect_ci.records.answer import Prompt, Turn
from aspect_ci.records.base import CellId
from aspect_ci.records.model import ModelSpec


@dataclass(frozen=True)
class Request:
    cell: CellId
    model: ModelSpec
    prompt: Prompt
    history: tuple[Turn, ...] = ()
    brief: str = ""  # for an agent: a digest of its program, limits and workspace

    @property
    def later_messages(self) -> list[dict[str, str]]:
        """The conversation after the prompt. Providers reject a blank message."""
        return [
            {"role": role, "content": text if text.strip() else "(empty)"}
            for turn in self.history
            for role, text in (("assistant", turn.answer), ("user", turn.feedback))
        ]

    @property
    def texts(self) -> list[str]:
        later = [message["content"] for message in self.later_messages]
        return [self.prompt.shared, self.prompt.rest, *later]


@dataclass(frozen=True)
class AskSettings:
    cache: Path
    env: Mapping[str, str] = field(repr=False)
    max_cost: float
    max_tokens: int = 10_000_000  # for the whole run, of models with no known price
    # A day until the next nightly run, and half a day for that run to be late or in a batch.
    max_age: timedelta = timedelta(hours=36)
    fresh: bool = False
    batch: bool = False
    retry_wait: float = 0.5  # seconds before a first retry; later waits are multiples of it
