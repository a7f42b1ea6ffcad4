"""The coordinator's end of a worker, and the pool of those that are idle."""

import asyncio
import json
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from aspect_ci.sandbox.inside.channel import HEADER, encode
from aspect_ci.sandbox.launch import Launch
from aspect_ci.sandbox.nox_session import end_session, start_session, tail

_GRACE = 5


class WorkerFailed(Exception):
    """Our failure, or the machine's. It says nothing about the answer under test."""


class Worker:
    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process: asyncio.subprocess.Process | None = None

    @property
    def started(self) -> bool:
        return self._process is not None

    async def start(self, launch: Launch, envdir: Path) -> None:
        env = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
        self._process = await start_session(launch.session, envdir, self._log, env, talk=True)

    async def ask(self, message: object, timeout: float) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout
        try:
            async with asyncio.timeout(timeout):
                process.stdin.write(encode(message))
                size = int.from_bytes(await process.stdout.readexactly(HEADER), "big")
                return json.loads(await process.stdout.readexactly(size))
        except (EOFError, ConnectionError, TimeoutError) as error:
            what = "stopped answering" if isinstance(error, TimeoutError) else "ended"
            raise WorkerFailed(f"The test worker {what}: {tail(self._log, 6)}") from None

    async def close(self) -> None:
        if self._process:
            await end_session(self._process, _GRACE)
        self._log.close()


class Pool:
    """Keeps at most `size` idle workers, each of one kind. The longest idle goes first."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._idle: list[tuple[object, Worker]] = []

    @asynccontextmanager
    async def worker(self, kind: object, *, reuse: bool) -> AsyncIterator[Worker]:
        """An idle worker of that kind, or a new one that has yet to be started."""
        index = next((i for i, (held, _) in enumerate(self._idle) if held == kind), None)
        worker = Worker() if index is None else self._idle.pop(index)[1]
        try:
            yield worker
        except BaseException:
            await worker.close()
            raise
        self._idle.append((kind, worker))
        if not reuse or len(self._idle) > self._size:
            await self._idle.pop(0 if reuse else -1)[1].close()

    async def close(self) -> None:
        idle, self._idle = self._idle, []
        await asyncio.gather(*(worker.close() for _, worker in idle))
