"""Claude on Bedrock, Vertex and Foundry, and Azure OpenAI, through the SDKs' clients for them."""

import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from support.asking import changed, requests_for
from support.fake_model_clouds import MODELS, FakeClouds
from support.fake_models import ErrorEvent, Fault

from aspect_ci.answers import endpoint_for, estimate, missing_keys
from aspect_ci.common.errors import InputError
from aspect_ci.records.model import ModelSpec

CLOUDS = {name: ModelSpec(provider=name, model=model) for name, model in MODELS.items()}
each_cloud = pytest.mark.parametrize("cloud", CLOUDS.values(), ids=CLOUDS)


@pytest.fixture
def server():
    with FakeClouds(lambda prompt: "x" * 400) as clouds:
        yield clouds


@each_cloud
def test_an_answer_is_asked_for_with_the_clouds_key_and_priced(server, run, cloud, monkeypatch):
    for name in (*server.env, "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"):
        monkeypatch.setenv(name, server.url + "/ambient")
    outcome = run(requests_for(cloud, kb=392), batch=True)
    [answer], [call] = outcome.answers, server.requests
    assert answer.text == "x" * 400 and "without a batch" in outcome.notes[0]
    assert answer.cost == outcome.spent == pytest.approx((100 * 2 + 100 * 10) / 1e6)
    assert f"dummy-{cloud.provider}-key" in str(call.headers) and "ambient" not in str(call.headers)


@each_cloud
def test_what_is_not_set_is_named_before_any_call(server, run, settings, cloud):
    env = {name: value for name, value in server.env.items() if name.endswith("_BASE_URL")}
    expected = {
        "bedrock": "AWS_BEARER_TOKEN_BEDROCK AWS_REGION",
        "vertex": "ANTHROPIC_VERTEX_PROJECT_ID CLOUDSDK_AUTH_ACCESS_TOKEN CLOUD_ML_REGION",
        "foundry": "ANTHROPIC_FOUNDRY_API_KEY",
        "azure": "AZURE_OPENAI_API_KEY AZURE_OPENAI_ENDPOINT",
    }[cloud.provider].split()
    assert missing_keys(requests_for(cloud), settings(env)) == expected
    with pytest.raises(InputError, match=expected[-1]):
        run(requests_for(cloud), env=env)
    server.reply = lambda _: Fault.FORBIDDEN
    with pytest.raises(InputError, match=r"Check \w+_(KEY|TOKEN|BEDROCK)"):
        run(requests_for(cloud))


@each_cloud
def test_an_entrys_own_address_gets_none_of_the_clouds_credentials(server, run, cloud):
    env = server.env | {"AWS_ACCESS_KEY_ID": "dummy-id", "AWS_SECRET_ACCESS_KEY": "dummy-secret"}
    own = changed(cloud, base_url=endpoint_for(cloud, env).url)
    assert run(requests_for(own), env=env).endings == ["complete"]
    assert "dummy" not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    "provider, env, host",
    [
        ("bedrock", {"AWS_DEFAULT_REGION": "eu-west-1"}, "bedrock-runtime.eu-west-1.amazonaws.com"),
        ("vertex", {"CLOUD_ML_REGION": "global"}, "aiplatform.googleapis.com"),
        ("vertex", {"CLOUD_ML_REGION": "us-east5"}, "us-east5-aiplatform.googleapis.com"),
        ("foundry", {"ANTHROPIC_FOUNDRY_RESOURCE": "shop"}, "shop.services.ai.azure.com"),
    ],
)
def test_the_usual_address_is_worked_out_without_a_call(provider, env, host):
    assert endpoint_for(CLOUDS[provider], env).host == host


