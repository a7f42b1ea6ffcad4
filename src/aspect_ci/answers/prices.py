"""Dollars for tokens."""

from functools import lru_cache
from typing import Any

from aspect_ci.records.answer import Answer, Usage, total_cost
from aspect_ci.records.model import ModelSpec

_CLOUDS = {"bedrock": "aws", "vertex": "google", "foundry": "azure", "azure": "azure"}
_VERTEX_REGIONAL = 1.1  # genai-prices has the global rate, and names this premium in a comment


@lru_cache(maxsize=1024)
def cost(model: ModelSpec, usage: Usage, batch: bool = False) -> float | None:
    """None if the price is unknown. A provider's prices don't hold on another's server."""
    if model.price:
        dollars = (usage.input * model.price.input + usage.output * model.price.output) / 1e6
        return dollars / 2 if batch else dollars

    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        cache_write_1h_tokens=usage.cache_write_1h or None,
    )
    context = {"processing": "batch"} if batch else {"service_tier": usage.tier or "default"}
    cloud = _CLOUDS.get(model.provider)
    seller: dict[str, Any] = {"provider_id": cloud or model.provider}
    if model.base_url and not cloud:
        seller = {"provider_api_url": model.base_url}
    try:
        price = genai_prices.calc_price(tokens, model.model, price_context=context, **seller)
    except LookupError:
        return None
    is_regional = model.provider == "vertex" and model.region != "global"
    return float(price.total_price) * (_VERTEX_REGIONAL if is_regional else 1)


def uncached_cost(model: ModelSpec, usage: Usage) -> float | None:
    return cost(model, Usage(input=usage.input, output=usage.output))


def costs_of(
    model: ModelSpec, answer: Answer, batch: bool = False
) -> tuple[float | None, float | None]:
    """As billed, and with no discount."""
    return (
        total_cost([cost(model, usage, batch) if usage else None for usage in answer.calls]),
        total_cost([uncached_cost(model, usage) if usage else None for usage in answer.calls]),
    )


def highest_cost(model: ModelSpec, usage: Usage, batch: bool = False) -> float | None:
    """The cost if all input is written to the provider's cache, which is its dearest use."""
    written = Usage(
        input=usage.input,
        output=usage.output,
        cache_write=usage.input,
        cache_write_1h=usage.input if usage.cache_write_1h else 0,
    )
    return cost(model, written, batch)
