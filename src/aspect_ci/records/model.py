"""One entry of `models` in `aspect-ci.yaml`."""

from typing import Annotated, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from aspect_ci.records.base import Record

Provider = Literal["anthropic", "openai", "bedrock", "vertex", "foundry", "azure"]
Sdk = Literal["anthropic", "openai"]
Api = Literal["messages", "chat", "responses"]
Agent = Literal["claude-code", "codex", "aider", "command"]

AGENT_TURNS = 100
DEFAULT_MAX_TOKENS = 64_000  # what Anthropic advises for a model that thinks
OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")  # in the APIs' words
_SPEAKS_ONLY = {"claude-code": "anthropic", "codex": "openai"}
_FOR_AGENTS = ("command", "args", "packages", "timeout", "memory", "max_cost")


def _words(value: object) -> object:
    return ["sh", "-c", value] if isinstance(value, str) else value


class Price(Record):
    """Dollars per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat


class ModelSpec(Record):
    agent: Agent | None = Field(None, description="A coding agent that works with this model.")
    provider: Provider
    model: str = Field(min_length=1)
    name: str | None = Field(None, description="What reports call it. Default: provider:model.")
    base_url: str | None = Field(
        None, description="Another server that speaks this provider's API."
    )
    api_key_env: str | None = Field(None, description="The variable that holds this entry's key.")
    region: str | None = Field(
        None, pattern=r"^[a-z0-9-]+$", description="For Bedrock and Vertex. Default: the SDK's."
    )
    max_tokens: PositiveInt = Field(
        DEFAULT_MAX_TOKENS, description="The output limit, thinking included."
    )
    effort: str | None = Field(None, description="The provider's reasoning effort.")
    price: Price | None = Field(None, description="For a model whose price is not known.")
    api: Literal["chat", "responses"] | None = Field(
        None, description="Which OpenAI API to call. Default: chat with base_url, else responses."
    )
    concurrency: PositiveInt | None = Field(
        None,
        description="The most calls at once. Default: adapts to the rate limits. "
        "For an agent, the most cells at once. Default: 4.",
    )
    turns: PositiveInt | None = Field(
        None, description=f"The most model calls of a cell. Default: 1; for an agent {AGENT_TURNS}."
    )
    command: Annotated[
        tuple[str, ...], BeforeValidator(_words, json_schema_input_type=str | list[str])
    ] = Field((), description="For `agent: command`: a program and its arguments, or shell text.")
    args: tuple[str, ...] = Field((), description="Further arguments for the agent.")
    packages: tuple[Annotated[str, Field(pattern=r"^(pypi|npm):[\w@]")], ...] = Field(
        (), description='What to install for the agent, as "pypi:name==1.0" or "npm:name@1.0".'
    )
    timeout: PositiveFloat = Field(
        1800, description="Seconds for an agent's cell, not counting its model calls."
    )
    memory: PositiveInt = Field(4096, description="Megabytes for an agent, its files included.")
    max_cost: PositiveFloat = Field(5, description="Dollars after which an agent's cell ends.")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        if isinstance(value, dict) and value.get("agent") and "provider" not in value:
            return _with_provider(value)
        if not isinstance(value, str):
            return value
        provider, colon, model = value.partition(":")
        if not colon:
            raise ValueError(f'write "provider:model", such as "anthropic:{value}"')
        if (provider := provider.strip().lower()) in get_args(Agent):
            return _with_provider({"agent": provider, "model": model.strip()})
        return {"provider": provider, "model": model.strip()}

    @model_validator(mode="after")
    def _suits_its_provider(self) -> Self:
        if self.region and self.provider not in ("bedrock", "vertex"):
            raise ValueError("`region` is for bedrock and vertex: remove it from this entry")
        if self.api and self.sdk != "openai":
            raise ValueError("`api` chooses between OpenAI's two APIs: remove it from this entry")
        return self

    @model_validator(mode="after")
    def _suits_its_agent(self) -> Self:
        defaults = type(self).model_fields
        for name in () if self.agent else _FOR_AGENTS:
            if getattr(self, name) != defaults[name].default:
                raise ValueError(f"`{name}` is for agents: add `agent`, or remove it")
        if (self.agent == "command") != bool(self.command):
            raise ValueError("give both `agent: command` and `command`, or neither")
        if self.sdk != _SPEAKS_ONLY.get(self.agent or "", self.sdk):
            raise ValueError(
                f"{self.agent} does not speak {self.provider}'s API: remove `provider`"
            )
        return self

    @property
    def sdk(self) -> Sdk:
        """Whose API the provider speaks."""
        return "openai" if self.provider in ("openai", "azure") else "anthropic"

    @property
    def takes_batches(self) -> bool:
        return self.provider == self.sdk and not self.base_url

    @property
    def label(self) -> str:
        repairs = f" ({self.turns} turns)" if self.interactive and not self.agent else ""
        return self.name or f"{self.agent or self.provider}:{self.model}{repairs}"

    @property
    def most_turns(self) -> int:
        return self.turns or (AGENT_TURNS if self.agent else 1)

    @property
    def program_words(self) -> tuple[str, ...]:
        """The words of `command` that may be paths of the agent itself: a program and a script."""
        return tuple(word for at, word in enumerate(self.command[:2]) if at or "/" in word)

    @property
    def interactive(self) -> bool:
        """Its cells need the key and a sandbox in one place."""
        return bool(self.agent) or self.most_turns > 1


def _with_provider(entry: dict[str, object]) -> dict[str, object]:
    """An agent's entry may leave the provider to its model's name, or to the agent."""
    model = str(entry.get("model", ""))
    prefix, _, rest = model.partition(":")
    if prefix in get_args(Provider):
        return {**entry, "provider": prefix, "model": rest.strip()}
    usual = {"claude": "anthropic", "gpt": "openai"}.get(model.partition("-")[0])
    provider = _SPEAKS_ONLY.get(str(entry["agent"]), usual)
    return {**entry, "provider": provider} if provider else entry
