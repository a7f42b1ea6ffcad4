"""Asks through a provider's batch API. A batch is on record before it is sent, so none is lost."""

import asyncio
import json
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from aspect_ci.answers.budget import Leeway, OverBudget, Reservation
from aspect_ci.answers.caller import ATTEMPTS, backoff
from aspect_ci.answers.failure import Failure
from aspect_ci.answers.pairs import pair_of, short_account
from aspect_ci.answers.prefixes import PromptBlock, prefixes_of, worth_caching
from aspect_ci.answers.reply import Json
from aspect_ci.answers.request import Request
from aspect_ci.answers.session import Session, missing
from aspect_ci.common.store import Store
from aspect_ci.records.answer import Answer
from aspect_ci.records.base import CellId, Record

T = TypeVar("T")

ROUNDS = 3  # batches that a request may fail in, before it is streamed instead
MAX_REQUESTS = 10_000  # the providers take 50,000 and 200 MB or more
MAX_BYTES = 50_000_000
_WINDOW = timedelta(hours=24)  # within which both providers end a batch
_CLOCK_SKEW = timedelta(minutes=1)
_LONGEST_POLL = 60


class Ticket(Record):
    tag: str
    keys: tuple[str, ...]
    sent: datetime
    id: str | None = None  # None until the provider has confirmed it
    lowered: tuple[str, ...] = ()  # the keys whose output limit is below the entry's


