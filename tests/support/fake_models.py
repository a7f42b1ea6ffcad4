"""A loopback server that speaks Anthropic Messages, OpenAI Chat and Responses, and their batches.

    with FakeModels(lambda prompt: "an answer", delay=0.1) as models:
        run(env=models.env)
        assert len(models.requests) == 3

`reply` gets the conversation's text, and returns a string, a `Says`, a `Fault` or an
`ErrorEvent`. It runs on the server's event loop, so it must not block. An entry's own `base_url`
is `models.url` for Anthropic and `models.url + "/v1"` for OpenAI.
A token is four characters.
"""

import asyncio
import itertools
import json
import random
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum

from aiohttp import web
from support import fake_model_wire as wire
from support.fake_model_wire import Says, Tokens

__all__ = ["TRANSIENT", "Call", "ErrorEvent", "FakeModels", "Fault", "Says", "Tokens", "flaky"]


class Fault(Enum):
    RATE_LIMIT = "429 with retry-after"
    OVERLOADED = "529, or 503 from OpenAI"
    SERVER_ERROR = "500"
    BAD_GATEWAY = "502 with a proxy's page"
    REQUEST_TIMEOUT = "408"
    CONFLICT = "409"
    HANG_UP = "the connection closes before any response"
    DROP = "the connection closes in the middle of the stream"
    CUT = "the stream ends cleanly, before the answer does"
    STREAM_ERROR = "an error event in a stream whose status was 200"
    GARBAGE = "an event that is not JSON"
    # Trying again does not help with these.
    STALL = "the stream starts and never goes on"
    BAD_KEY = "401"
    FORBIDDEN = "403"
    UNKNOWN_MODEL = "404"
    NO_QUOTA = "429 that names a spend limit"
    NO_CREDIT = "400 or 402 about billing"
    TOO_LONG = "400: the prompt passes the context window"
    BAD_REQUEST = "400"
    POLICY = "400: the prompt was flagged"
    NO_WORKSPACE = "400: the key belongs to no workspace, and the call names none"


@dataclass(frozen=True)
class ErrorEvent:
    """The call is turned away by an event after HTTP 200, and is not billed."""

    code: str
    message: str = "No."


TRANSIENT = tuple(itertools.takewhile(lambda fault: fault is not Fault.STALL, Fault))


def flaky(reply, share=0.3, faults=TRANSIENT, seed=0):
    """`reply`, with that share of calls failing. The order of calls makes no difference."""
    tries = Counter()

    def unreliable(prompt):
        tries[prompt] += 1
        dice = random.Random(f"{seed} {tries[prompt]} {prompt}")
        return dice.choice(faults) if dice.random() < share else reply(prompt)

    return unreliable


@dataclass
class Call:
    """One request for an answer, alone or in a batch."""

    api: str  # messages, chat or responses
    model: str
    prompt: str
    body: dict = field(repr=False)
    headers: dict = field(repr=False)  # with lower-case names
    batch: bool = False
    path: str = ""
    fault: Fault | ErrorEvent | None = None
    tokens: Tokens | None = None  # what a provider would bill, also for a stream that broke


