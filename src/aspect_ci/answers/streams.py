"""Streams one model's answers, within the budget and the rate limits, and tries failures again."""

import asyncio
import time

from aspect_ci.answers.budget import Hold, OverBudget
from aspect_ci.answers.failure import Failure
from aspect_ci.answers.prefixes import Prefixes
from aspect_ci.answers.reply import Reply
from aspect_ci.answers.request import Request
from aspect_ci.answers.session import ATTEMPTS, Session, missing
from aspect_ci.answers.throttle import Throttle
from aspect_ci.records.answer import Answer, Usage

DEADLINE = 3600  # seconds for one answer
PATIENCE = 300  # seconds of nothing but failures, after which the provider counts as down
_WRITER_WAIT = 20  # seconds that other calls wait for a prefix to be cached
_FASTEST = 500  # output tokens a second, to bound the unseen thinking of a stream that broke


class Streams:
    def __init__(self, line: Session) -> None:
        self._line = line
        self.prefixes = Prefixes()
        self._throttle = Throttle(line.model.concurrency)
        self._calls = 0  # that have not yet ended, waiting or not
        self._streaming = 0
        self._successes = 0
        self._failing_since: float | None = None
        self._down: Failure | None = None

    async def answer(self, key: str, request: Request, rank: int) -> Answer:
        self._calls += 1
        try:
            async with self.prefixes.turn(request.prompt) as written:
                answer = await self._persist(request, rank, written)
            return self._line.keep(key, answer)
        except OverBudget as refusal:
            return missing(str(refusal))
        except Failure as failure:
            return self._line.give_up(key, failure)
        finally:
            self._calls -= 1
            if not self._calls:
                self._failing_since = self._down = None

    async def _persist(self, request: Request, rank: int, written: asyncio.Event) -> Answer:
        client = await self._line.client()
        attempts, successes = 0, self._successes
        while True:
            async with self._throttle.slot(rank):
                if self._down:
                    raise Failure(self._down.kind, str(self._down))
                hold = await self._line.budget.reserve(request.model, request.worst_usage)
                sent = time.monotonic()
                try:
                    return await self._attempt(request, hold, written)
                except Failure as failure:
                    if not (
                        failure.passing or (failure.kind == "rejected" and client.adapt(failure))
                    ):
                        raise
                    # Being turned away while others are served is a queue, not an outage.
                    served = self._streaming or self._successes > successes
                    attempts += not (failure.kind == "busy" and served and not failure.maybe_billed)
                    successes = self._successes
                    wait = self._line.wait_after(failure, max(1, attempts))
                    self._watch(failure, wait)
                    if self._down or attempts >= ATTEMPTS:
                        raise
                    if failure.kind == "busy":
                        self._throttle.slow_down(sent, wait)
            await asyncio.sleep(wait)

    def _watch(self, failure: Failure, wait: float) -> None:
        now = time.monotonic()
        if self._failing_since is None or self._streaming:
            self._failing_since = now
        if now + wait - self._failing_since > PATIENCE:
            self._down = failure

    async def _attempt(self, request: Request, hold: Hold, written: asyncio.Event) -> Answer:
        reply, sent, worst = Reply(), time.monotonic(), request.worst_usage
        counted_as_streaming = False

        def started() -> None:
            nonlocal worst, counted_as_streaming
            counted_as_streaming = True
            self._streaming += 1
            written.set()
            self._line.saw(reply.served_by)
            if reply.usage:
                worst = Usage(input=reply.usage.input, output=worst.output)
                hold.lower(worst)

        def write_off() -> None:
            output = max(reply.size, int((time.monotonic() - sent) * _FASTEST))
            hold.fail(Usage(input=worst.input, output=min(output, worst.output)))

        if not written.is_set():
            asyncio.get_running_loop().call_later(_WRITER_WAIT, written.set)
        try:
            client = await self._line.client()
            body = client.body(request, self.prefixes.blocks(request.prompt))
            async with asyncio.timeout(DEADLINE):
                answer = await client.stream(body, reply, started)
            hold.settle(answer.usage)
        except TimeoutError:
            raise Failure("unanswerable", f"no whole answer came in {DEADLINE} seconds") from None
        except Failure as failure:
            if not failure.maybe_billed:
                hold.release()
            raise
        finally:
            write_off()  # unless settled or released
            self._streaming -= counted_as_streaming
        self._successes += 1
        self._failing_since = self._down = None
        self._throttle.succeeded()
        if self._line.endpoint.own_server:
            _require_whole_prompt(request, answer)
        if self._line.endpoint.api == "responses":
            return _with_true_ending(request, answer)
        return answer


def _with_true_ending(request: Request, answer: Answer) -> Answer:
    """llama.cpp's Responses API reports an answer that it cut off as completed."""
    at_limit = answer.usage is not None and answer.usage.output == request.model.max_tokens
    if answer.ending != "complete" or not at_limit:
        return answer
    return answer.model_copy(
        update={"ending": "truncated", "reason": "the answer was cut off at its limit (max_tokens)"}
    )


def _require_whole_prompt(request: Request, answer: Answer) -> None:
    """Some local servers silently cut a prompt down to their context, of 2,048 tokens or more."""
    text = request.prompt.text
    read = answer.usage.input if answer.usage else 0
    if 2000 <= read < len(text) // 8 and read < len(text.split()):
        raise Failure(
            "unanswerable",
            f"the server read only {read:,} tokens of a longer prompt; raise its context size",
        )
