"""Starts the arms of one task and sample together or not at all, so that a cap leaves whole pairs.

This goes by estimates. The cap itself is kept by each call's reservation.
"""

import asyncio
import heapq
import itertools
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from aspect_ci.answers.budget import Account, OverBudget
from aspect_ci.records.base import CellId


@dataclass(frozen=True)
class Need:
    """What a cell is expected to take from an account."""

    account: Account
    amount: float
    margin: float = 0  # what it has to reserve beyond that, and then gets back
    is_guess: bool = False  # too rough to turn the cell away by


class Place(NamedTuple):
    """A request's place in the queue."""

    rank: int  # the lowest goes first
    pair: Hashable  # the same for those that start together


@dataclass
class _Member:
    need: Callable[[], Need]  # asked when its turn comes, so that it is up to date
    granted: asyncio.Future[Need]


@dataclass(order=True)
class _Pair:
    rank: int
    arrival: int
    key: Hashable = field(compare=False)
    members: list[_Member] = field(compare=False, default_factory=list)


def pair_of(cell: CellId) -> CellId:
    return cell._replace(arm="")


def short_account(needs: list[Need], promised: dict[Account, float]) -> Account | None:
    """An account that can't meet these needs beside what it has promised."""
    for account in {need.account for need in needs}:
        own = [need for need in needs if need.account is account]
        wanted = sum(need.amount for need in own) + max(need.margin for need in own)
        if promised.get(account, 0) + wanted > account.left:
            return account
    return None


class Pairs:
    def __init__(self) -> None:
        self._waiting: dict[Hashable, _Pair] = {}
        self._queue: list[_Pair] = []
        self._arrivals = itertools.count()
        self._promised: dict[Account, float] = defaultdict(float)
        self._running = 0

    @asynccontextmanager
    async def start(self, place: Place, need: Callable[[], Need]) -> AsyncIterator[None]:
        """Raises OverBudget for all of a pair or for none."""
        loop, (rank, key) = asyncio.get_running_loop(), place
        if not self._queue:
            loop.call_soon(self._admit)  # by then the cells asked for with this one have joined
        if key not in self._waiting:
            self._waiting[key] = _Pair(rank, next(self._arrivals), key)
            heapq.heappush(self._queue, self._waiting[key])
        member = _Member(need, loop.create_future())
        self._waiting[key].members.append(member)
        try:
            await member.granted
            yield
        finally:
            if not (member.granted.cancelled() or member.granted.exception()):
                promise = member.granted.result()
                self._promised[promise.account] -= promise.amount
                self._running -= 1
                self._admit()

    def _admit(self) -> None:
        if not self._running:
            self._promised.clear()  # of rounding errors
        while self._queue:
            members = [m for m in self._queue[0].members if not m.granted.cancelled()]
            needs = [member.need() for member in members]
            short = short_account(needs, self._promised)
            if short and self._running:
                return
            del self._waiting[heapq.heappop(self._queue).key]
            refused = short and not any(need.is_guess for need in needs)
            for member, need in zip(members, needs, strict=True):
                if short and refused:
                    member.granted.set_exception(OverBudget(short.refusal))
                else:
                    self._promised[need.account] += need.amount
                    self._running += 1
                    member.granted.set_result(need)