class FakeModels:
    """Every option is an attribute, which a test may change while the server runs."""

    def __init__(
        self,
        reply=lambda prompt: "ok",
        delay=0.0,  # seconds for a whole answer, of which a twentieth pass before it starts
        *,
        max_concurrent=None,  # further calls get a 429
        rate=None,  # (calls, seconds); further calls get a 429
        retry_after=0.01,
        served_by=None,  # the model's name in answers; by default the one asked for
        chunk=200,  # characters in one event
        count_tokens=True,
        reject=lambda body: None,  # the message of a 400, for a request that deserves one
    ):
        self.reply, self.delay, self.chunk, self.served_by = reply, delay, chunk, served_by
        self.max_concurrent, self.rate, self.retry_after = max_concurrent, rate, retry_after
        self.count_tokens, self.reject = count_tokens, reject
        self.bend = lambda events: events  # a stream as some server sends it; a dict is sent whole
        self.project_tier = "default"  # OpenAI's service tier, for a call that names none
        self.thinking_apart = False
        self.workspace = None  # that Anthropic's calls have to name
        self.hold_batches = False  # while true, no batch ends
        self.batch_fault = lambda step: None  # for "create", "created", "list", "poll", "results"
        self.requests: list[Call] = []
        self.batches: dict[str, dict] = {}
        self.peak = 0  # the most calls that were answered at once
        self.prompt_cache = wire.PromptCache()
        self._running = 0
        self._admitted = deque()
        self._files = {}

    @property
    def env(self):
        return {
            "ANTHROPIC_API_KEY": "dummy-anthropic-key",
            "ANTHROPIC_BASE_URL": self.url,
            "OPENAI_API_KEY": "dummy-openai-key",
            "OPENAI_BASE_URL": f"{self.url}/v1",
        }

    def __enter__(self):
        app = web.Application(client_max_size=256 << 20)
        app.add_routes(
            [
                *(web.post(path, self._answer) for path in wire.APIS),
                *self._further_routes(),
                web.post("/v1/files", self._upload),
                web.get("/v1/files/{id}/content", self._download),
                web.get("/v1/messages/batches/{id}/results", self._download),
            ]
        )
        for path in ("/v1/messages/batches", "/v1/batches"):
            app.router.add_post(path, self._create_batch)
            app.router.add_get(path, self._list_batches)
            app.router.add_get(path + "/{id}", self._poll_batch)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._runner.setup())
        self._run(web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    def __exit__(self, *_):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _record(self, request, api, body, batch=False):
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = Call(api, body["model"], wire.prompt_text(body), body, headers, batch)
        call.path = request.path_qs
        self.requests.append(call)
        return call

    def _decide(self, call):
        """What the model says. A stream that is going to break says something too."""
        outcome = self.reply(call.prompt)
        if isinstance(outcome, Fault | ErrorEvent):
            call.fault = outcome
            outcome = "Half of an answer, which must never be scored. " * 4
        return wire.within_limit(Says(outcome) if isinstance(outcome, str) else outcome, call.body)

    def _rendered(self, call, says):
        tokens = call.tokens if self.count_tokens else None
        model = self.served_by or (call.body.get("fallbacks") or [call.body])[0]["model"]
        tier = call.body.get("service_tier", self.project_tier)
        return wire.FORMATS[call.api](model, says, tokens, tier, self.thinking_apart)

    def _turned_away_for(self):
        """Seconds until the rate limits would admit a call, or None if they do now."""
        if self.max_concurrent and self._running >= self.max_concurrent:
            return self.retry_after
        if self.rate:
            now, (calls, seconds) = time.monotonic(), self.rate
            while self._admitted and self._admitted[0] <= now - seconds:
                self._admitted.popleft()
            if len(self._admitted) >= calls:
                return self._admitted[0] + seconds - now
            self._admitted.append(now)
        return None

    def _refuse(self, request, fault, retry_after=None, message=None):
        if fault is Fault.BAD_GATEWAY:
            return web.Response(status=502, text="<h1>Bad gateway</h1>", content_type="text/html")
        if fault.name not in wire.ERRORS:
            request.transport.abort()
            return web.Response()
        status, body = wire.error(fault.name, "/messages" in request.path, message)
        wait = retry_after or self.retry_after
        headers = {"retry-after-ms": f"{wait * 1000:.0f}"} if fault in TRANSIENT else {}
        return web.json_response(body, status=status, headers=headers)

    def _further_routes(self):
        return []

    def _encoding(self, request):
        return "text/event-stream", wire.encode

    async def _answer(self, request, api=None, body=None):
        call = self._record(request, api or wire.APIS[request.path], body or await request.json())
        if message := wire.objection(call.body) or self.reject(call.body):
            call.fault = Fault.BAD_REQUEST
            return self._refuse(request, call.fault, message=message)
        if self.workspace not in (None, call.headers.get("anthropic-workspace-id")):
            return self._refuse(request, Fault.NO_WORKSPACE)
        if (wait := self._turned_away_for()) is not None:
            call.fault = Fault.RATE_LIMIT
            return self._refuse(request, call.fault, wait)
        says = self._decide(call)
        if isinstance(call.fault, ErrorEvent):
            events = self._rendered(call, says).turned_away(call.fault.code, call.fault.message)
            kind, encode = self._encoding(request)
            return web.Response(body=encode(events), content_type=kind)
        in_stream = (Fault.DROP, Fault.CUT, Fault.STREAM_ERROR, Fault.GARBAGE, Fault.STALL)
        if call.fault and not (call.fault in in_stream and call.body.get("stream")):
            return self._refuse(request, call.fault)
        self._running += 1
        self.peak = max(self.peak, self._running)
        try:
            call.tokens, written = self.prompt_cache.count(call.api, call.body, says)
            await asyncio.sleep(self.delay / 20)
            self.prompt_cache.add(written)  # readable only once the answer starts
            if call.body.get("stream"):
                return await self._stream(request, call, says)
            await asyncio.sleep(self.delay * 19 / 20)
            return web.json_response(self._rendered(call, says).whole())
        finally:
            self._running -= 1

    async def _stream(self, request, call, says):
        rendered = self._rendered(call, says)
        opening, middle, closing = rendered.events(call.body, self.chunk)
        events = [*opening, *middle, *closing]
        if isinstance(bent := self.bend(events), dict):
            return web.json_response(bent)
        if bent is not events:
            opening, middle, closing = [], [], bent
        kind, encode = self._encoding(request)
        response = web.StreamResponse(headers={"content-type": kind})
        try:
            await response.prepare(request)
            await response.write(encode(opening))
            await asyncio.sleep(3600 if call.fault is Fault.STALL else self.delay * 19 / 20)
            await response.write(encode(middle))
            if call.fault is Fault.DROP:
                request.transport.close()
            elif call.fault is Fault.STREAM_ERROR:
                await response.write(encode([rendered.stream_error()]))
            elif call.fault is Fault.GARBAGE:
                await response.write(b'event: content_block_delta\ndata: {"type": \n\n')
            elif call.fault is None:
                await response.write(encode(closing))
        except ConnectionError:
            pass  # the client has gone
        return response

    async def _upload(self, request):
        name = f"file-{len(self._files)}"
        with (await request.post())["file"].file as file:
            self._files[name] = file.read()
        return web.json_response({"id": name, "object": "file", "purpose": "batch"})

    async def _create_batch(self, request):
        if fault := self.batch_fault("create"):
            return self._refuse(request, fault)
        body, name = await request.json(), f"batch_{len(self.batches)}"
        if "requests" in body:
            api, items = "messages", [(r["custom_id"], r["params"]) for r in body["requests"]]
        else:
            lines = map(json.loads, self._files[body["input_file_id"]].splitlines())
            api, items = wire.APIS[body["endpoint"]], [(r["custom_id"], r["body"]) for r in lines]
        results = []
        for custom_id, params in items:
            call = self._record(request, api, params, batch=True)
            message = wire.objection(params) or self.reject(params)
            if message or params.get("stream"):
                call.fault = Fault.BAD_REQUEST
            else:
                says = self._decide(call)
            if call.fault:
                results.append(wire.failed_result(api, custom_id, call.fault.name, message))
            else:
                call.tokens, written = self.prompt_cache.count(api, params, says)
                self.prompt_cache.add(written)
                results.append(wire.result(api, custom_id, self._rendered(call, says).whole()))
        results.reverse()  # providers promise no order
        for file, lines in wire.result_files(api, name, results).items():
            self._files[file] = "".join(json.dumps(line) + "\n" for line in lines).encode()
        self.batches[name] = {
            "id": name,
            "api": api,
            "count": len(items),
            "created": datetime.now(UTC),
            "ends": time.monotonic() + self.delay,
            "metadata": body.get("metadata"),
        }
        if fault := self.batch_fault("created"):
            return self._refuse(request, fault)
        return web.json_response(wire.batch(self.batches[name], False, self.url, self._files))

    def _state(self, batch):
        ended = not self.hold_batches and time.monotonic() >= batch["ends"]
        return wire.batch(batch, ended, self.url, self._files)

    async def _list_batches(self, request):
        if fault := self.batch_fault("list"):
            return self._refuse(request, fault)
        anthropic = "/messages" in request.path
        mine = [b for b in reversed(self.batches.values()) if (b["api"] == "messages") == anthropic]
        return web.json_response({"data": list(map(self._state, mine)), "has_more": False})

    async def _poll_batch(self, request):
        batch = self.batches.get(request.match_info["id"])
        if fault := self.batch_fault("poll") if batch else Fault.UNKNOWN_MODEL:
            return self._refuse(request, fault)
        return web.json_response(self._state(batch))

    async def _download(self, request):
        if fault := self.batch_fault("results"):
            return self._refuse(request, fault)
        return web.Response(body=self._files[request.match_info["id"]])