class Batches:
    """Delivers one model's answers, and leaves over the requests that batches failed to answer."""

    def __init__(
        self, session: Session, requests: dict[str, Request], deliver: Callable[[str, Answer], None]
    ) -> None:
        self._session = session
        self._open = dict(requests)
        self._deliver = deliver
        self._folder = session.cache.folder / "batches"
        self._tickets = Store(self._folder, Ticket)
        self._rounds: Counter[str] = Counter()

    async def run(self) -> dict[str, Request]:
        async with asyncio.TaskGroup() as group:
            for ticket in self._on_record():
                if not self._open.keys().isdisjoint(ticket.keys):
                    group.create_task(self._resume(ticket))
        while keys := [key for key in self._open if self._rounds[key] < ROUNDS]:
            reserved = await self._reserve(keys)
            self._rounds.update(reserved.keys())
            async with asyncio.TaskGroup() as group:
                await self._send_all(reserved, group)
        return self._open

    def _on_record(self) -> list[Ticket]:
        oldest = datetime.now(UTC) - _WINDOW - self._session.settings.max_age
        found = (self._tickets.get(path.stem) for path in sorted(self._folder.glob("*/*.json")))
        return [ticket for ticket in found if ticket and ticket.sent > oldest]

    async def _reserve(self, keys: list[str]) -> dict[str, Reservation]:
        """As many whole pairs as the budget takes at their worst. The others wait."""
        session = self._session
        pairs: dict[CellId, dict[str, Request]] = {}
        for key in keys:
            pairs.setdefault(pair_of(self._open[key].cell), {})[key] = self._open[key]
        reserved: dict[str, Reservation] = {}
        leeway = session.caller.outputs.leeway(len(keys))
        for pair in pairs.values():
            if not reserved:
                reserved = await self._reserve_first(pair, leeway)
                if 0 < len(reserved) < len(pair):
                    break
            elif len(more := self._reserve_now(pair, leeway)) == len(pair):
                reserved |= more
            else:
                for reservation in more.values():
                    reservation.release()
                break
        return reserved

    async def _reserve_first(
        self, pair: dict[str, Request], leeway: Leeway
    ) -> dict[str, Reservation]:
        """It may wait for room, and be split between batches."""
        session, [(key, request), *others] = self._session, pair.items()
        try:
            if short := short_account([session.need(r, batch=True) for r in pair.values()], {}):
                raise OverBudget(short.refusal)
            worst = session.worst_usage(request)
            first = await session.budget.reserve(session.model, worst, leeway, batch=True)
        except OverBudget as refusal:
            for refused in pair:
                self._close(refused, missing(str(refusal)))
            return {}
        return {key: first} | self._reserve_now(dict(others), leeway)

    def _reserve_now(self, requests: dict[str, Request], leeway: Leeway) -> dict[str, Reservation]:
        session, reserved = self._session, {}
        for key, request in requests.items():
            worst = session.worst_usage(request)
            if reservation := session.budget.reserve_now(session.model, worst, leeway, batch=True):
                reserved[key] = reservation
        return reserved

    async def _send_all(self, reserved: dict[str, Reservation], group: asyncio.TaskGroup) -> None:
        client = await self._session.client()
        # A batch runs in no set order, so only the opening that many calls share is likely a hit.
        shared = {p for p in worth_caching(self._open[k].prompt for k in reserved) if len(p) == 1}
        bodies: dict[str, Json] = {}
        size = 0
        for number, key in enumerate(reserved, 1):
            request = self._open[key]
            blocks = [PromptBlock(p[-1], p in shared) for p in prefixes_of(request.prompt)]
            bodies[key] = client.body(request, blocks, reserved[key].output_limit)
            size += len(json.dumps(bodies[key]))
            if number == len(reserved) or len(bodies) == MAX_REQUESTS or size >= MAX_BYTES:
                part = {key: reserved[key] for key in bodies}
                if ticket := await self._send(bodies, part):
                    group.create_task(self._collect(ticket, part))
                bodies, size = {}, 0

    async def _send(
        self, bodies: dict[str, Json], reserved: dict[str, Reservation]
    ) -> Ticket | None:
        client = await self._session.client()
        full = self._session.model.max_tokens
        ticket = Ticket(
            tag=secrets.token_hex(8),
            keys=tuple(bodies),
            sent=datetime.now(UTC),
            lowered=tuple(key for key in bodies if reserved[key].output_limit < full),
        )
        self._file(ticket)
        tried = False

        async def submit() -> str:
            nonlocal tried
            found = await self._search(ticket) if tried else None
            tried = True
            return found or await client.submit_batch(bodies, ticket.tag)

        try:
            return self._file(ticket.model_copy(update={"id": await self._patiently(submit)}))
        except Failure as failure:
            if failure.transient:
                self._suspend(reserved, failure)
                return None
            # Streaming shows whether the fault is the batch API's, or would meet every call.
            self._discard(ticket, reserved)
            self._rounds.update(dict.fromkeys(reserved, ROUNDS))
            return None

    async def _search(self, ticket: Ticket) -> str | None:
        client = await self._session.client()
        like = await client.batches_like(ticket.tag, len(ticket.keys), ticket.sent - _CLOCK_SKEW)
        taken = {other.id for other in self._on_record()}
        return next((batch for batch in like if batch not in taken), None)

    async def _resume(self, ticket: Ticket) -> None:
        budget, model = self._session.budget, self._session.model
        reserved = {
            key: budget.owe(model, self._session.worst_usage(self._open[key]), batch=True)
            for key in ticket.keys
            if key in self._open
        }
        await self._collect(ticket, reserved)

    async def _collect(self, ticket: Ticket, reserved: dict[str, Reservation]) -> None:
        client = await self._session.client()
        wait = self._session.settings.retry_wait
        try:
            batch = ticket.id or await self._patiently(lambda: self._search(ticket))
            if batch is None:
                raise Failure("not_found", "the batch never reached the provider")
            while (results := await self._patiently(lambda: client.batch_results(batch))) is None:
                await asyncio.sleep(wait)
                wait = min(wait * 1.5, _LONGEST_POLL)
        except Failure as failure:
            if failure.kind == "not_found":
                self._discard(ticket, reserved)
            elif failure.transient:
                self._suspend(reserved, failure)
            else:
                raise failure.as_error(self._session.model, self._session.endpoint) from failure
            return

        lowered = set(ticket.lowered)
        created = min(datetime.now(UTC), ticket.sent + _WINDOW)
        for key in ticket.keys:  # also those that this run does not want: they are paid for
            if isinstance(answer := results.get(key), Answer):
                if key in reserved:
                    reserved[key].settle(answer.usage)
                self._session.caller.outputs.learn(answer.usage)
                if answer.ending == "truncated" and key in lowered:
                    self._rounds[key] = ROUNDS  # a stream gives it the whole limit
                else:
                    self._close(key, self._session.keep(key, answer, batch=True, created=created))
        self._discard(ticket, reserved)
        for key in reserved:
            if isinstance(failed := results.get(key), Failure):
                if failed.kind in ("rejected", "unreadable"):  # a stream can adapt, or say why not
                    self._rounds[key] = ROUNDS
                elif not failed.transient:
                    self._close(key, self._session.give_up(key, failed))

    async def _patiently(self, call: Callable[[], Awaitable[T]]) -> T:
        client = await self._session.client()
        attempts = 0
        while True:
            try:
                with client.failures():
                    return await call()
            except Failure as failure:
                attempts += 1
                if not failure.transient or attempts == ATTEMPTS:
                    raise
                wait = backoff(failure, attempts, self._session.settings.retry_wait)
                await asyncio.sleep(min(wait, _LONGEST_POLL))

    def _close(self, key: str, answer: Answer) -> None:
        if self._open.pop(key, None):
            self._deliver(key, answer)

    def _file(self, ticket: Ticket) -> Ticket:
        with self._session.cache.disk():
            self._tickets.put(ticket.tag, ticket)
        return ticket

    def _discard(self, ticket: Ticket, reserved: dict[str, Reservation]) -> None:
        self._tickets.path(ticket.tag).unlink(missing_ok=True)
        for reservation in reserved.values():
            reservation.release()

    def _suspend(self, reserved: dict[str, Reservation], failure: Failure) -> None:
        """The batch may be running, so it stays on record and nothing in it is asked again."""
        said = failure.describe(self._session.endpoint)
        for key, reservation in reserved.items():
            reservation.fail()
            self._close(key, missing(f"the batch was out of reach ({said}); run again to resume"))
