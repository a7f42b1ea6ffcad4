"""Where a run's answers come from: the models, or answers that already exist."""

from collections.abc import AsyncIterator, Callable, Iterable
from functools import partial
from typing import Self

from aspect_ci.answers import Asker, Request, missing_keys, recorded_answer
from aspect_ci.common.errors import InputError
from aspect_ci.history.entry import History
from aspect_ci.pipeline.aiming import aim, read_kb
from aspect_ci.pipeline.aiming.reading import Ask
from aspect_ci.pipeline.plan import Plan
from aspect_ci.pipeline.record import Bill
from aspect_ci.records.answer import Answer
from aspect_ci.records.base import CellId


class GivenAnswers:
    """Recorded files, or what an earlier job asked for. It has the interface of `Asker`."""

    def __init__(self, answer_of: Callable[[CellId], Answer]) -> None:
        self._answer_of = answer_of

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    async def ask(self, request: Request) -> Answer:
        return self._answer_of(request.cell)

    async def answers(self, requests: Iterable[Request]) -> AsyncIterator[tuple[Request, Answer]]:
        for request in requests:
            yield request, self._answer_of(request.cell)


AnswerSource = Asker | GivenAnswers


class NoKey(InputError):
    def __init__(self, variables: list[str], config: str) -> None:
        self.names = " and ".join(variables)
        super().__init__(
            f"{self.names} must be set, in the environment or in a .env file beside {config}."
        )


def source_for(plan: Plan) -> AnswerSource:
    if plan.options.answers:
        return GivenAnswers(partial(recorded_answer, plan.options.answers))
    return Asker(plan.settings)


def _require_keys(plan: Plan, requests: Iterable[Request]) -> None:
    if not plan.options.answers and (unset := missing_keys(requests, plan.settings)):
        raise NoKey(unset, plan.suite.name)


def ask_with_key(plan: Plan, source: AnswerSource) -> Ask:
    async def ask(request: Request) -> Answer:
        _require_keys(plan, [request])
        return await source.ask(request)

    return ask


async def read_and_aim(plan: Plan, source: AnswerSource, history: History) -> Plan:
    """The plan that is run. Raises NoKey if a call that is not stored has no key."""
    read = await read_kb(plan, ask_with_key(plan, source))
    aimed = aim(read, history, bill_of(source).spent or 0)
    _require_keys(aimed, aimed.requests)
    return aimed


def bill_of(source: AnswerSource) -> Bill:
    if isinstance(source, GivenAnswers):
        return Bill()
    return Bill(spent=source.spent, notes=tuple(source.notes))
