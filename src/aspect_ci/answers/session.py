"""One model's share of a run: its client, what it has served, and what becomes of its replies."""

import asyncio
import importlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from aspect_ci.answers import prices
from aspect_ci.answers.budget import Account, Budget
from aspect_ci.answers.cache import AnswerCache
from aspect_ci.answers.caller import Caller
from aspect_ci.answers.endpoint import Endpoint, endpoint_for, located
from aspect_ci.answers.failure import Failure
from aspect_ci.answers.pairs import Need
from aspect_ci.answers.request import AskSettings, Request
from aspect_ci.answers.sizes import USUAL_TURN, USUAL_TURNS, InputBound, characters_per_token
from aspect_ci.records.answer import Answer, Usage
from aspect_ci.records.model import Api, ModelSpec, Sdk

if TYPE_CHECKING:
    from aspect_ci.answers.client import ApiClient

_AGENT_MARGIN = 1.5  # an agent's next cell may cost this much more than the mean
_IMPORTING = threading.Lock()


class Session:
    def __init__(
        self,
        model: ModelSpec,
        settings: AskSettings,
        cache: AnswerCache,
        budget: Budget,
        note: Callable[[str], None],
    ) -> None:
        self.model = model = located(model, settings.env)
        self.settings = settings
        self.cache = cache
        self.budget = budget
        self.note = note
        self.endpoint = endpoint_for(model, settings.env)
        self.caller = Caller(model, budget, settings.retry_wait, note)
        self.inputs = InputBound()
        self._agent_costs: list[float] = []  # of its cells in this run
        self.identified: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._served_by = ""  # the model that this run's answers come from
        self._last_seen = ""
        self._reusing = False
        self._has_answered = False
        self._clients: dict[Api, asyncio.Future[ApiClient]] = {}

    async def client(self, api: Api | None = None) -> "ApiClient":
        """An agent chooses its `api` for itself."""
        api = api or self.endpoint.api
        if api not in self._clients:  # in a thread: importing an SDK takes up to a second
            connecting = asyncio.to_thread(_connect, replace(self.endpoint, api=api))
            self._clients[api] = asyncio.ensure_future(connecting)
        return await asyncio.shield(self._clients[api])

    async def close(self) -> None:
        for client in await asyncio.gather(*self._clients.values(), return_exceptions=True):
            if not isinstance(client, BaseException):
                await client.sdk.close()

    def worst_usage(self, request: Request) -> Usage:
        return Usage(input=self.inputs.of(request.texts), output=self.model.max_tokens)

    def need(self, request: Request, batch: bool = False) -> Need:
        """Somewhat more than this cell is likely to cost."""
        model = self.model
        if model.agent:
            account, guess = self._charge([USUAL_TURN] * min(USUAL_TURNS, model.most_turns))
            if costs := self._agent_costs:
                return Need(account, _AGENT_MARGIN * sum(costs) / len(costs))
            return Need(account, guess, is_guess=True)
        output, most = min(self.caller.outputs.ample, model.max_tokens), self.worst_usage(request)
        input = min(round(sum(map(len, request.texts)) / characters_per_token(model)), most.input)
        account, likely = self.budget.charge(model, Usage(input=input, output=output), batch)
        _, reserved = self.budget.charge(model, Usage(input=most.input, output=output), batch)
        return Need(account, likely, margin=reserved - likely)

    def _charge(self, calls: Sequence[Usage]) -> tuple[Account, float]:
        """What these calls take from the budget."""
        dollars = [prices.cost(self.model, usage) for usage in calls]
        if None in dollars:
            return self.budget.tokens, sum(usage.input + usage.output for usage in calls)
        return self.budget.dollars, sum(filter(None, dollars))

    def saw(self, served_by: str) -> None:
        """The provider is answering. Some servers name their model only at the answer's end."""
        self._has_answered = True
        if not served_by:
            return
        if served_by != self._last_seen:
            self._last_seen = served_by
            self._served_by = self._served_by or served_by
            self.cache.now_serving(self.model, served_by)
        if not self.identified.done():
            self.identified.set_result(None)

    def reuse(self, stored: Answer) -> bool:
        """Whether a stored answer comes from the same model as the run's other answers."""
        self._served_by = self._served_by or stored.served_by
        if stored.served_by not in ("", self._served_by):
            self.note(
                f"{self.model.label} is now served by {self._served_by}, so stored answers from "
                f"{stored.served_by} were not used."
            )
            return False
        self._reusing = True
        return True

    def expect_answers(self) -> None:
        """Stored answers show that the entry's settings work."""
        self._has_answered = True

    def keep(
        self, key: str, answer: Answer, *, batch: bool = False, created: datetime | None = None
    ) -> Answer:
        """Prices and stores a new answer."""
        cost, uncached_cost = prices.costs_of(self.model, answer, batch)
        answer = answer.model_copy(
            update={
                "cost": cost,
                "uncached_cost": uncached_cost,
                "created": created or datetime.now(UTC),
            }
        )
        self.cache.put(key, answer)
        self.saw(answer.served_by)
        if answer.work and (counted := list(filter(None, answer.calls))):
            self._agent_costs.append(self._charge(counted)[1])
        if answer.served_by in ("", self._served_by):
            return answer
        change = f"changed from {self._served_by} to {answer.served_by} during the run"
        if self._reusing:
            return missing(f"the model {change}, and stored answers of the first were in use")
        self.note(f"The model that serves {self.model.label} {change}.")
        return answer

    def give_up(self, key: str, failure: Failure) -> Answer:
        """The answer to a call that is not tried again. Raises if every call would fail alike."""
        reason = failure.describe(self.endpoint)
        if failure.kind == "policy":
            return self.keep(key, Answer(ending="refused", reason=reason))
        about_the_prompt = failure.kind == "rejected" and self._has_answered
        if failure.transient or failure.kind == "unanswerable" or about_the_prompt:
            return missing(reason)
        raise failure.as_error(self.model, self.endpoint)


def missing(reason: str) -> Answer:
    return Answer(ending="missing", reason=reason)


def import_sdk(sdk: Sdk) -> None:
    """For a thread. One at a time, as two threads can deadlock in the imports that SDKs share."""
    with _IMPORTING:
        importlib.import_module(f"aspect_ci.answers.{sdk}_client")


def _connect(endpoint: Endpoint) -> "ApiClient":
    import_sdk("anthropic" if endpoint.api == "messages" else "openai")
    if endpoint.api == "messages":
        from aspect_ci.answers.anthropic_client import AnthropicClient

        return AnthropicClient(endpoint)

    from aspect_ci.answers.openai_client import ChatClient, ResponsesClient

    return ChatClient(endpoint) if endpoint.api == "chat" else ResponsesClient(endpoint)
