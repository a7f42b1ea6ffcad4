"""Credentials go only where the user sent them."""

import pytest
from support.asking import CLAUDE, GPT, changed, requests_for

from aspect_ci.answers import missing_keys
from aspect_ci.common.errors import InputError
from aspect_ci.records.model import ModelSpec


def on_own_server(model, server, **fields):
    return changed(model, base_url=f"{server.url}/v1/", **fields)


def test_the_providers_key_comes_from_the_given_environment(server, run, model):
    run(requests_for(model), env={name: f" {value}\r\n" for name, value in server.env.items()})
    headers = server.requests[0].headers
    sent = headers.get("x-api-key") or headers["authorization"].removeprefix("Bearer ")
    assert sent == f"dummy-{model.provider}-key"


@pytest.mark.parametrize("batch", [False, True])
def test_nothing_is_read_from_the_process_environment(server, run, model, monkeypatch, batch):
    for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{model.provider.upper()}_{name}", "ambient")
    monkeypatch.setenv(f"{model.provider.upper()}_BASE_URL", f"{server.url}/ambient")
    monkeypatch.setenv(f"{model.provider.upper()}_CUSTOM_HEADERS", "Authorization: ambient")
    run(requests_for(model), batch=batch)
    run(requests_for(on_own_server(model, server), tasks=2))
    assert "ambient" not in str([call.headers for call in server.requests])


def test_an_entrys_own_server_gets_only_the_key_that_it_names(server, run, model):
    env = server.env | {"MINE": "my-own-key", "OPENAI_ORG_ID": "dummy-org"}
    env[f"{model.provider.upper()}_CUSTOM_HEADERS"] = "X-Gateway: dummy-secret"
    run(requests_for(on_own_server(model, server)), env=env)
    run(requests_for(on_own_server(model, server, api_key_env="MINE")), env=env, fresh=True)
    keyless, named = (str(call.headers) for call in server.requests)
    assert "dummy" not in keyless + named and "my-own-key" in named


def test_the_sdks_other_variables_are_honoured(server, run):
    env = server.env | {"ANTHROPIC_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": "a-token"}
    env |= {"ANTHROPIC_CUSTOM_HEADERS": "X-Team: shop", "OPENAI_PROJECT_ID": "p1"}
    run(requests_for(CLAUDE), env=env)
    run(requests_for(GPT), env=env)
    claude, gpt = (call.headers for call in server.requests)
    assert (claude["authorization"], claude["x-team"]) == ("Bearer a-token", "shop")
    assert "x-api-key" not in claude and gpt["openai-project"] == "p1"


def test_a_key_of_no_workspace_is_told_which_to_use(server, run):
    server.workspace = "wrkspc_1"
    with pytest.raises(InputError, match="Set ANTHROPIC_WORKSPACE_ID"):
        run(requests_for())
    env = server.env | {"ANTHROPIC_WORKSPACE_ID": "wrkspc_1"}
    assert run(requests_for(), env=env).endings == ["complete"]


def test_a_missing_key_is_found_before_any_model_is_paid(server, run, settings):
    env = server.env | {"OPENAI_API_KEY": " "}
    requests = requests_for(CLAUDE) + requests_for(GPT)
    assert missing_keys(requests, settings(env)) == ["OPENAI_API_KEY"]
    with pytest.raises(InputError, match="set OPENAI_API_KEY"):
        run(requests, env=env)
    assert not server.requests
    run(requests)
    assert missing_keys(requests, settings(env)) == []
    assert missing_keys(requests, settings(env, fresh=True)) == ["OPENAI_API_KEY"]


def test_an_own_server_needs_no_key_unless_it_names_one(server, settings):
    assert missing_keys(requests_for(on_own_server(GPT, server)), settings({})) == []
    named = on_own_server(GPT, server, api_key_env="MINE")
    assert missing_keys(requests_for(named), settings()) == ["MINE"]


def test_a_key_is_neither_shown_nor_stored(server, run, settings, tmp_path):
    run(requests_for(GPT))
    assert not any(b"dummy" in path.read_bytes() for path in tmp_path.rglob("*.json"))
    server.reject = lambda _: "Incorrect key: dummy-anthropic-key"
    with pytest.raises(InputError) as raised:
        run(requests_for(CLAUDE))
    assert "dummy" not in f"{raised.value} {settings()}"


@pytest.mark.parametrize(
    "name, value", [("ANTHROPIC_API_KEY", "“key”"), ("ANTHROPIC_BASE_URL", "localhost:8080")]
)
def test_a_mistyped_variable_is_named(server, run, name, value):
    with pytest.raises(InputError, match=name):
        run(requests_for(), env=server.env | {name: value})


def test_api_is_only_for_openai():
    with pytest.raises(ValueError, match="OpenAI"):
        ModelSpec(provider="anthropic", model="m", api="chat")
