"""The run's caps. A call reserves the most that it can cost before it starts.

So that a small cap is not used up by reservations, a call's output limit can be lowered to what
there is room for.
"""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from aspect_ci.answers import prices
from aspect_ci.records.answer import Usage
from aspect_ci.records.model import ModelSpec


class OverBudget(Exception):
    """The call does not fit, and will not once the calls in flight have ended."""


@dataclass(frozen=True)
class Leeway:
    """How far a call's output limit may be lowered, in tokens."""

    enough: int  # rather than go below this, it waits for the calls in flight
    least: int  # when there are none to wait for
    calls: int = 1  # that want to run now, and share what is left of the cap


@dataclass(eq=False)
class Account:
    """Dollars, or the tokens of models with no known price."""

    cap: float
    refusal: str
    used: float = 0.0
    uncounted: float = 0  # the most that calls without a token count may have used
    reservations: set["Reservation"] = field(default_factory=set)
    reserved: float = 0
    queue: deque[tuple["Reservation", asyncio.Future[bool]]] = field(default_factory=deque)

    @property
    def left(self) -> float:
        return self.cap - self.used - self.uncounted

    def add(self, reservation: "Reservation") -> None:
        self.reservations.add(reservation)
        self.reserved += reservation.amount

    def remove(self, reservation: "Reservation") -> None:
        self.reservations.remove(reservation)
        self.reserved = self.reserved - reservation.amount if self.reservations else 0

    def admit(self) -> None:
        """In order of arrival, so that the arm with the shorter prompt is not favoured."""
        while self.queue:
            reservation, granted = self.queue[0]
            if not granted.cancelled():
                taken = reservation.take()
                if not taken and self.reservations and reservation.smallest <= self.left:
                    return
                granted.set_result(taken)
            self.queue.popleft()


class Reservation:
    """One call's. End it with `settle`, `fail` or `release`; the first of them counts."""

    def __init__(
        self, budget: "Budget", model: ModelSpec, worst: Usage, leeway: Leeway | None, batch: bool
    ) -> None:
        self._budget, self._model, self._worst, self._batch = budget, model, worst, batch
        self._leeway = leeway or Leeway(worst.output, worst.output)
        self.account, self.amount = budget.charge(model, worst, batch)
        self._priced = self.account is budget.dollars
        self._for_input = self._charge(output=0)
        self._per_token = (self.amount - self._for_input) / max(1, worst.output)
        self._least = min(self._leeway.least, worst.output)
        self.smallest = self._for_input + self._least * self._per_token

    @property
    def output_limit(self) -> int:
        return self._worst.output

    def take(self) -> bool:
        """Reserves the call's share of what is left, if there is room for it."""
        account, leeway = self.account, self._leeway
        enough = min(max(leeway.enough, self._least), self.output_limit)
        share = max(enough, self._output_within(account.left / leeway.calls))
        limit = min(share, self._output_within(account.left - account.reserved))
        if limit < (enough if account.reservations else self._least):
            return False
        self._resize(output=limit)
        account.add(self)
        return True

    def count_input(self, tokens: int) -> None:
        """Frees what the call turns out not to need."""
        self.account.remove(self)
        self._resize(input=tokens)
        self.account.add(self)
        self.account.admit()

    def settle(self, usage: Usage | None) -> None:
        """The call ended with this count, or with none, and then its worst case counts."""
        if self not in self.account.reservations:
            return
        if usage is None or not self._priced:
            self._budget.all_measured = False
        if usage is None:
            self.account.uncounted += self.amount
        elif self._priced:
            self.account.used += prices.cost(self._model, usage, self._batch) or 0
        else:
            self.account.used += usage.input + usage.output
        self.release()

    def fail(self, most_output: int | None = None) -> None:
        """The call broke off, and may have been billed. Default: for its worst case."""
        if self in self.account.reservations:
            self._budget.all_measured &= self._priced
            output = self.output_limit if most_output is None else most_output
            self.account.uncounted += self._charge(output=min(output, self.output_limit))
            self.release()

    def release(self) -> None:
        """Nothing was billed."""
        if self in self.account.reservations:
            self.account.remove(self)
            self.account.admit()

    def _output_within(self, amount: float) -> int:
        if self.amount <= amount:
            return self.output_limit
        if self._for_input > amount or not self._per_token:
            return -1
        return int((amount - self._for_input) / self._per_token)

    def _charge(self, **tokens: int) -> float:
        usage = self._worst.model_copy(update=tokens)
        return self._budget.charge(self._model, usage, self._batch)[1]

    def _resize(self, **tokens: int) -> None:
        self._worst = self._worst.model_copy(update=tokens)
        self.amount = self._charge()


class Budget:
    def __init__(self, max_cost: float, max_tokens: int) -> None:
        self.dollars = Account(
            max_cost, f"the run could have passed max_cost (${max_cost:g}); raise it to go on"
        )
        self.tokens = Account(
            max_tokens,
            f"the run could have passed its cap of {max_tokens:,} tokens for models with no known "
            "price; give the model a `price` to go on",
        )
        self.all_measured = True

    @property
    def spent(self) -> float | None:
        """Dollars for the tokens that providers counted. None if a count or price is unknown."""
        return self.dollars.used if self.all_measured else None

    def charge(self, model: ModelSpec, usage: Usage, batch: bool = False) -> tuple[Account, float]:
        """The account that pays for these tokens, and the most that they can take from it."""
        dollars = prices.highest_cost(model, usage, batch)
        if dollars is None:
            return self.tokens, usage.input + usage.output
        return self.dollars, dollars

    async def reserve(
        self, model: ModelSpec, worst: Usage, leeway: Leeway | None = None, *, batch: bool = False
    ) -> Reservation:
        """Waits while calls in flight may still leave room. Raises OverBudget."""
        reservation = Reservation(self, model, worst, leeway, batch)
        granted: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        reservation.account.queue.append((reservation, granted))
        reservation.account.admit()
        try:
            if not await granted:
                raise OverBudget(reservation.account.refusal)
        except asyncio.CancelledError:
            reservation.release()
            reservation.account.admit()
            raise
        return reservation

    def reserve_now(
        self, model: ModelSpec, worst: Usage, leeway: Leeway, *, batch: bool = False
    ) -> Reservation | None:
        reservation = Reservation(self, model, worst, leeway, batch)
        return reservation if reservation.take() else None

    def owe(self, model: ModelSpec, worst: Usage, *, batch: bool = False) -> Reservation:
        """Reserves for a call that is already under way, whether it fits or not."""
        reservation = Reservation(self, model, worst, None, batch)
        reservation.account.add(reservation)
        return reservation
