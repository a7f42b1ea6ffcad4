"""An agent's only way out of its sandbox. It counts the cell's calls, and ends it at its caps."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Self

from aiohttp import web

from aspect_ci.agents.activity import Activity
from aspect_ci.agents.arrival import Arrival
from aspect_ci.agents.calls import HEADERS, PATHS, Json, Refused, checked
from aspect_ci.agents.transcript import Transcript
from aspect_ci.records.answer import Exchange
from aspect_ci.records.model import Api, ModelSpec

MAX_REQUEST = 32 << 20  # bytes; the providers take no more
_AT_ONCE = 8  # calls of one agent

# Takes the API, the body, its output limit and headers.
Forward = Callable[[Api, Json, int, Mapping[str, str]], Awaitable[Exchange]]


def _refusal(status: int, message: str) -> web.Response:
    error = {"type": "invalid_request_error", "message": message}
    return web.json_response({"type": "error", "error": error}, status=status)


class Relay:
    """One cell's. Use it in `async with`; `watch` returns when the agent has to stop."""

    def __init__(self, model: ModelSpec, forward: Forward, arrival: Arrival) -> None:
        self.exchanges: list[Exchange] = []  # those that the model answered
        self.transcript = Transcript()
        self.activity = Activity(model.agent)
        self.limit = ""  # the cell's own, if the agent reached one
        self.error: Exception | None = None  # of the provider or the run, not of the agent
        self.agent_hung_up = False  # the agent had stopped waiting when the last reply came
        self._model, self._forward, self._arrival = model, forward, arrival
        self._turns = 0
        self._stop = asyncio.Event()
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._calls: set[asyncio.Task[web.Response]] = set()
        self._runner = web.ServerRunner(
            web.Server(self._handle, access_log=None), shutdown_timeout=0.1
        )

    async def watch(self, listener: socket.socket) -> None:
        """The agent's clock stands still during a call, so a slow provider costs it nothing."""
        await web.SockSite(self._runner, listener).start()
        left, clock = self._model.timeout, asyncio.get_running_loop().time
        while not self._stop.is_set():
            started = clock()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop.wait(), 0.1)
            left -= 0 if self._calls else clock() - started
            if left <= 0:
                self._reach(f"its limit of {self._model.timeout:g} seconds")

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """A call that is under way is billed, so it is waited for and counted."""
        self._stop.set()
        for call in self._calls if kind else ():
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await self._runner.cleanup()

    def _reach(self, limit: str) -> None:
        self.limit = self.limit or limit
        self._stop.set()

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        api = PATHS[self._model.sdk].get(request.path)
        if request.method != "POST" or api is None:
            return _refusal(404, "The relay forwards only calls to the model.")
        async with self._slots:
            data = await request.clone(client_max_size=MAX_REQUEST).read()
            call = asyncio.create_task(self._call(api, data, request))
            self._calls.add(call)
            call.add_done_callback(self._calls.discard)
            return await asyncio.shield(call)

    async def _call(self, api: Api, data: bytes, request: web.BaseRequest) -> web.Response:
        model = self._model
        try:
            body, most_output = checked(data, api, model)
        except Refused as refusal:
            return _refusal(400, str(refusal))
        if self._turns >= model.most_turns:
            self._reach(f"its limit of {model.most_turns} turns")
        elif sum(exchange.cost or 0 for exchange in self.exchanges) >= model.max_cost:
            self._reach(f"its limit of ${model.max_cost:g}")
        if self._stop.is_set():
            self.transcript.add(body, "(not forwarded: the cell has ended)")
            return _refusal(400, "This task has ended.")
        self._turns += 1
        headers = {name: request.headers[name] for name in HEADERS if name in request.headers}
        try:
            exchange = await self._forward(api, body, most_output, headers)
        except Exception as error:
            self.error = self.error or error
            self._stop.set()
            self.transcript.add(body, "(no answer)")
            return _refusal(400, "This task has ended.")
        self.transcript.add(body, exchange.text, exchange.usage)
        self.agent_hung_up = request.transport is None or request.transport.is_closing()
        if exchange.status == 200:
            self.exchanges.append(exchange)
            self._arrival.read(body)
            self.activity.add(body, exchange)
        kind = {"content-type": exchange.content_type}
        return web.Response(status=exchange.status, body=exchange.data, headers=kind)
