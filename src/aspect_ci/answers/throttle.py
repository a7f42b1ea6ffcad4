"""How many calls to one model run at once: more while they succeed, half after a rate limit."""

import asyncio
import heapq
import itertools
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

START = 64
MOST = 256


class Throttle:
    def __init__(self, most: int | None = None) -> None:
        self._most = most or MOST
        self.limit = most or START
        self._running = 0
        self._queue: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._last_cut = 0.0
        self._paused_until = 0.0

    @asynccontextmanager
    async def slot(self, rank: int) -> AsyncIterator[None]:
        """The lowest rank goes first."""
        granted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, (rank, next(self._arrivals), granted))
        self._admit()
        try:
            await granted
            yield
        finally:
            if not granted.cancelled():
                self._running -= 1
                self._admit()

    def succeeded(self) -> None:
        self.limit = min(self._most, self.limit + 1)

    def slow_down(self, sent: float, pause: float) -> None:
        """Calls that were sent before the last cut say nothing about the present limit."""
        now = time.monotonic()
        if sent >= self._last_cut:
            self._last_cut = now
            self.limit = max(1, min(self.limit, self._running or self.limit) // 2)
        if now + pause > self._paused_until:
            self._paused_until = now + pause
            asyncio.get_running_loop().call_later(pause, self._resume, self._paused_until)

    def _resume(self, until: float) -> None:
        if until == self._paused_until:
            self._paused_until = 0
            self._admit()

    def _admit(self) -> None:
        while self._queue and self._running < self.limit and not self._paused_until:
            granted = heapq.heappop(self._queue)[2]
            if not granted.cancelled():
                self._running += 1
                granted.set_result(None)
