"""A PyGithub client with bounded waits and plain errors."""

import itertools
import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from github import Auth, Consts, Github, GithubException
from github.Repository import Repository
from requests import RequestException

from aspect_ci.common.errors import AspectError, InputError, Unavailable

T = TypeVar("T")

ATTEMPTS = 5
REQUEST_SECONDS = 15
WAIT_SECONDS = 90  # between the attempts of one call, in all
_UNSTATED_RATE_WAIT = 60  # what GitHub asks for when it names no time


class Forbidden(Unavailable):
    """The token lacks a permission, as it does on a fork's pull request."""


def _message(error: GithubException) -> str:
    data = error.data if isinstance(error.data, dict) else {}
    details = [e.get("message") if isinstance(e, dict) else e for e in data.get("errors") or ()]
    return ": ".join(str(part) for part in (data.get("message"), *details) if part)[:300]


def _rate_limit_wait(error: GithubException) -> float | None:
    if error.status not in (403, 429):
        return None
    headers = error.headers or {}
    after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        return int(after)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    limited = error.status == 429 or "rate limit" in _message(error).lower()
    return _UNSTATED_RATE_WAIT if limited else None


def _is_passing(error: GithubException) -> bool:
    return error.status >= 500 or _rate_limit_wait(error) is not None


@dataclass
class Client:
    github: Github = field(repr=False)
    repository: str  # owner/name
    sleep: Callable[[float], None] = time.sleep

    @cached_property
    def repo(self) -> Repository:
        return self.github.get_repo(self.repository)

    def call(self, purpose: str, work: Callable[[], T]) -> T:
        """Do `work`, from its start again after a passing fault.

        No single request is repeated, since a POST that failed may have landed. So `work` must
        look before it creates, and read its lazy results before it returns. `purpose` completes
        "Could not ...".
        """
        waited = 0.0
        for attempt in itertools.count(1):
            wait: float = 2 ** (attempt - 1)
            try:
                return work()
            except GithubException as error:
                fault = f"GitHub answered {error.status} ({_message(error) or 'no message'})"
                if not _is_passing(error):
                    raise self._refusal(error.status, f"Could not {purpose}: {fault}.") from None
                if (asked := _rate_limit_wait(error)) is not None:
                    wait = max(wait, asked)
                    fault += f", a rate limit that lifts in {asked:.0f} s"
            except (RequestException, json.JSONDecodeError) as error:
                address = self.github.requester.base_url
                fault = f"no usable answer from {address} ({type(error).__name__})"
            except RuntimeError as error:  # how PyGithub refuses a redirect to another server
                raise InputError(f"Could not {purpose}. Check GITHUB_API_URL: {error}") from None
            waited += wait
            if attempt == ATTEMPTS or waited > WAIT_SECONDS:
                break
            self.sleep(wait)
        raise Unavailable(f"Could not {purpose}: {fault}. Try again later.")

    def _refusal(self, status: int, text: str) -> AspectError:
        if status == 401:
            return InputError(f"{text} GITHUB_TOKEN is wrong or has expired.")
        if status == 403:
            return Forbidden(f"{text} Check the job's `permissions`.")
        if status in (404, 410):
            return InputError(
                f"{text} Check that it is in {self.repository} and the token sees it."
            )
        return Unavailable(text)

    @cached_property
    def login(self) -> str:
        """The name that this token's comments and issues appear under."""
        if login := self.call("learn whose token this is", self._login):
            return login
        address = self.github.requester.base_url
        raise InputError(f"GITHUB_API_URL: {address} does not answer as GitHub's API does.")

    def _login(self) -> str:
        try:
            return self.github.get_user().login
        except GithubException as error:
            if error.status not in (403, 404) or _is_passing(error):
                raise
        # An app's token, such as a workflow's own, may not ask for /user.
        try:
            _, answer = self.github.requester.graphql_query("query { viewer { login } }", {})
        except GithubException as error:
            if _is_passing(error):
                raise
            return "github-actions[bot]"
        return f"{answer['data']['viewer']['login'].removesuffix('[bot]')}[bot]"


def _setting(env: Mapping[str, str], name: str, form: str, remedy: str, default: str = "") -> str:
    value = env.get(name, "").strip() or default
    if not re.fullmatch(form, value, re.ASCII):
        raise InputError(f"{name} is {'not valid' if value else 'not set'}. {remedy}")
    return value


def connect(env: Mapping[str, str], sleep: Callable[[float], None] = time.sleep) -> Client:
    """A client from GITHUB_TOKEN, GITHUB_REPOSITORY and GITHUB_API_URL. It sends nothing yet."""
    token = _setting(
        env, "GITHUB_TOKEN", r"[!-~]+", "In a workflow, pass `${{ github.token }}` through `env`."
    )
    repository = _setting(env, "GITHUB_REPOSITORY", r"[\w.-]+/[\w.-]+", "Set it to owner/name.")
    address = _setting(
        env,
        "GITHUB_API_URL",
        r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[\w./-]*)?",
        "Set it to the API's address, such as https://HOST/api/v3.",
        default=Consts.DEFAULT_BASE_URL,
    )
    github = Github(
        auth=Auth.Token(token),
        base_url=address.rstrip("/"),
        timeout=REQUEST_SECONDS,
        per_page=100,
        retry=None,
        lazy=True,
        # A run sends a handful of requests in series, far below the rates that these guard.
        seconds_between_requests=None,
        seconds_between_writes=None,
    )
    return Client(github, repository, sleep)
