"""Starts a repo's nox session, as a process that holds no key and no token."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from aspect_ci.common.text import decode

NOXFILE = Path(__file__).with_name("noxfile.py")


async def start_session(
    session: Mapping[str, object],
    envdir: Path,
    log: IO[bytes],
    env: Mapping[str, str],
    *,
    talk: bool = False,
) -> asyncio.subprocess.Process:
    """With `talk`, its standard input and output are pipes to the worker."""
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "nox", "-f", NOXFILE, "--envdir", envdir),
        *("--error-on-missing-interpreters", "--nocolor"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE if talk else log,
        stderr=log,
        env={**env, "ASPECT_CI_SESSION": json.dumps(session)},
        start_new_session=True,
        limit=1 << 22,
    )


async def end_session(process: asyncio.subprocess.Process, grace: float = 0) -> None:
    """A worker ends its cell and cleans up when its input closes; `grace` waits for that."""
    assert process.stdin
    process.stdin.close()
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), grace)
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


def tail(log: IO[bytes], lines: int = 25, size: int = 8000) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - size))
    return "\n".join(decode(log.read()).strip().splitlines()[-lines:])
