"""How an arm's model differs from the suite's."""

from typing import Literal

from pydantic import Field, ValidationError

from aspect_ci.common.errors import InputError
from aspect_ci.records.base import Record
from aspect_ci.records.model import Agent, ModelSpec

_OF_THE_ENDPOINT = ("base_url", "api_key_env", "api", "region")
_OF_THE_AGENT = ("agent", "command", "args", "packages", "timeout", "memory", "max_cost", "turns")


class ModelChange(Record):
    model: str | ModelSpec | None = Field(
        None, description='"model" or "provider:model" changes only that; a mapping is a new entry.'
    )
    agent: Agent | Literal["none"] | None = Field(None, description='Another agent, or "none".')
    effort: str | None = Field(None, description="Another reasoning effort.")

    def applied_to(self, usual: ModelSpec) -> ModelSpec:
        whole = self.model if isinstance(self.model, ModelSpec) else usual
        entry = whole.model_dump(exclude_defaults=True, exclude={"name"})
        try:
            if isinstance(self.model, str):
                entry = _with_model(entry, self.model, usual)
            if self.agent:
                entry = _without(entry, _OF_THE_AGENT)
                entry["agent"] = None if self.agent == "none" else self.agent
            return ModelSpec.model_validate(entry | {"effort": self.effort or whole.effort})
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InputError(
                f"arms: an arm's model, agent or effort does not suit {usual.label}: {cause}. "
                "Give that arm's `model` as a whole entry."
            ) from None


def _without(entry: dict[str, object], names: tuple[str, ...]) -> dict[str, object]:
    return {name: value for name, value in entry.items() if name not in names}


def _with_model(entry: dict[str, object], text: str, usual: ModelSpec) -> dict[str, object]:
    """A name with no known prefix, such as `llama3:8b`, is of the same provider."""
    try:
        named = ModelSpec.model_validate(text)
    except ValidationError:
        return _without(entry, ("price",)) | {"model": text}
    stale = ("price",) if named.provider == usual.provider else ("price", *_OF_THE_ENDPOINT)
    if named.agent and named.agent != usual.agent:
        entry = _without(entry, _OF_THE_AGENT)
    return _without(entry, stale) | named.model_dump(exclude_defaults=True)
