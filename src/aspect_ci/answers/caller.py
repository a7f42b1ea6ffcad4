"""Makes one model's calls, within the budget and the rate limits, and tries failures again."""

import asyncio
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from aspect_ci.answers.budget import Budget, Reservation
from aspect_ci.answers.failure import Failure
from aspect_ci.answers.reply import Json, Reply
from aspect_ci.answers.sizes import SAFE_OUTPUT, OutputSizes
from aspect_ci.answers.throttle import START, Throttle
from aspect_ci.records.answer import Usage
from aspect_ci.records.model import DEFAULT_MAX_TOKENS, ModelSpec

if TYPE_CHECKING:
    from aspect_ci.answers.client import ApiClient

ATTEMPTS = 10
UNREADABLE_ATTEMPTS = 2  # each is paid for, and a server's format does not change
UNPROVEN_ATTEMPTS = 4  # that broke off after text had come, from a model that has never finished
DEADLINE = 3600  # seconds for one answer
PATIENCE = 300  # seconds of nothing but failures, after which the provider counts as down
_FASTEST = 500  # output tokens a second, to bound the unseen thinking of a stream that broke
_ABOUT_THE_LIMIT = re.compile(r"max_?(completion|output|new)?_?tokens", re.IGNORECASE)


@dataclass(frozen=True)
class Call:
    client: "ApiClient"
    body: Callable[[int], Json]  # for an output limit; asked just before each attempt
    worst: Usage
    rank: int = 0  # the lowest goes first
    headers: Mapping[str, str] = field(default_factory=dict)
    least_output: int = 0  # a lower limit would make the body invalid
    keep_data: bool = False  # the reply as it was sent, to pass on
    on_start: Callable[[Reply], None] = lambda reply: None


def backoff(failure: Failure, attempts: int, first_wait: float) -> float:
    if failure.retry_after is not None:
        return failure.retry_after
    return first_wait * min(2.0 ** (attempts - 1), 20) * random.uniform(1, 1.5)


class Caller:
    def __init__(
        self, model: ModelSpec, budget: Budget, first_wait: float, note: Callable[[str], None]
    ) -> None:
        self.outputs = OutputSizes()
        self._model, self._budget, self._first_wait, self._note = model, budget, first_wait, note
        self._throttle = Throttle(None if model.agent else model.concurrency)
        self._server_limit: int | None = None  # if it rejects the default output limit
        self._pending = 0
        self._streaming = 0
        self._successes = 0
        self._failing_since: float | None = None
        self._down: Failure | None = None

    @contextmanager
    def pending(self) -> Iterator[None]:
        """Around a call and all its waiting. A provider stays down until none is pending."""
        self._pending += 1
        try:
            yield
        finally:
            self._pending -= 1
            if not self._pending:
                self._failing_since = self._down = None

    async def make(self, call: Call) -> Reply:
        """Raises Failure or OverBudget. Only the entry's own limit ever cuts an answer off."""
        least = call.least_output
        while True:
            reply = await self._persist(call, least)
            if not reply.filled_limit or reply.limit >= self._full_limit(call):
                return reply
            least = 2 * reply.limit
            self._note(
                f"Answers of {self._model.label} that passed the output limit which the cap left "
                "room for were asked for again. A higher cap saves paying for them twice."
            )

    def _full_limit(self, call: Call) -> int:
        return min(call.worst.output, self._server_limit or call.worst.output)

    async def _reserve(self, call: Call, least: int) -> Reservation:
        worst = call.worst.model_copy(update={"output": self._full_limit(call)})
        leeway = self.outputs.leeway(min(self._pending, self._throttle.limit, START), least)
        return await self._budget.reserve(self._model, worst, leeway)

    async def _persist(self, call: Call, least: int) -> Reply:
        tries: Counter[str] = Counter()
        successes = self._successes
        while True:
            async with self._throttle.slot(call.rank):
                if self._down:
                    raise Failure(self._down.kind, str(self._down))
                reservation = await self._reserve(call, least)
                reply = Reply(limit=reservation.output_limit, keep_data=call.keep_data)
                body, headers = call.client.adapted(call.body(reply.limit), call.headers)
                sent = time.monotonic()
                try:
                    await self._attempt(call, body, headers, reply, reservation)
                    return reply
                except Failure as failure:
                    if not (
                        failure.transient
                        or call.client.adapt(failure, body, headers)
                        or self._lower_limit(failure, reply.limit)
                    ):
                        raise
                    # Being turned away while others are served is a queue, not an outage.
                    served = self._streaming or self._successes > successes
                    if failure.kind != "busy" or failure.maybe_billed or not served:
                        tries["all"] += 1
                    successes = self._successes
                    wait = backoff(failure, max(1, tries["all"]), self._first_wait)
                    self._watch(failure, wait)
                    if self._is_wasted(failure, reply, tries):
                        self._down = self._down if self._successes else failure
                        raise
                    if self._down or tries["all"] >= ATTEMPTS:
                        raise
                    if failure.kind == "busy":
                        self._throttle.slow_down(sent, wait)
            await asyncio.sleep(wait)

    def _is_wasted(self, failure: Failure, reply: Reply, tries: Counter[str]) -> bool:
        """Whether another try is likely to be paid for and fail in the same way."""
        if failure.kind == "unreadable":
            tries["unreadable"] += 1
        elif reply.size and not self._successes:
            tries["unproven"] += 1
        return tries["unreadable"] >= UNREADABLE_ATTEMPTS or tries["unproven"] >= UNPROVEN_ATTEMPTS

    def _lower_limit(self, failure: Failure, limit: int) -> bool:
        """Older and smaller models reject the default output limit. An entry's own is kept."""
        is_ours = self._model.max_tokens == DEFAULT_MAX_TOKENS and limit > SAFE_OUTPUT
        if not (is_ours and (_ABOUT_THE_LIMIT.search(str(failure)) or str(limit) in str(failure))):
            return False
        self._server_limit = SAFE_OUTPUT
        self._note(
            f"{self._model.label} rejected the default output limit, so it was given "
            f"{SAFE_OUTPUT:,} tokens. Set its `max_tokens` to the most that it takes."
        )
        return True

    def _watch(self, failure: Failure, wait: float) -> None:
        now = time.monotonic()
        if self._failing_since is None or self._streaming:
            self._failing_since = now
        if now + wait - self._failing_since > PATIENCE:
            self._down = failure

    async def _attempt(
        self,
        call: Call,
        body: Json,
        headers: Mapping[str, str],
        reply: Reply,
        reservation: Reservation,
    ) -> None:
        sent, streaming = time.monotonic(), 0

        def started() -> None:
            nonlocal streaming
            streaming = 1
            self._streaming += 1
            call.on_start(reply)
            if reply.usage:
                reservation.count_input(reply.usage.input)

        try:
            async with asyncio.timeout(DEADLINE):
                await call.client.send(body, headers, reply, started)
            reservation.settle(reply.usage)
        except TimeoutError:
            raise Failure("unanswerable", f"no whole answer came in {DEADLINE} seconds") from None
        except Failure as failure:
            if not failure.maybe_billed:
                reservation.release()
            raise
        finally:
            # Does nothing if it is settled or released.
            reservation.fail(max(reply.size, int((time.monotonic() - sent) * _FASTEST)))
            self._streaming -= streaming
        self.outputs.learn(reply.usage)
        self._successes += 1
        self._failing_since = self._down = None
        self._throttle.succeeded()
