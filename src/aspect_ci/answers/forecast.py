"""What a run would ask for. Nothing here calls a model or writes a file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from statistics import fmean

from aspect_ci.answers import prices
from aspect_ci.answers.cache import AnswerCache
from aspect_ci.answers.endpoint import endpoint_for, located
from aspect_ci.answers.prefixes import Prefix, prefixes_of, worth_caching
from aspect_ci.answers.request import AskSettings, Request
from aspect_ci.answers.sizes import USUAL_OUTPUT, USUAL_TURN, USUAL_TURNS, characters_per_token
from aspect_ci.records.answer import Answer, Usage, total_cost
from aspect_ci.records.model import ModelSpec, Sdk

Stored = list[tuple[Request, Answer]]


@dataclass(frozen=True)
class Estimate:
    calls: int
    cached: int  # requests that need no call: stored, or the same as another
    input_tokens: int
    output_tokens: int
    cost: float | None  # None if a model to be called has no known price


def estimate(requests: Iterable[Request], settings: AskSettings) -> Estimate:
    requests = list(requests)
    usages: list[Usage] = []
    costs: list[float | None] = []
    cached = len(requests)
    for model, wanted, stored in _split(requests, settings):
        cached -= len(wanted)
        if model.agent:
            calls = _agent_calls(model, stored, len(wanted))
            usages += calls
            costs += [prices.cost(model, usage) for usage in calls]
            continue
        outputs = [answer.usage.output for _, answer in stored if answer.usage]
        output = min(round(fmean(outputs or [USUAL_OUTPUT])), model.max_tokens)
        batch = settings.batch and model.takes_batches
        for usage in _usages(wanted, output, _token_size(model, stored), caching=not batch):
            usages.append(usage)
            costs.append(prices.cost(model, usage, batch))
    return Estimate(
        calls=len(usages),
        cached=cached,
        input_tokens=sum(usage.input for usage in usages),
        output_tokens=sum(usage.output for usage in usages),
        cost=total_cost(costs),
    )


def missing_keys(requests: Iterable[Request], settings: AskSettings) -> list[str]:
    """The variables that are unset or empty, though requests without a stored answer need them."""
    requests = list(requests)
    unset = {m: endpoint_for(m, settings.env).unset for m in {r.model for r in requests}}
    keyless = _split([request for request in requests if unset[request.model]], settings)
    return sorted({name for _, wanted, _ in keyless if wanted for name in unset[wanted[0].model]})


def sdks_needed(requests: Iterable[Request], settings: AskSettings) -> set[Sdk]:
    """The SDKs for the requests that have no stored answer."""
    return {model.sdk for model, wanted, _ in _split(list(requests), settings) if wanted}


def _split(
    requests: list[Request], settings: AskSettings
) -> Iterator[tuple[ModelSpec, list[Request], Stored]]:
    cache = AnswerCache(settings)
    for model, group in cache.by_model(requests).items():
        stored = cache.find(model, group)
        wanted = [request for key, request in group.items() if key not in stored]
        known = [(group[key], answer) for key, answer in stored.items()]
        yield located(model, settings.env), wanted, known


def _agent_calls(model: ModelSpec, stored: Stored, cells: int) -> list[Usage]:
    known = [[usage for usage in answer.calls if usage] for _, answer in stored if answer.usage]
    examples = known or [[USUAL_TURN] * min(USUAL_TURNS, model.most_turns)]
    return [usage for calls in islice(cycle(examples), cells) for usage in calls]


def _token_size(model: ModelSpec, stored: Stored) -> float:
    """Characters in a token of input."""
    known = [(request, answer.usage) for request, answer in stored if answer.usage]
    tokens = sum(usage.input for _, usage in known)
    characters = sum(len(text) for request, _ in known for text in request.texts)
    return characters / tokens if tokens and characters else characters_per_token(model)


def _usages(
    requests: list[Request], output: int, token_size: float, caching: bool
) -> Iterator[Usage]:
    def tokens(texts: Iterable[str]) -> int:
        return round(sum(map(len, texts)) / token_size)

    marked = worth_caching(request.prompt for request in requests) if caching else set()
    written: set[Prefix] = set()
    for request in requests:
        prefixes = prefixes_of(request.prompt)
        read = max((tokens(p) for p in prefixes if p in written), default=0)
        cached = max((tokens(p) for p in prefixes if p in marked), default=0)
        written.update(marked.intersection(prefixes))
        yield Usage(
            input=tokens(request.texts),
            output=output,
            cache_read=read,
            cache_write=cached - read,
        )
