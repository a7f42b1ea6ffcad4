"""What both SDKs have in common.

Calls use each SDK's `get` and `post` and read plain JSON, so that streams and batch results share
their readers and no model object is built for each token. The SDKs' own retries are off: they
would not cover a failing stream, and would hide rate limits from the throttle.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager
from datetime import datetime
from typing import Any, ClassVar

import httpx2

from aspect_ci.answers.endpoint import Endpoint
from aspect_ci.answers.failure import Failure, from_error
from aspect_ci.answers.prefixes import PromptBlock
from aspect_ci.answers.reply import MALFORMED, Json, Reply
from aspect_ci.answers.request import Request
from aspect_ci.records.answer import MAX_ANSWER, Answer

TIMEOUT = httpx2.Timeout(600, connect=15)  # of silence: a model may think without a word
NO_KEY = "none"  # the SDKs insist on one
OPTIONS = {"follow_redirects": False}  # a redirect would carry the key to another host
# Parameters and headers that a call can do without. Agents set the last three, which newer
# models reject.
_OPTIONAL = (
    *("stream_options", "service_tier", "context_management", "anthropic-beta"),
    *("temperature", "top_p", "top_k"),
)

Results = dict[str, Answer | Failure]


class ApiClient(ABC):
    sdk: Any
    sdk_error: ClassVar[type[Exception]]
    stream_class: ClassVar[Any]
    streaming: ClassVar[Json] = {"stream": True}
    path: str
    login_errors: tuple[type[Exception], ...] = ()

    def __init__(self, endpoint: Endpoint, sdk: Any) -> None:
        self.endpoint = endpoint
        self.sdk = sdk
        self.always: Json = {}  # parameters of every direct call
        self._rejected: set[str] = set()
        # Both SDKs add headers from os.environ, which may hold credentials, and no option stops it.
        sdk._custom_headers = dict(endpoint.headers)

    @abstractmethod
    def body(self, request: Request, blocks: Sequence[PromptBlock], limit: int) -> Json: ...

    @abstractmethod
    def read_event(self, event: Json, reply: Reply) -> None: ...

    @abstractmethod
    def read_body(self, body: Json, reply: Reply) -> None:
        """Reads a reply that was not streamed."""

    @abstractmethod
    async def submit_batch(self, bodies: dict[str, Json], tag: str) -> str:
        """The new batch's id."""

    @abstractmethod
    async def batches_like(self, tag: str, count: int, since: datetime) -> list[str]:
        """The ids of batches that may be one whose submission was never confirmed."""

    @abstractmethod
    async def batch_results(self, batch: str) -> Results | None:
        """None until the batch has ended."""

    def adapted(self, body: Json, headers: Mapping[str, str]) -> tuple[Json, Mapping[str, str]]:
        """The call, without what this server has rejected."""
        return self._without_rejected(body | self.always), self._without_rejected(headers)

    def _without_rejected(self, items: Mapping[str, Any]) -> Json:
        return {name: value for name, value in items.items() if name not in self._rejected}

    def adapt(self, failure: Failure, body: Json, headers: Mapping[str, str]) -> bool:
        """Whether this call can be put in other words that the server may accept."""
        said = str(failure).replace("beta flag", "anthropic-beta")  # Bedrock's name for it
        named = {name for name in _OPTIONAL if name in said and (name in body or name in headers)}
        if failure.kind != "rejected" or not named:
            return False
        self._rejected |= named
        return True

    async def send(
        self, body: Json, headers: Mapping[str, str], reply: Reply, on_start: Callable[[], None]
    ) -> None:
        """Fills `reply` with a whole answer, or raises Failure."""
        with self.failures():
            stream = await self.sdk.post(
                self.path,
                cast_to=object,
                body=body,
                options={**OPTIONS, "headers": headers},
                stream=True,
                stream_cls=self.stream_class,
            )
        try:
            with self.failures():
                async with stream:
                    await self._read(stream, reply, on_start)
                reply.check()
        except Failure as failure:
            if reply.ending and not failure.from_provider:
                return  # the answer was whole, and only what follows it is lost
            # A provider can turn a call away after HTTP 200, before any work is done.
            turned_away = failure.from_provider and failure.kind != "outage"
            failure.maybe_billed = not turned_away or bool(reply.size or reply.usage)
            raise

    async def _read(self, stream: Any, reply: Reply, on_start: Callable[[], None]) -> None:
        response = stream.response
        kind = response.headers.get("content-type", "")
        if "html" in kind:
            raise Failure("not_found", "the server sent a web page")
        # Servers may answer whole when asked for a stream, or call their stream JSON.
        if "stream" not in kind and (await response.aread()).lstrip().startswith(b"{"):
            reply.keep(response.text)
            self.read_body(_unless_error(response.json()), reply)
            return
        reply.streamed = True
        # The SDKs' own loops skip events with no name, and hide the end of the stream.
        async with aclosing(stream._iter_events()) as events:
            async for event in events:
                was_started = reply.started
                reply.keep_event(event.event, event.data)
                if event.data.startswith("[DONE]"):
                    reply.end_of_stream()
                    return
                if event.event != "ping" and (data := json.loads(event.data.strip() or "null")):
                    self.read_event(_unless_error(data), reply)
                if reply.started and not was_started:
                    on_start()
                if reply.size > MAX_ANSWER:
                    reply.usage = None
                    return

    async def get(self, path: str) -> Json:
        found: Json = await self.sdk.get(path, cast_to=object, options=OPTIONS)
        return found

    async def post(self, path: str, body: Json) -> Json:
        made: Json = await self.sdk.post(path, cast_to=object, body=body, options=OPTIONS)
        return made

    async def read_results(self, path: str, read: Callable[[Json], Answer]) -> Results:
        """Reads a batch's JSON lines. One bad line does not spoil the others."""
        response = await self.sdk.get(path, cast_to=httpx2.Response, options=OPTIONS)
        results: Results = {}
        for line in map(json.loads, filter(None, response.content.splitlines())):
            try:
                with self.failures():
                    results[line["custom_id"]] = read(line)
            except Failure as failure:
                results[line["custom_id"]] = failure
        return results

    @contextmanager
    def failures(self) -> Iterator[None]:
        """Turns whatever the SDK or a reader raises into a Failure."""
        try:
            yield
        except (self.sdk_error, httpx2.HTTPError) as error:
            raise _from_sdk(error) from error
        except self.login_errors as error:
            raise Failure("key", f"signing in failed ({error})") from error
        except MALFORMED as error:
            raise Failure("unreadable", f"the server's reply can't be read ({error})") from error


def _unless_error(data: Json) -> Json:
    if data.get("error") or data.get("type") == "error":
        raise from_error(data)
    return data


def _from_sdk(error: Exception) -> Failure:
    response = getattr(error, "response", None)
    if response is not None and not response.is_success:
        return from_error(getattr(error, "body", None), response.status_code, response.headers)
    cause = error.__cause__ or error
    return Failure(
        "busy" if isinstance(cause, httpx2.ReadTimeout) else "outage",
        f"the connection failed ({type(cause).__name__}: {cause})",
        maybe_billed=not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout),
    )
