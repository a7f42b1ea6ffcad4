"""Applies `--model` and `--provider` to the config's models."""

from typing import get_args

from aspect_ci.common.errors import InputError
from aspect_ci.records.model import ModelSpec, Provider

_USUAL = {"anthropic": "claude-sonnet-5-6", "openai": "gpt-6.2-sol"}


def _named(configured: list[ModelSpec], name: str, provider: str | None) -> list[ModelSpec]:
    if known := [model for model in configured if name in (model.label, model.model)]:
        return known
    prefix, _, rest = name.partition(":")
    if prefix in get_args(Provider) and rest:
        provider, name = prefix, rest
    elif provider is None and name.startswith(("claude", "gpt")):
        provider = "anthropic" if name.startswith("claude") else "openai"
    elif provider is None:
        raise InputError(f'--model: write "provider:model", such as "openai:{name}".')
    return [ModelSpec.model_validate(f"{provider}:{name}")]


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
