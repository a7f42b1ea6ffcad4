"""How many tokens a model's calls are likely to use, and can use at most."""

import re
from collections import Counter
from collections.abc import Sequence

from aspect_ci.answers.budget import Leeway
from aspect_ci.common.text import encode
from aspect_ci.records.answer import Usage
from aspect_ci.records.model import ModelSpec

# Guesses, until answers say better.
USUAL_OUTPUT = 3000  # tokens, thinking included
USUAL_TURNS = 20  # of an agent, whose calls each repeat the conversation so far
USUAL_TURN = Usage(input=40_000, output=500, cache_read=36_000, cache_write=4_000)

SAFE_OUTPUT = 16_000  # a limit that nearly every model takes, and few answers reach
_LEAST_OUTPUT = 1000
_FRAMING_TOKENS = 100  # for role markers and the like, which a server adds to each message
_OLDER_CLAUDE = re.compile(r"claude-([23]|[a-z]+-4(?![-.][7-9]))")


def characters_per_token(model: ModelSpec) -> float:
    """From Opus 4.7 on, Claude makes about 30% more tokens of the same text."""
    is_newer_claude = "claude" in model.model and not _OLDER_CLAUDE.search(model.model)
    return 2.7 if is_newer_claude else 3.5


class InputBound:
    """No token is shorter than a byte, and text that a provider has counted is not counted anew.

    A call is given as its pieces. It is compared with the last one that had the same first piece.
    """

    def __init__(self) -> None:
        self._counted: dict[str, tuple[Counter[str], int]] = {}

    def of(self, pieces: Sequence[str]) -> int:
        bound = _most_tokens(Counter(pieces))
        if pieces[0] not in self._counted:
            return bound
        earlier, tokens = self._counted[pieces[0]]
        return min(bound, tokens + _most_tokens(Counter(pieces) - earlier))

    def learn(self, pieces: Sequence[str], usage: Usage | None) -> None:
        if usage:
            self._counted[pieces[0]] = Counter(pieces), usage.input


def _most_tokens(pieces: Counter[str]) -> int:
    return sum(len(encode(text)) + _FRAMING_TOKENS for text in pieces.elements())


class OutputSizes:
    """What one model's answers in this run say of its next one."""

    def __init__(self) -> None:
        self._count = self._total = self._longest = 0

    def learn(self, usage: Usage | None) -> None:
        if usage:
            self._count += 1
            self._total += usage.output
            self._longest = max(self._longest, usage.output)

    @property
    def ample(self) -> int:
        """More than the next answer is likely to need."""
        mean = self._total // self._count if self._count else USUAL_OUTPUT
        return max(mean * 3 // 2, _LEAST_OUTPUT)

    def leeway(self, calls: int, least: int = 0) -> Leeway:
        return Leeway(max(SAFE_OUTPUT, 2 * self._longest), max(self.ample, least), max(1, calls))
