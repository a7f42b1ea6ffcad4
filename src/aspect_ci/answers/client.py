"""What both SDKs have in common.

Calls use each SDK's `get` and `post` and read plain JSON, so that streams and batch results share
their readers and no model object is built for each token. The SDKs' own retries are off: they
would not cover a failing stream, and would hide rate limits from the throttle.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, ClassVar

import httpx2

from aspect_ci.answers.endpoint import Endpoint
from aspect_ci.answers.failure import Failure, from_error
from aspect_ci.answers.prefixes import Block
from aspect_ci.answers.reply import MALFORMED, Json, Reply
from aspect_ci.answers.request import Request
from aspect_ci.records.answer import MAX_ANSWER, Answer

TIMEOUT = httpx2.Timeout(600, connect=15)  # of silence: a model may think without a word
NO_KEY = "none"  # the SDKs insist on one
OPTIONS = {"follow_redirects": False}  # a redirect would carry the key to another host

Results = dict[str, Answer | Failure]


class Client(ABC):
    sdk: Any
    sdk_error: ClassVar[type[Exception]]
    stream_class: ClassVar[Any]
    path: str

    def __init__(self, endpoint: Endpoint, sdk: Any) -> None:
        self.endpoint = endpoint
        self.sdk = sdk
        # Both SDKs add headers from os.environ, which may hold credentials, and no option stops it.
        sdk._custom_headers = dict(endpoint.headers)

    @abstractmethod
    def body(self, request: Request, blocks: Sequence[Block]) -> Json: ...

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

    def streaming(self) -> Json:
        return {"stream": True}

    def adapt(self, failure: Failure) -> bool:
        """Whether the request can be put in other words that this server may accept."""
        return False

    async def stream(self, body: Json, reply: Reply, on_start: Callable[[], None]) -> Answer:
        with self.failures():
            events = await self.sdk.post(
                self.path,
                cast_to=object,
                body=body | self.streaming(),
                options=OPTIONS,
                stream=True,
                stream_cls=self.stream_class,
            )
        try:
            with self.failures():
                async with events:
                    if "html" in events.response.headers.get("content-type", ""):
                        raise Failure("not_found", "the server sent a web page")
                    async for event in events:
                        was_started = reply.started
                        self.read_event(event, reply)
                        if reply.started and not was_started:
                            on_start()
                        if reply.size > MAX_ANSWER:
                            reply.usage = None
                            break
                return reply.answer()
        except Failure as failure:
            failure.maybe_billed = True
            raise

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
        except MALFORMED as error:
            raise Failure("outage", f"the server's reply can't be read ({error})") from error


def _from_sdk(error: Exception) -> Failure:
    body, response = getattr(error, "body", None), getattr(error, "response", None)
    if response is not None and not response.is_success:
        return from_error(body, response.status_code, response.headers)
    if body is not None:  # an error event, in a stream whose status was 200
        return from_error(body)
    cause = error.__cause__ or error
    return Failure(
        "busy" if isinstance(cause, httpx2.ReadTimeout) else "outage",
        f"the connection failed ({type(cause).__name__}: {cause})",
        maybe_billed=not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout),
    )
