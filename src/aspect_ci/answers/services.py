"""Each provider's usual address and variables, by the names that its SDK gives them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from aspect_ci.records.model import Provider


@dataclass(frozen=True)
class Service:
    keys: tuple[str, ...]  # the variable for a key, and then any for a bearer token
    url_variable: str
    url: Callable[[str], str]  # otherwise: from the region, or from `host_variable`
    host_variable: str = ""
    regions: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    added_by_sdk: tuple[str, ...] = ()  # ends of the path


def _vertex_url(region: str) -> str:
    host = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    return region and f"https://{host.get(region, f'{region}-aiplatform')}.googleapis.com/v1"


SERVICES: dict[Provider, Service] = {
    "anthropic": Service(
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "ANTHROPIC_BASE_URL",
        lambda _: "https://api.anthropic.com",
        added_by_sdk=("/v1",),
    ),
    "openai": Service(
        ("OPENAI_API_KEY",), "OPENAI_BASE_URL", lambda _: "https://api.openai.com/v1"
    ),
    "bedrock": Service(
        ("AWS_BEARER_TOKEN_BEDROCK",),
        "ANTHROPIC_BEDROCK_BASE_URL",
        lambda region: region and f"https://bedrock-runtime.{region}.amazonaws.com",
        regions=("AWS_REGION", "AWS_DEFAULT_REGION"),
    ),
    "vertex": Service(
        ("CLOUDSDK_AUTH_ACCESS_TOKEN",),
        "ANTHROPIC_VERTEX_BASE_URL",
        _vertex_url,
        regions=("CLOUD_ML_REGION",),
        required=("ANTHROPIC_VERTEX_PROJECT_ID",),
    ),
    "foundry": Service(
        ("ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"),
        "ANTHROPIC_FOUNDRY_BASE_URL",
        lambda resource: resource and f"https://{resource}.services.ai.azure.com/anthropic",
        host_variable="ANTHROPIC_FOUNDRY_RESOURCE",
        added_by_sdk=("/messages", "/v1"),
    ),
    "azure": Service(
        ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        "AZURE_OPENAI_ENDPOINT",
        lambda _: "",
        host_variable="AZURE_OPENAI_ENDPOINT",
        optional=("OPENAI_API_VERSION",),
        added_by_sdk=("/v1", "/openai"),
    ),
}

_AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_AWS_SIGNS = (
    *("AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"),
    *("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
)
GOOGLE_FILE = "GOOGLE_APPLICATION_CREDENTIALS"


def ambient_login(provider: Provider, env: Mapping[str, str]) -> dict[str, str]:
    """The variables by which a cloud's SDK can sign in without a key. Empty if there is no way.

    An SDK that finds nothing asks the machine's metadata service, so it is left to search only
    where there is a sign that it should.
    """

    def given(*names: str) -> dict[str, str]:
        return {name: value for name in names if (value := env.get(name))}

    def in_home(variable: str, path: str) -> dict[str, str]:
        file = os.path.join(env.get("HOME") or "", path)
        return {variable: file} if os.path.isabs(file) and os.path.isfile(file) else {}

    if provider == "bedrock":
        machine = given("AWS_EC2_METADATA_DISABLED")
        return (
            (given(*_AWS_KEYS) if len(given(*_AWS_KEYS[:2])) == 2 else {})
            or given(*_AWS_SIGNS)
            or in_home("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")
            or in_home("AWS_CONFIG_FILE", ".aws/config")
            or {name: value for name, value in machine.items() if value.lower() == "false"}
        )
    if provider == "vertex":
        return (
            given(GOOGLE_FILE)
            or in_home(GOOGLE_FILE, ".config/gcloud/application_default_credentials.json")
            or given("GCE_METADATA_HOST")
        )
    return {}
