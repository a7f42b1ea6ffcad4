"""What a provider's error means for the call and for the run."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

from aspect_ci.answers.endpoint import Endpoint
from aspect_ci.common.errors import AspectError, InputError, Unavailable
from aspect_ci.records.model import ModelSpec

Kind = Literal[
    "outage",  # try again
    "busy",  # try again, with fewer calls at once
    "unreadable",  # paid for, and of no use: try once more
    "unanswerable",  # this prompt, such as one that is too long
    "policy",  # a refusal, sent as an error
    "rejected",  # the entry's settings, or else this prompt
    "key",
    "not_found",
    "quota",
]

# Errors inside a stream or a batch have a name but no HTTP status.
_STATUS_BY_NAME = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "too_many_requests": 429,
    "slow_down": 429,
    "no_capacity": 429,
    "server_is_overloaded": 503,
    "overloaded_error": 529,
    "validationException": 400,  # Bedrock's
    "throttlingException": 429,
    "serviceUnavailableException": 503,
}
_NO_QUOTA = re.compile(
    r"insufficient_quota|(spend|usage)_limit_(reached|exceeded)|billing_hard_limit"
    r"|credit[ _]balance|api usage limits",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) is too long|request too large"
    r"|string_above_max",
    re.IGNORECASE,
)
_POLICY = re.compile(r"invalid_prompt|content[ _]filter|(bio|cyber)_policy|policy_violation")
# As in "try again in 1m2.5s" and "retry after 35 seconds".
_WAIT = re.compile(r"(?:try again|retry) (?:in|after) ((?:\d{1,9}(?:\.\d+)? ?[a-z]+ ?)+)")
_WAIT_PART = re.compile(r"([\d.]+) ?(ms|milli|s|m|h)")
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


class Failure(Exception):
    def __init__(
        self,
        kind: Kind,
        message: str,
        *,
        retry_after: float | None = None,
        maybe_billed: bool = False,
        from_provider: bool = False,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.maybe_billed = maybe_billed
        self.from_provider = from_provider  # an error that it sent, rather than one that we met

    @property
    def transient(self) -> bool:
        return self.kind in ("outage", "busy", "unreadable")

    def describe(self, endpoint: Endpoint) -> str:
        return " ".join(endpoint.redact(str(self)).split())[:400].rstrip(".")

    def as_error(self, model: ModelSpec, endpoint: Endpoint) -> AspectError:
        """For a failure that every other call would meet too."""
        said = f"{model.label} at {endpoint.host}: {self.describe(endpoint)}."
        if self.kind == "quota":
            return Unavailable(f"No quota is left for {said} Add credit or raise the spend limit.")
        if "anthropic-workspace-id" in str(self).lower():
            return InputError(f"No workspace was accepted for {said} Set ANTHROPIC_WORKSPACE_ID.")
        if self.kind == "key" and endpoint.key_variable:
            return InputError(f"The key was refused for {said} Check {endpoint.key_variable}.")
        if self.kind == "key":
            return InputError(f"A key is needed for {said} Name its variable in `api_key_env`.")
        if self.kind == "not_found":
            chat = (
                " For a server with no Responses API, set `api: chat`."
                if endpoint.api == "responses"
                else ""
            )
            return InputError(f"Can't find {said} Check the model's name and base URL.{chat}")
        return InputError(f"The request was rejected for {said} Check its entry in `models`.")


def from_error(
    body: object, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Failure:
    """Reads either provider's error object, bare or wrapped, or a proxy's page."""
    if isinstance(body, list) and body:  # as Google sends it
        body = body[0]
    while isinstance(body, dict) and body.get("error"):
        body = body["error"]
    error = body if isinstance(body, dict) else {"message": body}
    details = error.get("details")
    code = details.get("error_code") if isinstance(details, dict) else error.get("code")
    names = [name for name in (code, error.get("type")) if name and isinstance(name, str)]
    text = ": ".join([*names[:1], str(error.get("message") or body or "no explanation")])
    shown = f"HTTP {status}, {text}" if status else text
    if not status and isinstance(code, int) and 400 <= code < 600:  # as llama.cpp sends it
        status = code
    status = status or next((_STATUS_BY_NAME[n] for n in names if n in _STATUS_BY_NAME), None)
    kind = _kind(status, " ".join([*names, text]))
    wait = _retry_after(headers or {})
    if wait is None and (told := _WAIT.search(text.lower())):
        parts = _WAIT_PART.findall(told[1])
        wait = sum(float(number) * _SECONDS[unit] for number, unit in parts) if parts else None
    return Failure(kind, shown, retry_after=wait, from_provider=True)


def _kind(status: int | None, text: str) -> Kind:
    if status == 402 or _NO_QUOTA.search(text):
        return "quota"
    if status in (429, 503, 529) and "request too large" not in text.lower():
        return "busy"
    if status == 500 and _TOO_LONG.search(text):  # a local server's context, shared by its calls
        return "busy"
    if status and (status >= 500 or status in (408, 409, 424, 499)):
        return "outage"
    if _POLICY.search(text):
        return "policy"
    if status == 413 or _TOO_LONG.search(text):
        return "unanswerable"
    if status is None:
        return "outage"
    if status in (401, 403):
        return "key"
    if status < 400 or status in (404, 405) or "model_not_found" in text:
        return "not_found"
    return "rejected"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d*)?", headers.get(name, "")):
            return float(headers[name]) * unit
    try:
        moment = parsedate_to_datetime(headers.get("retry-after", ""))
    except ValueError:
        return None
    return max(0, moment.timestamp() - datetime.now(UTC).timestamp())
