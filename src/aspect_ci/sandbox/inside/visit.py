"""Runs an agent in a one-commit copy of the repo, and reports the files that it changed.

This is the first process of its sandbox. Everything that reads the workspace happens here, after
the agent's last process has ended, so a link or a git setting that it left can reach nothing.
"""

from __future__ import annotations

import array
import base64
import hashlib
import os
import re
import socket
import subprocess
import tempfile
from typing import IO, Any

from . import isolate, repository, tree
from .channel import Channel
from .supervise import Supervisor

_TAIL = 20_000
_NOT_A_NAME = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")
# What tools leave behind, also in a repo that does not ignore it.
_LITTER = (
    "__pycache__ *.pyc .pytest_cache .mypy_cache .ruff_cache .hypothesis .coverage .coverage.* "
    "htmlcov *.egg-info node_modules .venv venv .tox .nox .aider* nohup.out"
)


def _git(job: dict[str, Any], *args: str) -> list[str]:
    return os.fsdecode(repository.run_git(job["git"], *args)).split("\0")[:-1]


def _stamp(path: str) -> str | None:
    """Stands for what is at the path. Only a regular file's is bare hexadecimal."""
    if os.path.realpath(path) != os.path.abspath(path):
        return f"link {os.path.realpath(path)}"
    if not os.path.isfile(path):
        return "special file" if os.path.exists(path) and not os.path.isdir(path) else None
    found = hashlib.sha256()
    if not os.access(path, os.R_OK):
        os.chmod(path, 0o600)
    with open(path, "rb") as file:
        for piece in iter(lambda: file.read(1 << 20), b""):
            found.update(piece)
    return found.hexdigest()


def _prepare(job: dict[str, Any], output: IO[bytes]) -> tuple[dict[str, str | None], set[str]]:
    """The stamps of the repo's files, and the other files that were there before the agent."""
    tree.lay(job["root"], [job["tree"]], [])
    repository.commit(job["git"], tree.files_in(job["tree"]))
    tree.lay(job["root"], [job["built"]], [])
    for command in job["before"]:
        subprocess.run(
            command,
            shell=True,
            check=True,
            cwd=job["workdir"],
            stdout=output,
            stderr=output,
            timeout=job["setup_timeout"],
        )
    others = _git(job, "ls-files", "-z", "--others")
    with open(".git/info/exclude", "w", errors="surrogateescape") as file:
        file.writelines(f"{pattern}\n" for pattern in _LITTER.split())
        file.writelines("/" + re.sub(r"([*?[\\ ])", r"\\\1", path) + "\n" for path in others)
    return {path: _stamp(path) for path in _git(job, "ls-files", "-z")}, set(others)


def _changes(job: dict[str, Any], before: dict[str, str | None], built: set[str]) -> dict[str, Any]:
    subprocess.call(["chmod", "-R", "u+rwX", job["root"]], env={"PATH": os.defpath})
    os.chmod("/tmp", 0o700)
    with tempfile.TemporaryDirectory(dir="/tmp") as fresh:  # the agent's own .git may say anything
        _git(job, "init", "-q", "--bare", "--template=", fresh)
        litter = [f"--exclude={pattern}" for pattern in _LITTER.split()]
        place = (f"--git-dir={fresh}", f"--work-tree={job['root']}")
        found = _git(job, *place, "ls-files", "-z", "--others", "--exclude-standard", *litter)
    files: dict[str, str | None] = {}
    skipped, room = [], job["most_bytes"]
    for path in sorted({*before, *found} - built):
        stamp = _stamp(path)
        if stamp == before.get(path):
            continue
        special = any(" " in (text or "") for text in (stamp, before.get(path)))
        if special or _NOT_A_NAME.search(path):
            skipped.append(path)
        elif stamp is None:
            files[path] = None
        else:
            room -= os.path.getsize(path)
            if room < 0 or len(files) > job["most_files"]:
                return {}
            with open(path, "rb") as file:
                files[path] = base64.b64encode(file.read()).decode()
    return {"files": files, "skipped": skipped[: job["most_files"]]}


def _offer_listener(channel: Channel, port: int) -> None:
    """The coordinator serves this socket, which is all that joins the sandbox to the outside."""
    with socket.socket() as listener, socket.socket(fileno=os.dup(channel.handles[1])) as outside:
        listener.bind(("127.0.0.1", port))
        listener.listen(64)
        handles = array.array("i", [listener.fileno()])
        outside.sendmsg([b"!"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, handles)])


def _run(job: dict[str, Any], channel: Channel, output: IO[bytes]) -> int | str:
    supervisor = Supervisor(float("inf"), job["memory"], [*isolate.PRIVATE, job["root"]])
    with tempfile.TemporaryFile() as request:
        request.write(job["request"].encode(errors="replace"))
        request.seek(0)
        process = os.fork()
        if not process:
            try:
                channel.close()
                for source, target in ((request, 0), (output, 1), (output, 2)):
                    os.dup2(source.fileno(), target)
                isolate.become_tests(nested=False)
                os.execvp(job["command"][0], job["command"])
            except OSError as error:
                os.write(2, f"{job['command'][0]}: {error.strerror}\n".encode())
            finally:
                os._exit(127)
    try:
        return supervisor.wait(process, [output.fileno()], channel.abandoned)
    except EOFError:
        return "stopped"


def main() -> None:
    channel = Channel()
    isolate.become_supervisor()
    job = channel.receive()
    os.chdir(job["root"])
    with tempfile.TemporaryFile("a+b") as output:
        try:
            start = _prepare(job, output)
        except subprocess.SubprocessError as error:
            output.seek(0)
            raise SystemExit(f"{output.read()[-1000:].decode(errors='replace')}{error}") from None
        _offer_listener(channel, job["port"])
        ending = _run(job, channel, output)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _TAIL))
        said = output.read().decode(errors="replace")
    channel.send({"ending": ending, "output": said, **_changes(job, *start)})
