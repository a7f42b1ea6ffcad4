"""Lets an agent work on a task in the sandbox. Its workspace is in memory, and ends with it."""

import asyncio
import json
import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Collection, Coroutine, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from aspect_ci.records.suite import Task
from aspect_ci.sandbox.bubblewrap import INSIDE_MOUNT, sandbox_command, toolchain
from aspect_ci.sandbox.inside.channel import HEADER, encode
from aspect_ci.sandbox.inside.isolate import DATA
from aspect_ci.sandbox.launch import Workplace
from aspect_ci.sandbox.nox_session import tail
from aspect_ci.sandbox.workers import WorkerFailed

_REPORT_TIMEOUT = 300
_PACKAGE = Path(__file__).resolve().parents[1]

Watch = Callable[[socket.socket], Coroutine[Any, Any, None]]


@dataclass(frozen=True)
class Visit:
    task: Task
    removed: Collection[str]  # from the task's tree
    files: Mapping[str, str]  # added to it
    executable: Collection[str]  # of those
    command: Sequence[str]
    request: str  # its standard input
    env: Mapping[str, str]
    path: Sequence[Path]
    read: Sequence[Path]
    scripts: Mapping[str, bytes]  # by their paths in the sandbox
    port: int
    memory: int
    most_files: int
    most_bytes: int


@dataclass(frozen=True)
class Left:
    ending: int | str  # the exit code, "stopped", or the limit that was passed
    output: str
    files: dict[str, str | None] | None = None  # in Base64; None if they are too many or too large
    skipped: Sequence[str] = ()  # links, special files, and names that are not text


def _lay_out(visit: Visit, built: Path, folder: Path) -> dict[str, Path]:
    """Fills the folder with what the sandbox starts from, and returns the mounts."""
    tree = visit.task.tree
    (folder / "tree").mkdir()
    kept = [path for path in tree.blobs if path not in visit.removed]
    for parent in {os.path.dirname(path) for path in (*kept, *visit.files)}:
        (folder / "tree" / parent).mkdir(parents=True, exist_ok=True)
    for path in kept:
        os.link(tree.path / path, folder / "tree" / path, follow_symlinks=False)
    for path, text in visit.files.items():
        with (folder / "tree" / path).open("x", encoding="utf-8") as file:
            file.write(text)
        if path in visit.executable:
            (folder / "tree" / path).chmod(0o755)
    shutil.copytree(built, folder / "built", symlinks=True)
    mounts = {DATA: folder}
    for number, (path, data) in enumerate(visit.scripts.items()):
        mounts[path] = folder / f"script-{number}"
        mounts[path].write_bytes(data)
        mounts[path].chmod(0o755)
    return mounts


@contextmanager
def _failing_as_worker(log: IO[bytes]) -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError) as error:
        said = tail(log, 6) or repr(error)
        raise WorkerFailed(f"the agent's sandbox failed: {said}") from None


async def _listener(line: socket.socket) -> socket.socket:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(line, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(line)
    _, handles, _, _ = socket.recv_fds(line, 1, 1, socket.MSG_CMSG_CLOEXEC)
    if not handles:
        raise EOFError
    return socket.socket(fileno=handles[0])


async def _report(reader: asyncio.StreamReader) -> Left:
    size = int.from_bytes(await reader.readexactly(HEADER), "big")
    return Left(**json.loads(await reader.readexactly(size)))


async def _attend(line: socket.socket, job: object, watch: Watch) -> Left:
    await asyncio.get_running_loop().sock_sendall(line, encode(job))
    listener = await _listener(line)
    reader, writer = await asyncio.open_unix_connection(sock=line)
    watching, report = asyncio.create_task(watch(listener)), asyncio.create_task(_report(reader))
    try:
        with closing(writer):
            await asyncio.wait([watching, report], return_when=asyncio.FIRST_COMPLETED)
            if watching.done():
                watching.result()
                with suppress(OSError):
                    writer.write_eof()
            return await asyncio.wait_for(report, _REPORT_TIMEOUT)
    finally:
        watching.cancel()
        report.cancel()


async def host(
    visit: Visit,
    place: Workplace,
    scratch: Path,
    watch: Watch,
) -> Left:
    """`watch` serves the sandbox's one open port; the agent is stopped if it returns."""
    environment, runner = place.environment, visit.task.runner
    git = Path(shutil.which("git") or "git")
    path = os.pathsep.join([place.env["PATH"], *map(str, visit.path), str(git.parent)])
    job = {
        "root": str(environment.project),
        "tree": f"{DATA}/tree",
        "built": f"{DATA}/built",
        "git": str(git),
        "workdir": runner.workdir,
        "before": place.before,
        "setup_timeout": runner.timeout,
        **{
            name: getattr(visit, name)
            for name in ("command", "request", "port", "memory", "most_files", "most_bytes")
        },
    }
    line, far_end = socket.socketpair()
    line.setblocking(False)
    with (
        line,
        far_end,
        tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as log,
        _failing_as_worker(log),
    ):
        mounts = await asyncio.to_thread(_lay_out, visit, environment.built, Path(folder))
        read = [*place.read, *toolchain(git), *visit.read]
        if {Path("/usr/lib"), Path("/usr/local/lib"), *read} & set(_PACKAGE.parents):
            # An installed aspect-ci holds the bundled tasks, with their hidden tests.
            mounts[str(_PACKAGE)] = Path(tempfile.mkdtemp(dir=folder))
        command = sandbox_command(
            scratch,
            read=read,
            read_at={**place.read_at, **mounts},
            empty=[environment.project],
            env={**place.env, **visit.env, "PATH": path},
        )
        command += [str(environment.python), "-I", "-S", f"{INSIDE_MOUNT}/launch.py", "visit"]
        process = await asyncio.create_subprocess_exec(
            *command, stdin=far_end.fileno(), stdout=far_end.fileno(), stderr=log, env={}
        )
        far_end.close()
        try:
            return await _attend(line, job, watch)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
