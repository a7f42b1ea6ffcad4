"""Gets every request its answer: from the cache, from a batch or from a stream."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from typing import Any, Self

from aspect_ci.answers.batches import Batches
from aspect_ci.answers.budget import Budget, OverBudget
from aspect_ci.answers.cache import AnswerCache
from aspect_ci.answers.pairs import Pairs, Place, pair_of
from aspect_ci.answers.request import AskSettings, Request
from aspect_ci.answers.session import Session, missing
from aspect_ci.answers.streams import Streams
from aspect_ci.records.answer import Answer, Prompt
from aspect_ci.records.model import ModelSpec

_MOST_REASONS = 5

RunAgent = Callable[[Request, Session], Awaitable[Answer]]


class Asker:
    """Use it in `async with`. Leaving the block stops the calls in flight.

    A fresh run counts as finished when the block ends without an error or a missing answer.
    """

    def __init__(self, settings: AskSettings) -> None:
        self.budget = Budget(settings.max_cost, settings.max_tokens)
        self._settings = settings
        self._pairs = Pairs()
        self._cache = AnswerCache(settings)
        self._sessions: dict[ModelSpec, tuple[Session, Streams]] = {}
        self._results: dict[str, asyncio.Future[Answer | None]] = {}  # None: see `_error`
        self._tasks: set[asyncio.Task[None]] = set()
        self._error: BaseException | None = None
        self._run_agent: RunAgent | None = None
        self._ranks: dict[Prompt, int] = {}
        self._places: dict[str, Place] = {}
        self._notes: dict[str, None] = {}
        self._missing: Counter[tuple[str, str]] = Counter()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        finished = not (kind or self._error or self._missing)
        finished &= all(result.done() for result in self._results.values())
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for session, _streams in self._sessions.values():
            await session.close()
        if finished:
            self._cache.finish()

    @property
    def spent(self) -> float | None:
        return self.budget.spent

    @property
    def notes(self) -> list[str]:
        notes = list(self._notes)
        if self._cache.resumed:
            notes.append("This fresh run went on from an unfinished one, and kept its answers.")
        for (label, reason), count in self._missing.most_common(_MOST_REASONS):
            calls = "1 call" if count == 1 else f"{count:,} calls"
            notes.append(f"{calls} to {label} got no answer: {reason}.")
        if (uncounted := self.budget.dollars.uncounted) >= 0.005:
            notes.append(
                f"Calls that ended without a token count may have cost up to ${uncounted:.2f}, "
                "which counts toward max_cost but is not in the cost shown."
            )
        return notes

    def answers(
        self, requests: Iterable[Request], run_agent: RunAgent | None = None
    ) -> AsyncIterator[tuple[Request, Answer]]:
        """Each request with its answer, as they arrive. Asking goes on while the caller is busy."""
        self._run_agent = run_agent or self._run_agent
        return self._answers(list(requests), self._settings.batch)

    async def ask(self, request: Request) -> Answer:
        """One answer, never by batch: a conversation can't wait hours for each turn.

        It goes first, as it follows up on an answer that is already paid for.
        """
        key = self._cache.key(request)
        self._places.setdefault(key, Place(-1, key))
        [(_, answer)] = [pair async for pair in self._answers([request], batch=False)]
        return answer

    async def _answers(
        self, requests: list[Request], batch: bool
    ) -> AsyncIterator[tuple[Request, Answer]]:
        arrived: asyncio.Queue[str] = asyncio.Queue()
        askers: dict[str, list[Request]] = {}
        for request in requests:
            askers.setdefault(self._cache.key(request), []).append(request)
        new = {key for key in askers if key not in self._results}
        self._start([group[0] for key, group in askers.items() if key in new], batch)
        for key in askers:
            self._results[key].add_done_callback(lambda _, key=key: arrived.put_nowait(key))  # type: ignore[misc]
        for _ in askers:
            key = await arrived.get()
            answer = self._results[key].result()
            if answer is None:
                assert self._error
                raise self._error
            for number, request in enumerate(askers[key]):
                if (number or key not in new) and answer.ending != "missing":
                    answer = answer.model_copy(update={"reused": True})  # paid for only once
                yield request, answer

    def _start(self, requests: list[Request], batch: bool) -> None:
        if self._error:
            raise self._error
        plans = []
        for model, group in self._cache.by_model(requests).items():
            if model not in self._sessions:
                session = Session(model, self._settings, self._cache, self.budget, self._note)
                self._sessions[model] = session, Streams(session, self._pairs)
            stored = self._cache.find(model, group)
            if len(stored) < len(group):
                self._sessions[model][0].endpoint.require_key(model)
                self._cache.begin_writing()
            plans.append((model, group, stored))
        for request in requests:  # a prompt's samples go together, while it is still cached
            rank = self._ranks.setdefault(request.prompt, len(self._ranks))
            self._places.setdefault(self._cache.key(request), Place(rank, pair_of(request.cell)))
        for model, group, stored in plans:
            self._results |= {key: asyncio.get_running_loop().create_future() for key in group}
            self._spawn(self._serve(model, group, stored, batch))

    async def _serve(
        self, model: ModelSpec, group: dict[str, Request], stored: dict[str, Answer], batch: bool
    ) -> None:
        session = self._sessions[model][0]
        if stored:
            session.expect_answers()
        if wanted := {key: request for key, request in group.items() if key not in stored}:
            # Stored answers are held back until a new one shows which model has the name now.
            asking = self._spawn(self._obtain(model, wanted, batch))
            signs: list[asyncio.Future[None]] = [asking, session.identified]
            await asyncio.wait(signs, return_when=asyncio.FIRST_COMPLETED)
        outdated = {}
        for key, answer in stored.items():
            if session.reuse(answer):
                self._deliver(model, key, answer)
            else:
                outdated[key] = group[key]
        if outdated:
            await self._obtain(model, outdated, batch)

    async def _obtain(self, model: ModelSpec, wanted: dict[str, Request], batch: bool) -> None:
        session, streams = self._sessions[model]
        if model.agent:
            await asyncio.wait([self._spawn(self._by_agent(*pair)) for pair in wanted.items()])
            return
        if batch and not model.takes_batches:
            why = "has its own base_url" if model.base_url else f"is on {model.provider}"
            self._note(f"{model.label} {why}, so it was asked without a batch.")
        elif batch:
            wanted = await Batches(session, wanted, lambda k, a: self._deliver(model, k, a)).run()
            if wanted:
                self._note(
                    f"Batches left {len(wanted):,} of the calls to {model.label} unanswered, so "
                    "those were made directly, at the full price."
                )

        async def stream(key: str, request: Request) -> None:
            answer = await streams.answer(key, request, self._places[key])
            self._deliver(model, key, answer)

        streams.prefixes.expect(request.prompt for request in wanted.values())
        if wanted:
            await asyncio.wait([self._spawn(stream(*pair)) for pair in wanted.items()])

    async def _by_agent(self, key: str, request: Request) -> None:
        assert self._run_agent
        session = self._sessions[request.model][0]
        try:
            async with self._pairs.start(self._places[key], lambda: session.need(request)):
                answer = await self._run_agent(request, session)
                if answer.ending != "missing":
                    answer = session.keep(key, answer)
        except OverBudget as refusal:
            answer = missing(str(refusal))
        self._deliver(request.model, key, answer)

    def _deliver(self, model: ModelSpec, key: str, answer: Answer) -> None:
        if not self._results[key].done():
            if answer.ending == "missing":
                self._missing[model.label, answer.reason] += 1
            self._results[key].set_result(answer)

    def _note(self, sentence: str) -> None:
        self._notes[sentence] = None

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        """The first error stops every call, and reaches everyone who waits for an answer."""
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error is None or self._error:
            return
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._error = error
        for other in self._tasks:
            other.cancel()
        for result in self._results.values():
            if not result.done():
                result.set_result(None)
