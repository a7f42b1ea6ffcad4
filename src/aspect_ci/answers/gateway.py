"""Makes an agent's calls for it: with the key, within the budget, and again after a failure.

A reply is read whole before the agent gets any of it, so a stream that breaks never reaches it.
"""

import asyncio
import json
import time
from collections.abc import Mapping

import httpx2

from aspect_ci.answers import prices
from aspect_ci.answers.budget import Hold, OverBudget
from aspect_ci.answers.client import OPTIONS, Client
from aspect_ci.answers.failure import Failure
from aspect_ci.answers.reply import Json, Reply
from aspect_ci.answers.session import ATTEMPTS, Session
from aspect_ci.answers.streams import DEADLINE, PATIENCE
from aspect_ci.records.answer import Exchange, Usage
from aspect_ci.records.model import Api

_FRAMING_TOKENS = 2000  # what a provider adds to explain the tools
_SAMPLING = ("temperature", "top_p", "top_k")  # which agents set, and newer models reject


class NoAnswer(Exception):
    """The cell is missing, for this reason."""


class Gateway:
    """One cell's. Raises NoAnswer, or the error that ends the run."""

    def __init__(self, line: Session) -> None:
        self._line = line
        self._rejected: Failure | None = None
        self._unwanted: set[str] = set()
        self._context = 0  # tokens that the provider holds, for a call that goes on from another

    def check(self) -> None:
        """An agent may put a rejected call in other words. If it did not, it never had a chance."""
        if self._rejected:
            raise self._given_up(self._rejected)

    def _given_up(self, failure: Failure) -> NoAnswer:
        return NoAnswer(self._line.give_up("", failure).reason)

    async def forward(
        self,
        api: Api,
        body: Json,
        most_output: int,
        headers: Mapping[str, str],
    ) -> Exchange:
        line = self._line
        size = len(json.dumps(body, ensure_ascii=False).encode()) + _FRAMING_TOKENS
        size += self._context if body.get("previous_response_id") else 0
        worst = Usage(input=size, output=most_output)
        attempts, failing_since = 0, 0.0
        while True:
            body = {name: value for name, value in body.items() if name not in self._unwanted}
            try:
                client = await line.client(api)
                hold = await line.budget.reserve(line.model, worst)
                async with asyncio.timeout(DEADLINE):
                    return await self._attempt(client, body, headers, hold)
            except TimeoutError:
                raise NoAnswer(f"no whole answer came in {DEADLINE} seconds") from None
            except OverBudget as refusal:
                raise NoAnswer(str(refusal)) from None
            except Failure as failure:
                named = {name for name in _SAMPLING if name in body and name in str(failure)}
                if failure.kind == "rejected" and named:
                    self._unwanted |= named
                    continue
                if failure.kind in ("rejected", "unanswerable", "policy"):
                    return self._passed_on(failure)
                attempts += 1
                wait = line.wait_after(failure, attempts)
                failing_since = failing_since or time.monotonic()
                waited = time.monotonic() + wait - failing_since
                if not failure.passing or attempts >= ATTEMPTS or waited > PATIENCE:
                    raise self._given_up(failure) from None
            await asyncio.sleep(wait)

    def _passed_on(self, failure: Failure) -> Exchange:
        """An agent can act on these, as by shortening its conversation."""
        if failure.kind == "rejected":
            self._rejected = failure
        message = failure.describe(self._line.endpoint)
        code = "context_length_exceeded" if failure.kind == "unanswerable" else None
        error = {"type": "invalid_request_error", "code": code, "message": message}
        data = json.dumps({"type": "error", "error": error}).encode()
        return Exchange(400, "application/json", data, message)

    async def _attempt(
        self, client: Client, body: Json, headers: Mapping[str, str], hold: Hold
    ) -> Exchange:
        line, reply, answered = self._line, Reply(), False
        options = {**OPTIONS, "headers": headers}
        try:
            with client.failures():
                response = await client.sdk.post(
                    client.path, cast_to=httpx2.Response, body=body, options=options
                )
                answered = True
                kind = response.headers.get("content-type", "application/json")
                if "event-stream" in kind:
                    stream = client.stream_class(
                        cast_to=object, response=response, client=client.sdk
                    )
                    async for event in stream:
                        client.read_event(event, reply)
                else:
                    client.read_body(response.json(), reply)
                answer = reply.answer()
            hold.settle(answer.usage)
        except Failure as failure:
            if not (answered or failure.maybe_billed):
                hold.release()
            raise
        finally:
            hold.fail()  # unless settled or released
        line.saw(answer.served_by)
        self._rejected, usage = None, answer.usage
        self._context = max(self._context, usage.input + usage.output if usage else 0)
        cost = prices.cost(line.model, usage) if usage else None
        data = response.content
        if len(key := line.endpoint.key.encode()) >= 16:  # shorter ones are words, like "ollama"
            data = data.replace(key, b"***")
        text = line.endpoint.redact(answer.text)
        return Exchange(200, kind, data, text, usage, cost, answer.served_by, reply.tool_calls)
