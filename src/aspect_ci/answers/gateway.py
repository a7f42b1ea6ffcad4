"""Makes an agent's calls for it, with the key that it never sees.

A reply is read whole before the agent gets any of it, so a stream that breaks never reaches it.
"""

import json
from collections.abc import Mapping

from aspect_ci.answers import prices
from aspect_ci.answers.budget import OverBudget
from aspect_ci.answers.caller import Call
from aspect_ci.answers.failure import Failure
from aspect_ci.answers.reply import Json, Reply
from aspect_ci.answers.session import Session
from aspect_ci.answers.sizes import InputBound
from aspect_ci.records.answer import Exchange, Usage
from aspect_ci.records.model import OUTPUT_LIMITS, Api

_TOOL_TOKENS = 2000  # what a provider adds to explain the tools
_ANSWER_TOKENS = 1024  # beyond a fixed budget for thinking, which the limit has to exceed


class NoAnswer(Exception):
    """The cell is missing, for this reason."""


class Gateway:
    """One cell's. Raises NoAnswer, or the error that ends the run."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._rejected: Failure | None = None
        self._inputs = InputBound()
        self._context = 0  # tokens that the provider holds, for a call that goes on from another

    def check(self) -> None:
        """An agent may put a rejected call in other words. If it did not, it never had a chance."""
        if self._rejected:
            raise self._given_up(self._rejected)

    def _given_up(self, failure: Failure) -> NoAnswer:
        return NoAnswer(self._session.give_up("", failure).reason)

    async def forward(
        self, api: Api, body: Json, most_output: int, headers: Mapping[str, str]
    ) -> Exchange:
        session, pieces = self._session, _pieces(body)
        goes_on = body.get("previous_response_id") or body.get("thread")
        size = self._inputs.of(pieces) + _TOOL_TOKENS + (self._context if goes_on else 0)
        for_an_hour = any('"ttl": "1h"' in piece for piece in pieces)
        worst = Usage(input=size, output=most_output, cache_write_1h=size if for_an_hour else 0)

        def limited(limit: int) -> Json:
            return body | {name: limit for name in OUTPUT_LIMITS if body.get(name)}

        try:
            client = await session.client(api)
            call = Call(
                client, limited, worst, headers=headers, least_output=_least(body), keep_data=True
            )
            with session.caller.pending():
                reply = await session.caller.make(call)
        except OverBudget as refusal:
            raise NoAnswer(str(refusal)) from None
        except Failure as failure:
            if failure.kind in ("rejected", "unanswerable", "policy"):
                return self._passed_on(failure)
            raise self._given_up(failure) from None
        self._inputs.learn(pieces, reply.usage)
        return self._answered(reply)

    def _passed_on(self, failure: Failure) -> Exchange:
        """An agent can act on these, as by shortening its conversation."""
        if failure.kind == "rejected":
            self._rejected = failure
        message = failure.describe(self._session.endpoint)
        code = "context_length_exceeded" if failure.kind == "unanswerable" else None
        error = {"type": "invalid_request_error", "code": code, "message": message}
        data = json.dumps({"type": "error", "error": error}).encode()
        return Exchange(400, "application/json", data, message)

    def _answered(self, reply: Reply) -> Exchange:
        session, usage = self._session, reply.usage
        session.saw(reply.served_by)
        self._rejected = None
        self._context = max(self._context, usage.input + usage.output if usage else 0)
        data = "".join(reply.data)
        for secret in session.endpoint.secrets:
            if len(secret) >= 16:  # shorter ones are words, like "ollama"
                data = data.replace(secret, "***")
        return Exchange(
            200,
            "text/event-stream" if reply.streamed else "application/json",
            data.encode(),
            session.endpoint.redact(reply.answer().text),
            usage,
            prices.cost(session.model, usage) if usage else None,
            reply.served_by,
            reply.tool_calls,
        )


def _pieces(body: Json) -> list[str]:
    """Each message, tool and setting as text. Most of them are the same in the next call."""
    values = [v for value in body.values() for v in (value if isinstance(value, list) else [value])]
    return ["", *(json.dumps(value, ensure_ascii=False) for value in values)]


def _least(body: Json) -> int:
    match body:
        case {"thinking": {"budget_tokens": int(tokens)}}:
            return tokens + _ANSWER_TOKENS
    return 0
