"""Streams a plain model's answers, in an order that lets the provider cache their prompts."""

import asyncio

from aspect_ci.answers.budget import OverBudget
from aspect_ci.answers.caller import Call
from aspect_ci.answers.failure import Failure
from aspect_ci.answers.pairs import Pairs, Place
from aspect_ci.answers.prefixes import Prefixes
from aspect_ci.answers.reply import Json, Reply
from aspect_ci.answers.request import Request
from aspect_ci.answers.session import Session, missing
from aspect_ci.records.answer import Answer

_WRITER_WAIT = 20  # seconds that other calls wait for a prefix to be cached


class Streams:
    def __init__(self, session: Session, pairs: Pairs) -> None:
        self._session, self._pairs = session, pairs
        self.prefixes = Prefixes()

    async def answer(self, key: str, request: Request, place: Place) -> Answer:
        session = self._session
        try:
            with session.caller.pending():
                async with (
                    self._pairs.start(place, lambda: session.need(request)),
                    self.prefixes.turn(request.prompt) as written,
                ):
                    answer = await self._stream(request, place.rank, written)
            return session.keep(key, answer)
        except OverBudget as refusal:
            return missing(str(refusal))
        except Failure as failure:
            return session.give_up(key, failure)

    async def _stream(self, request: Request, rank: int, written: asyncio.Event) -> Answer:
        session = self._session
        client = await session.client()

        def body(limit: int) -> Json:
            if not written.is_set():
                asyncio.get_running_loop().call_later(_WRITER_WAIT, written.set)
            blocks = self.prefixes.blocks(request.prompt)
            return client.body(request, blocks, limit) | client.streaming

        def started(reply: Reply) -> None:
            written.set()
            session.saw(reply.served_by)

        call = Call(client, body, session.worst_usage(request), rank, on_start=started)
        answer = (await session.caller.make(call)).answer()
        if session.endpoint.own_server:
            _require_whole_prompt(request, answer)
        session.inputs.learn(request.texts, answer.usage)
        return answer


def _require_whole_prompt(request: Request, answer: Answer) -> None:
    """Some local servers silently cut a prompt down to their context, of 2,048 tokens or more."""
    text = request.prompt.text
    read = answer.usage.input if answer.usage else 0
    if 2000 <= read < len(text) // 8 and read < len(text.split()):
        raise Failure(
            "unanswerable",
            f"the server read only {read:,} tokens of a longer prompt; raise its context size",
        )
