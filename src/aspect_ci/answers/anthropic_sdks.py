"""The Anthropic SDK's client for each place that serves Claude.

Each is given its credentials, as it would otherwise take any that it finds in os.environ.
"""

import json
import warnings
from pathlib import Path
from typing import Any

import anthropic

from aspect_ci.answers.client import NO_KEY
from aspect_ci.answers.endpoint import Endpoint
from aspect_ci.answers.services import GOOGLE_FILE
from aspect_ci.common.errors import InputError

LoginErrors = tuple[type[Exception], ...]  # what the client raises if it can't sign in
_GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


def sdk_for(endpoint: Endpoint, **options: Any) -> tuple[Any, LoginErrors]:
    options |= {"base_url": endpoint.url, "max_retries": 0, "open_telemetry": False}
    key, is_token = endpoint.key or NO_KEY, endpoint.key_is_token
    if endpoint.provider == "bedrock":
        return _bedrock(endpoint, options)
    if endpoint.provider == "vertex":
        return _vertex(endpoint, options)
    if endpoint.provider == "foundry":
        token = (lambda: key) if is_token else None
        foundry = anthropic.AsyncAnthropicFoundry
        return foundry(api_key=key, azure_ad_token_provider=token, **options), ()
    login: dict[str, Any] = {"auth_token" if is_token else "api_key": key}
    return anthropic.AsyncAnthropic(**login, **options), ()


def _signs_in(endpoint: Endpoint) -> bool:
    return bool(endpoint.key_variable and not endpoint.key)


def _bedrock(endpoint: Endpoint, options: dict[str, Any]) -> tuple[Any, LoginErrors]:
    from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]

    sdk = anthropic.AsyncAnthropicBedrock(
        api_key=endpoint.key or NO_KEY, aws_region=endpoint.region, **options
    )
    if _signs_in(endpoint):
        sdk.api_key = None
        sdk.aws_access_key = endpoint.settings.get("AWS_ACCESS_KEY_ID")
        sdk.aws_secret_key = endpoint.settings.get("AWS_SECRET_ACCESS_KEY")
        sdk.aws_session_token = endpoint.settings.get("AWS_SESSION_TOKEN")
        sdk.aws_profile = endpoint.settings.get("AWS_PROFILE")
    return sdk, (BotoCoreError, ClientError, RuntimeError)


def _google_credentials(given: str) -> Any:
    """From a file, or from its JSON, as a secret of a workflow can't be a file."""
    import google.auth
    from google.auth.exceptions import GoogleAuthError

    load: Any = google.auth.load_credentials_from_dict
    try:
        info = json.loads(given if given.startswith("{") else Path(given).read_bytes())
        # It warns against credentials from a stranger. These are the user's own, of any kind.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return load(info, scopes=[_GOOGLE_SCOPE])[0]
    except (GoogleAuthError, OSError, ValueError):
        raise InputError(
            f"{GOOGLE_FILE} is neither the path of a file of Google credentials nor its JSON."
        ) from None


def _vertex(endpoint: Endpoint, options: dict[str, Any]) -> tuple[Any, LoginErrors]:
    from google.auth.exceptions import GoogleAuthError

    given = endpoint.settings.get(GOOGLE_FILE)
    sdk = anthropic.AsyncAnthropicVertex(
        region=endpoint.region,
        project_id=endpoint.settings["ANTHROPIC_VERTEX_PROJECT_ID"],
        access_token=None if _signs_in(endpoint) else endpoint.key or NO_KEY,
        credentials=_google_credentials(given) if given else None,
        **options,
    )
    return sdk, (GoogleAuthError, RuntimeError)
