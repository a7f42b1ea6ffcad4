"""Shares the machine's cores between test runs, and can give one run the whole machine."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Slots:
    def __init__(self, count: int) -> None:
        self.count = count
        self._free = count
        self._waiting: dict[bool, deque[asyncio.Future[None]]] = {False: deque(), True: deque()}

    @asynccontextmanager
    async def take(self, *, alone: bool = False) -> AsyncIterator[None]:
        """`alone` waits until nothing else runs or wants to, and then keeps the others out."""
        turn = asyncio.get_running_loop().create_future()
        self._waiting[alone].append(turn)
        self._hand_out()
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self._free += self.count if alone else 1
                self._hand_out()

    def _hand_out(self) -> None:
        for alone, needed in ((False, 1), (True, self.count)):
            queue = self._waiting[alone]
            while queue and self._free >= needed:
                turn = queue.popleft()
                if not turn.cancelled():
                    self._free -= needed
                    turn.set_result(None)
