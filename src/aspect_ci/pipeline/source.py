"""Where a run's answers come from: the models, or answers that already exist."""

from collections.abc import AsyncIterator, Callable, Iterable
from functools import partial
from typing import Self

from aspect_ci.answers import Asker, Request, missing_keys, recorded_answer
from aspect_ci.common.errors import InputError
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

    async def answers(self, requests: Iterable[Request]) -> AsyncIterator[tuple[Request, Answer]]:
        for request in requests:
            yield request, self._answer_of(request.cell)


AnswerSource = Asker | GivenAnswers


def source_for(plan: Plan) -> AnswerSource:
    if plan.options.answers:
        return GivenAnswers(partial(recorded_answer, plan.options.answers))
    if unset := missing_keys(plan.requests, plan.settings):
        raise InputError(
            f"{' and '.join(unset)} must be set, in the environment or in a .env file beside "
            f"{plan.suite.name}."
        )
    return Asker(plan.settings)


def bill_of(source: AnswerSource) -> Bill:
    if isinstance(source, GivenAnswers):
        return Bill()
    return Bill(spent=source.spent, notes=tuple(source.notes))
