import pytest

from aspect_ci.common.errors import InputError
from aspect_ci.records.model import ModelSpec
from aspect_ci.suite.models import choose_models


@pytest.mark.parametrize(
    "name, provider, expected",
    [
        ("claude-code:claude-opus-5-6", None, ("claude-code", "anthropic", "claude-opus-5-6")),
        ("codex:mine", "azure", ("codex", "azure", "mine")),
        ("Claude-Code:bedrock:us.c-v1:0", None, ("claude-code", "bedrock", "us.c-v1:0")),
        ("aider:gpt-6-luna", None, ("aider", "openai", "gpt-6-luna")),
        ("vertex:claude-opus-5-6", None, (None, "vertex", "claude-opus-5-6")),
        ("claude-opus-5-6", None, (None, "anthropic", "claude-opus-5-6")),
        ("qwen3:8b", "openai", (None, "openai", "qwen3:8b")),
    ],
)
def test_a_name_may_start_with_an_agent_or_a_provider(name, provider, expected):
    [model] = choose_models((), (name,), provider)
    assert (model.agent, model.provider, model.model) == expected


@pytest.mark.parametrize("name", ["claude-code", "codex:", "aider:llama", "codex:vertex:claude"])
def test_an_agent_never_becomes_a_plain_model(name):
    with pytest.raises(InputError, match="--model"):
        choose_models((), (name,), None)


def test_the_config_takes_the_same_names():
    assert ModelSpec.model_validate("codex:gpt-6.2-sol").label == "codex:gpt-6.2-sol"
