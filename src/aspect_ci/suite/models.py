"""Applies `--model` and `--provider` to the config's models."""

from typing import get_args

from pydantic import ValidationError

from aspect_ci.common.errors import InputError
from aspect_ci.records.model import Agent, ModelSpec, Provider

_USUAL = {
    **dict.fromkeys(("anthropic", "vertex", "foundry"), "claude-sonnet-5-6"),
    **dict.fromkeys(("openai", "azure"), "gpt-6.2-sol"),
    "bedrock": "global.anthropic.claude-sonnet-5-6",
}


def _named(configured: list[ModelSpec], name: str, provider: str | None) -> list[ModelSpec]:
    if known := [model for model in configured if name in (model.label, model.model)]:
        return known
    prefix, _, rest = name.partition(":")
    text = name
    if prefix.lower() in get_args(Agent):
        if provider and rest.partition(":")[0] not in get_args(Provider):
            text = f"{prefix}:{provider}:{rest}"
    elif prefix.lower() not in get_args(Provider) or not rest:
        if provider is None and not name.startswith(("claude", "gpt")):
            raise InputError(f'--model: write "provider:model", such as "openai:{name}".')
        text = f"{provider or ('anthropic' if name.startswith('claude') else 'openai')}:{name}"
    try:
        return [ModelSpec.model_validate(text)]
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(
            f'--model: "{name}": {": ".join([*map(str, first["loc"]), cause])}. Write it as '
            '"claude-code:MODEL" or "aider:PROVIDER:MODEL", or add an entry to `models`.'
        ) from None


def choose_models(
    configured: tuple[ModelSpec, ...], names: tuple[str, ...], provider: str | None
) -> tuple[ModelSpec, ...]:
    if provider and provider not in _USUAL:
        raise InputError(f'--provider: "{provider}" is not one of {", ".join(_USUAL)}.')
    fitting = [model for model in configured if provider in (None, model.provider)]
    if provider and not (names or fitting):
        names = (_USUAL[provider],)
    chosen = [model for name in names for model in _named(fitting, name, provider)]
    return tuple(dict.fromkeys(chosen or fitting))
