"""Asks through a provider's batch API. A batch is on record before it is sent, so none is lost."""

import asyncio
import json
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from aspect_ci.answers.budget import Hold, OverBudget
from aspect_ci.answers.failure import Failure
from aspect_ci.answers.prefixes import Block, prefixes_of, worth_caching
from aspect_ci.answers.reply import Json
from aspect_ci.answers.request import Request
from aspect_ci.answers.session import ATTEMPTS, Session, missing
from aspect_ci.common.store import Store
from aspect_ci.records.answer import Answer
from aspect_ci.records.base import Record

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


class Batches:
    """Delivers one model's answers, and leaves over the requests that batches failed to answer."""

    def __init__(
        self, line: Session, requests: dict[str, Request], deliver: Callable[[str, Answer], None]
    ) -> None:
        self._line = line
        self._open = dict(requests)
        self._deliver = deliver
        self._folder = line.cache.folder / "batches"
        self._tickets = Store(self._folder, Ticket)
        self._rounds: Counter[str] = Counter()

    async def run(self) -> dict[str, Request]:
        async with asyncio.TaskGroup() as group:
            for ticket in self._on_record():
                if not self._open.keys().isdisjoint(ticket.keys):
                    group.create_task(self._resume(ticket))
        while keys := [key for key in self._open if self._rounds[key] < ROUNDS]:
            holds = await self._reserve(keys)
            self._rounds.update(holds.keys())
            async with asyncio.TaskGroup() as group:
                await self._send_all(holds, group)
        return self._open

    def _on_record(self) -> list[Ticket]:
        oldest = datetime.now(UTC) - _WINDOW - self._line.settings.max_age
        found = (self._tickets.get(path.stem) for path in sorted(self._folder.glob("*/*.json")))
        return [ticket for ticket in found if ticket and ticket.sent > oldest]

    async def _reserve(self, keys: list[str]) -> dict[str, Hold]:
        """As many as the budget takes at their worst. The others wait for the next batch."""
        holds: dict[str, Hold] = {}
        budget, model = self._line.budget, self._line.model
        for key in keys:
            worst = self._open[key].worst_usage
            if not holds:
                try:
                    holds[key] = await budget.reserve(model, worst, batch=True)
                except OverBudget as refusal:
                    self._close(key, missing(str(refusal)))
            elif hold := budget.reserve_now(model, worst, batch=True):
                holds[key] = hold
            else:
                break
        return holds

    async def _send_all(self, holds: dict[str, Hold], group: asyncio.TaskGroup) -> None:
        client = await self._line.client()
        # A batch runs in no set order, so only the opening that many calls share is likely a hit.
        shared = {p for p in worth_caching(self._open[k].prompt for k in holds) if len(p) == 1}
        bodies: dict[str, Json] = {}
        size = 0
        for number, key in enumerate(holds, 1):
            request = self._open[key]
            blocks = [Block(p[-1], p in shared) for p in prefixes_of(request.prompt)]
            bodies[key] = client.body(request, blocks)
            size += len(json.dumps(bodies[key]))
            if number == len(holds) or len(bodies) == MAX_REQUESTS or size >= MAX_BYTES:
                part = {key: holds[key] for key in bodies}
                if ticket := await self._send(bodies, part):
                    group.create_task(self._collect(ticket, part))
                bodies, size = {}, 0

    async def _send(self, bodies: dict[str, Json], holds: dict[str, Hold]) -> Ticket | None:
        client = await self._line.client()
        ticket = Ticket(tag=secrets.token_hex(8), keys=tuple(bodies), sent=datetime.now(UTC))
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
            if failure.passing:
                self._suspend(holds, failure)
                return None
            # Streaming shows whether the fault is the batch API's, or would meet every call.
            self._discard(ticket, holds)
            self._rounds.update(dict.fromkeys(holds, ROUNDS))
            return None

    async def _search(self, ticket: Ticket) -> str | None:
        client = await self._line.client()
        like = await client.batches_like(ticket.tag, len(ticket.keys), ticket.sent - _CLOCK_SKEW)
        taken = {other.id for other in self._on_record()}
        return next((batch for batch in like if batch not in taken), None)

    async def _resume(self, ticket: Ticket) -> None:
        budget, model = self._line.budget, self._line.model
        holds = {
            key: budget.owe(model, self._open[key].worst_usage, batch=True)
            for key in ticket.keys
            if key in self._open
        }
        await self._collect(ticket, holds)

    async def _collect(self, ticket: Ticket, holds: dict[str, Hold]) -> None:
        client = await self._line.client()
        wait = self._line.settings.retry_wait
        try:
            batch = ticket.id or await self._patiently(lambda: self._search(ticket))
            if batch is None:
                raise Failure("not_found", "the batch never reached the provider")
            while (results := await self._patiently(lambda: client.batch_results(batch))) is None:
                await asyncio.sleep(wait)
                wait = min(wait * 1.5, _LONGEST_POLL)
        except Failure as failure:
            if failure.kind == "not_found":
                self._discard(ticket, holds)
            elif failure.passing:
                self._suspend(holds, failure)
            else:
                raise failure.as_error(self._line.model, self._line.endpoint) from failure
            return

        created = min(datetime.now(UTC), ticket.sent + _WINDOW)
        for key in ticket.keys:  # also those that this run does not want: they are paid for
            if isinstance(answer := results.get(key), Answer):
                if key in holds:
                    holds[key].settle(answer.usage)
                self._close(key, self._line.keep(key, answer, batch=True, created=created))
        self._discard(ticket, holds)
        for key in holds:
            if isinstance(failed := results.get(key), Failure) and not failed.passing:
                if failed.kind == "rejected":  # streaming can adapt the request
                    self._rounds[key] = ROUNDS
                else:
                    self._close(key, self._line.give_up(key, failed))

    async def _patiently(self, call: Callable[[], Awaitable[T]]) -> T:
        client = await self._line.client()
        attempts = 0
        while True:
            try:
                with client.failures():
                    return await call()
            except Failure as failure:
                attempts += 1
                if not failure.passing or attempts == ATTEMPTS:
                    raise
                await asyncio.sleep(min(self._line.wait_after(failure, attempts), _LONGEST_POLL))

    def _close(self, key: str, answer: Answer) -> None:
        if self._open.pop(key, None):
            self._deliver(key, answer)

    def _file(self, ticket: Ticket) -> Ticket:
        with self._line.cache.disk():
            self._tickets.put(ticket.tag, ticket)
        return ticket

    def _discard(self, ticket: Ticket, holds: dict[str, Hold]) -> None:
        self._tickets.path(ticket.tag).unlink(missing_ok=True)
        for hold in holds.values():
            hold.release()

    def _suspend(self, holds: dict[str, Hold], failure: Failure) -> None:
        """The batch may be running, so it stays on record and nothing in it is asked again."""
        said = failure.describe(self._line.endpoint)
        for key, hold in holds.items():
            hold.fail()
            self._close(key, missing(f"the batch was out of reach ({said}); run again to resume"))
