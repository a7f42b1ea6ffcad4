"""Where a model's calls go, and with which credentials."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from aspect_ci.common.errors import InputError
from aspect_ci.records.model import Api, ModelSpec

_DEFAULT_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_ACCOUNT_HEADERS = {
    "ANTHROPIC_WORKSPACE_ID": "anthropic-workspace-id",
    "OPENAI_ORG_ID": "OpenAI-Organization",
    "OPENAI_PROJECT_ID": "OpenAI-Project",
}
_TOKEN = "ANTHROPIC_AUTH_TOKEN"


@dataclass(frozen=True)
class Endpoint:
    api: Api
    url: str = field(repr=False)  # may hold a password
    own_server: bool  # the entry's `base_url`, rather than the provider's service
    key_variable: str | None  # None for a server that gets no key
    key: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def secrets(self) -> list[str]:
        return list(filter(None, (self.key, urlsplit(self.url).password)))

    @property
    def key_is_missing(self) -> bool:
        return self.key_variable is not None and not self.key

    @property
    def key_is_token(self) -> bool:
        """Anthropic takes a token in another header than a key."""
        return self.key_variable == _TOKEN

    def require_key(self, model: ModelSpec) -> None:
        if self.key_is_missing:
            raise InputError(
                f"{model.label} needs a key: set {self.key_variable} in the environment or in .env."
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError(
                f"{self.key_variable} holds a character that no key has. Copy the key again."
            )

    def redact(self, text: str) -> str:
        """Some servers quote the credentials in their errors."""
        for secret in (*self.secrets, *self.headers.values()):
            if len(secret) >= 8:
                text = text.replace(secret, "***")
        return text


def endpoint_for(model: ModelSpec, env: Mapping[str, str]) -> Endpoint:
    """An entry's own server gets nothing from `env` but the variable that `api_key_env` names."""
    prefix = model.provider.upper()

    def value(name: str | None) -> str:
        return (env.get(name) or "").strip() if name else ""

    variable, headers = model.api_key_env, {}
    if model.base_url:
        url = _checked(model.base_url.strip(), f"{model.label}: base_url")
    else:
        url_variable = f"{prefix}_BASE_URL"
        url = _checked(value(url_variable) or _DEFAULT_URLS[model.provider], url_variable)
        if not variable:
            variable = f"{prefix}_API_KEY"
            if model.provider == "anthropic" and not value(variable) and value(_TOKEN):
                variable = _TOKEN
        for name, header in _ACCOUNT_HEADERS.items():
            if name.startswith(prefix) and value(name):
                headers[header] = value(name)
        for line in value(f"{prefix}_CUSTOM_HEADERS").splitlines():
            header, colon, text = line.partition(":")
            if colon:
                headers[header.strip()] = text.strip()
    openai_api = model.api or ("chat" if model.base_url else "responses")
    return Endpoint(
        api="messages" if model.provider == "anthropic" else openai_api,
        # Anthropic's SDK adds /v1 and OpenAI's does not, which people mix up.
        url=url.removesuffix("/v1") if model.provider == "anthropic" else url,
        own_server=bool(model.base_url),
        key_variable=variable or None,
        key=value(variable),
        headers=headers,
    )


def _checked(url: str, source: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    except ValueError:
        pass
    raise InputError(f"{source} must be an address such as http://localhost:11434/v1.")
