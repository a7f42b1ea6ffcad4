"""Where a model's calls go, and with which credentials."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from aspect_ci.answers.services import SERVICES, Service, ambient_login
from aspect_ci.common.errors import InputError
from aspect_ci.records.model import Api, ModelSpec, Provider

_ACCOUNT_HEADERS = {
    "ANTHROPIC_WORKSPACE_ID": "anthropic-workspace-id",
    "OPENAI_ORG_ID": "OpenAI-Organization",
    "OPENAI_PROJECT_ID": "OpenAI-Project",
}


@dataclass(frozen=True)
class Endpoint:
    provider: Provider
    api: Api
    url: str = field(repr=False)  # may hold a password
    own_server: bool  # the entry's `base_url`, rather than the provider's service
    key_variable: str | None  # None for a server that gets no key
    key: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    region: str = ""
    # A cloud's further variables: its project, API version, or what signs in without a key.
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    unset: tuple[str, ...] = ()  # variables without which no call can be made

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def secrets(self) -> list[str]:
        further = (v for name, v in self.settings.items() if name.endswith(("KEY", "TOKEN")))
        return list(filter(None, (self.key, urlsplit(self.url).password, *further)))

    @property
    def key_is_token(self) -> bool:
        """Some providers take a token in another header than a key."""
        return self.key_variable in SERVICES[self.provider].keys[1:]

    def require_key(self, model: ModelSpec) -> None:
        if self.unset:
            what = "a key" if self.key_variable in self.unset else "settings"
            raise InputError(
                f"{model.label} needs {what}: set {' and '.join(self.unset)} in the environment "
                "or in .env."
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


class _Variables(dict[str, str]):
    """Those of the environment that matter to one model. One that is not set is empty."""

    def __missing__(self, name: str) -> str:
        return ""

    def first_set(self, names: tuple[str, ...]) -> str | None:
        return next((name for name in names if self[name]), None)


def endpoint_for(model: ModelSpec, env: Mapping[str, str]) -> Endpoint:
    """An entry's own server gets no credential but the one that `api_key_env` names."""
    service = SERVICES[model.provider]
    variables = _Variables({name: value.strip() for name, value in env.items()})
    region = model.region or variables[variables.first_set(service.regions) or ""]
    unset = [name for name in service.required if not variables[name]]
    unset += () if region else service.regions[:1]
    settings = {name: variables[name] for name in (*service.required, *service.optional)}

    url = _url(model, service, variables, region)
    if not url and not service.regions:
        unset.append(service.host_variable)
    variable, login = model.api_key_env, {}
    if not (variable or model.base_url):
        variable = variables.first_set(service.keys)
        login = {} if variable else ambient_login(model.provider, variables)
        variable = variable or next(iter(login), service.keys[0])
    if variable and not (login or variables[variable]):
        unset.insert(0, variable)

    openai_api = model.api or ("chat" if model.base_url else "responses")
    return Endpoint(
        provider=model.provider,
        api="messages" if model.sdk == "anthropic" else openai_api,
        url=url,
        own_server=bool(model.base_url),
        key_variable=variable or None,
        key="" if login else variables[variable or ""],
        headers={} if model.base_url else _headers(model, variables),
        region=region,
        settings=settings | login,
        unset=tuple(unset),
    )


def located(model: ModelSpec, env: Mapping[str, str]) -> ModelSpec:
    """The entry with the region that its calls go to, on which its price may depend."""
    region = endpoint_for(model, env).region
    return model.model_copy(update={"region": region}) if region else model


def _url(model: ModelSpec, service: Service, variables: _Variables, region: str) -> str:
    """Empty if the variables that it is made of are not set."""
    if model.base_url:
        url = _checked(model.base_url.strip(), f"{model.label}: base_url")
    elif given := variables[service.url_variable]:
        url = _checked(given, service.url_variable)
    elif url := service.url(region or variables[service.host_variable]):
        url = _checked(url, (*service.regions, service.host_variable)[0])
    # Each SDK adds its own part of the path, which people mix up.
    for suffix in service.added_by_sdk:
        url = url.removesuffix(suffix)
    return url


def _headers(model: ModelSpec, variables: _Variables) -> dict[str, str]:
    own = f"{model.provider.upper()}_"
    headers = {
        header: variables[name]
        for name, header in _ACCOUNT_HEADERS.items()
        if name.startswith(own) and variables[name]
    }
    for line in variables[f"{model.sdk.upper()}_CUSTOM_HEADERS"].splitlines():
        header, colon, text = line.partition(":")
        if colon:
            headers[header.strip()] = text.strip()
    return headers


def _checked(url: str, source: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    except ValueError:
        pass
    raise InputError(f"{source} must be an address such as http://localhost:11434/v1.")