def test_bedrock_signs_with_aws_keys_or_a_profile(server, run, tmp_path, monkeypatch):
    env = server.env | {"AWS_BEARER_TOKEN_BEDROCK": ""}
    keys = {"AWS_ACCESS_KEY_ID": "DUMMYID", "AWS_SECRET_ACCESS_KEY": "s", "AWS_SESSION_TOKEN": "t"}
    file = tmp_path / "credentials"
    file.write_text("[work]\naws_access_key_id=DUMMYWORK\naws_secret_access_key=s\n")
    for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"):
        monkeypatch.setenv(name, str(file))
    requests = requests_for(changed(CLOUDS["bedrock"], region="eu-west-1"))
    run(requests, env=env | keys)
    run(requests, env=env | {"AWS_PROFILE": "work"}, fresh=True)
    first, second = (call.headers for call in server.requests)
    assert "Credential=DUMMYID/" in first["authorization"] and first["x-amz-security-token"] == "t"
    assert "DUMMYWORK/" in second["authorization"] and "/eu-west-1/" in second["authorization"]
    with pytest.raises(InputError, match=r"could not be found.*Check AWS_PROFILE"):
        run(requests, env=env | {"AWS_PROFILE": "other"}, fresh=True)


def test_bedrocks_throttling_in_a_stream_is_free_and_its_regions_cost_more(server, run):
    server.reply = lambda _: "x" * 400 if server.requests[1:] else ErrorEvent("throttlingException")
    model = changed(CLOUDS["bedrock"], model="us.anthropic.claude-sonnet-5-6")
    outcome = run(requests_for(model, kb=40_392))
    assert outcome.spent == pytest.approx(1.1 * (10_100 * 2 + 100 * 10) / 1e6) and not outcome.notes


def test_vertex_signs_in_with_a_service_account_and_a_region_costs_more(
    server, run, settings, tmp_path
):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "client_email": "ci@example.com", "project_id": "shop"}
    file = tmp_path / "account.json"
    env = server.env | {"CLOUDSDK_AUTH_ACCESS_TOKEN": "", "CLOUD_ML_REGION": "us-east5"}
    env["GOOGLE_APPLICATION_CREDENTIALS"] = str(file)
    requests = requests_for(CLOUDS["vertex"], kb=392)
    with pytest.raises(InputError, match="GOOGLE_APPLICATION_CREDENTIALS is neither"):
        run(requests, env=env)

    login = {"private_key": key.decode(), "token_uri": f"{server.url}/token"}
    file.write_text(json.dumps(account | login))
    planned = estimate(requests, settings(env)).cost
    assert planned == pytest.approx(1.1 * estimate(requests, settings()).cost)
    for _ in ("asked", "stored"):
        [answer] = run(requests, env=env).answers
        assert answer.uncached_cost == pytest.approx(1.1 * (100 * 2 + 100 * 10) / 1e6)
    [call] = server.requests
    assert call.headers["authorization"] == "Bearer minted-token" and "/us-east5/" in call.path

    server.reject = lambda body: True
    env["GOOGLE_APPLICATION_CREDENTIALS"] = file.read_text()
    with pytest.raises(InputError, match=r"invalid_grant.*Check GOOGLE_APPLICATION_CREDENTIALS"):
        run(requests, env=env, fresh=True)


@pytest.mark.parametrize(
    "provider, key, token",
    [
        ("foundry", "ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"),
        ("azure", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
    ],
)
def test_an_entra_token_is_sent_as_a_bearer(server, run, provider, key, token):
    run(requests_for(CLOUDS[provider]), env=server.env | {key: "", token: "entra"})
    headers = server.requests[0].headers
    assert headers["authorization"] == "Bearer entra" and "api-key" not in headers


@pytest.mark.parametrize(
    "api, version, path",
    [
        ("responses", "", "/openai/v1/responses?api-version=v1"),
        ("chat", "", "/openai/v1/chat/completions?api-version=v1"),
        ("responses", "2025-04", "/openai/responses?api-version=2025-04"),
        ("chat", "2025-04", "/openai/deployments/mine/chat/completions?api-version=2025-04"),
    ],
)
def test_azure_has_a_current_api_and_dated_ones(server, run, api, version, path):
    env = server.env | {"OPENAI_API_VERSION": version}
    env["AZURE_OPENAI_ENDPOINT"] = f"{server.url}/openai/v1/"
    run(requests_for(changed(CLOUDS["azure"], api=api, model="mine")), env=env)
    assert server.requests[0].path == path
