"""Prompt caching: which prefixes to mark, and letting one call write each before others read it."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import NamedTuple

from aspect_ci.records.answer import Prompt

_SHORTEST = 1500  # characters; no provider caches fewer than 512 tokens

Prefix = tuple[str, ...]


class PromptBlock(NamedTuple):
    text: str
    cache: bool  # the prompt up to this block's end is worth caching


def prefixes_of(prompt: Prompt) -> list[Prefix]:
    """The opening that tasks share, then the whole prompt, which samples share."""
    if all(text and not text.isspace() for text in (prompt.shared, prompt.rest)):
        return [(prompt.shared,), (prompt.shared, prompt.rest)]
    return [(prompt.text,)]  # providers reject a blank block


def worth_caching(prompts: Iterable[Prompt]) -> set[Prefix]:
    """A write costs more than plain input, so only a prefix that is used again gains."""
    uses = Counter(prefix for prompt in prompts for prefix in prefixes_of(prompt))
    return {p for p, count in uses.items() if count > 1 and sum(map(len, p)) >= _SHORTEST}


class Prefixes:
    """The prefixes of one model's calls."""

    def __init__(self) -> None:
        self._marked: set[Prefix] = set()
        self._writers: dict[Prefix, asyncio.Event] = {}

    def expect(self, prompts: Iterable[Prompt]) -> None:
        self._marked |= worth_caching(prompts)

    def blocks(self, prompt: Prompt) -> list[PromptBlock]:
        return [PromptBlock(prefix[-1], prefix in self._marked) for prefix in prefixes_of(prompt)]

    @asynccontextmanager
    async def turn(self, prompt: Prompt) -> AsyncIterator[asyncio.Event]:
        """Waits for the calls that write this prompt's prefixes, and claims those that none does.

        Set the event once the answer starts, to let the calls that will read them go.
        """
        mine = asyncio.Event()
        try:
            for prefix in filter(self._marked.__contains__, prefixes_of(prompt)):
                writer = self._writers.setdefault(prefix, mine)
                if writer is not mine:
                    await writer.wait()
            yield mine
        finally:
            mine.set()
