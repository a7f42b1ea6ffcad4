"""The run's caps. A call reserves the most that it can cost before it starts."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from aspect_ci.answers import prices
from aspect_ci.records.answer import Usage
from aspect_ci.records.model import ModelSpec


class OverBudget(Exception):
    """The call does not fit, and will not once the calls in flight have ended."""


@dataclass
class _Account:
    """Dollars, or the tokens of models with no known price."""

    cap: float
    refusal: str
    used: float = 0.0
    doubtful: float = 0  # the most that calls without a token count may have used
    holds: set["Hold"] = field(default_factory=set)
    held: float = 0
    queue: deque[tuple["Hold", asyncio.Future[bool]]] = field(default_factory=deque)

    def fits(self, amount: float) -> bool:
        return self.used + self.doubtful + self.held + amount <= self.cap

    def add(self, hold: "Hold") -> None:
        self.holds.add(hold)
        self.held += hold.amount

    def remove(self, hold: "Hold") -> None:
        self.holds.remove(hold)
        self.held = self.held - hold.amount if self.holds else 0

    def admit(self) -> None:
        """In order of arrival, so that the arm with the shorter prompt is not favoured."""
        while self.queue:
            hold, granted = self.queue[0]
            if not granted.cancelled():
                fits = self.fits(hold.amount)
                if fits:
                    self.add(hold)
                elif self.holds and self.used + self.doubtful + hold.amount <= self.cap:
                    return
                granted.set_result(fits)
            self.queue.popleft()


class Hold:
    """One call's reservation. End it with `settle`, `fail` or `release`; the first one counts."""

    def __init__(self, budget: "Budget", model: ModelSpec, worst: Usage, batch: bool) -> None:
        self._budget, self._model, self._worst, self._batch = budget, model, worst, batch
        self._priced = prices.highest_cost(model, worst, batch) is not None
        self.account = budget.dollars if self._priced else budget.tokens
        self.amount = self._at_most(worst)

    def lower(self, worst: Usage) -> None:
        """Free what the call turns out not to need, once its input has been counted."""
        self.account.remove(self)
        self._worst, self.amount = worst, self._at_most(worst)
        self.account.add(self)
        self.account.admit()

    def settle(self, usage: Usage | None) -> None:
        """The call ended with this count, or with none, and then its worst case counts."""
        if self not in self.account.holds:
            return
        if usage is None or not self._priced:
            self._budget.all_measured = False
        if usage is None:
            self.account.doubtful += self.amount
        elif self._priced:
            self.account.used += prices.cost(self._model, usage, self._batch) or 0
        else:
            self.account.used += usage.input + usage.output
        self.release()

    def fail(self, at_most: Usage | None = None) -> None:
        """The call broke off, and may have been billed. Default: for its worst case."""
        if self in self.account.holds:
            self._budget.all_measured &= self._priced
            self.account.doubtful += self._at_most(at_most or self._worst)
            self.release()

    def release(self) -> None:
        """Nothing was billed."""
        if self in self.account.holds:
            self.account.remove(self)
            self.account.admit()

    def _at_most(self, usage: Usage) -> float:
        dollars = prices.highest_cost(self._model, usage, self._batch)
        return usage.input + usage.output if dollars is None else dollars


class Budget:
    def __init__(self, max_cost: float, max_tokens: int) -> None:
        self.dollars = _Account(
            max_cost, f"the run could have passed max_cost (${max_cost:g}); raise it to go on"
        )
        self.tokens = _Account(
            max_tokens,
            f"the run could have passed its cap of {max_tokens:,} tokens for models with no known "
            "price; give the model a `price` to go on",
        )
        self.all_measured = True

    @property
    def spent(self) -> float | None:
        """Dollars for the tokens that providers counted. None if a count or price is unknown."""
        return self.dollars.used if self.all_measured else None

    async def reserve(self, model: ModelSpec, worst: Usage, *, batch: bool = False) -> Hold:
        """Wait while calls in flight may still leave room. Raises OverBudget."""
        hold = Hold(self, model, worst, batch)
        granted: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        hold.account.queue.append((hold, granted))
        hold.account.admit()
        try:
            if not await granted:
                raise OverBudget(hold.account.refusal)
        except asyncio.CancelledError:
            hold.release()
            hold.account.admit()
            raise
        return hold

    def reserve_now(self, model: ModelSpec, worst: Usage, *, batch: bool = False) -> Hold | None:
        hold = Hold(self, model, worst, batch)
        if not hold.account.fits(hold.amount):
            return None
        hold.account.add(hold)
        return hold

    def owe(self, model: ModelSpec, worst: Usage, *, batch: bool = False) -> Hold:
        """Reserve for a call that is already under way, whether it fits or not."""
        hold = Hold(self, model, worst, batch)
        hold.account.add(hold)
        return hold
