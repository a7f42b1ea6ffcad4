"""One entry of `models` in `aspect-ci.yaml`."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from aspect_ci.records import Record

Provider = Literal["anthropic", "openai"]


class Price(Record):
    """Dollars per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat


class ModelSpec(Record):
    provider: Provider
    model: str = Field(min_length=1)
    name: str | None = Field(None, description="What reports call it. Default: provider:model.")
    base_url: str | None = Field(
        None, description="Another server that speaks this provider's API."
    )
    api_key_env: str | None = Field(None, description="The variable that holds this entry's key.")
    max_tokens: PositiveInt = Field(16_000, description="The output limit, thinking included.")
    effort: str | None = Field(None, description="The provider's reasoning effort.")
    price: Price | None = Field(None, description="For a model whose price is not known.")
    api: Literal["chat", "responses"] | None = Field(
        None, description="Which OpenAI API to call. Default: chat with base_url, else responses."
    )
    concurrency: PositiveInt | None = Field(
        None, description="The most calls at once. Default: adapts to the rate limits."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        provider, colon, model = value.partition(":")
        if not colon:
            raise ValueError(f'write "provider:model", such as "anthropic:{value}"')
        return {"provider": provider.strip().lower(), "model": model.strip()}

    @model_validator(mode="after")
    def _api_is_for_openai(self) -> Self:
        if self.api and self.provider != "openai":
            raise ValueError("`api` chooses between OpenAI's two APIs: remove it from this entry")
        return self

    @property
    def label(self) -> str:
        return self.name or f"{self.provider}:{self.model}"
