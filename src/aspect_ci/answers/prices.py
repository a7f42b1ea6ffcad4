"""Dollars for tokens."""

from functools import lru_cache

from aspect_ci.records.answer import Answer, Usage, total_cost
from aspect_ci.records.model import ModelSpec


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
    try:
        if model.base_url:
            price = genai_prices.calc_price(
                tokens, model.model, provider_api_url=model.base_url, price_context=context
            )
        else:
            price = genai_prices.calc_price(
                tokens, model.model, provider_id=model.provider, price_context=context
            )
    except LookupError:
        return None
    return float(price.total_price)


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
