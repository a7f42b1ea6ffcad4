"""Runs one job in a process of its own: lays the tree, starts the tests and reports."""

from __future__ import annotations

import base64
import fcntl
import glob
import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import traceback
from typing import Any

from . import isolate, repository, tree
from .channel import Channel
from .supervise import MAX_OUTPUT, Supervisor

_HIGH_HANDLE = 200  # out of the way of tests that open and close low ones


def _unnamed_file() -> int:
    with tempfile.TemporaryFile() as file:
        fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)
        return fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, _HIGH_HANDLE)


def _shadows_loaded_module(job: dict[str, Any]) -> bool:
    """A cold run may import the answer's `email.py` where this worker has loaded the library's."""
    for name in job["added"]:
        stem, suffix = os.path.splitext(name)
        path = os.path.dirname(stem) if os.path.basename(stem) == "__init__" else stem
        in_package = os.path.exists(os.path.join(os.path.dirname(path), "__init__.py"))
        if suffix == ".py" and os.path.basename(path) in sys.modules and not in_package:
            return True
    return False


def _is_file_or_link(path: str) -> bool:
    return os.path.isfile(path) or os.path.islink(path)


def _run_tests(job: dict[str, Any], root: str, results: int, preloaded: set[str] | None) -> int:
    os.chdir(root)
    if git := shutil.which("git"):
        repository.commit(git, list(filter(_is_file_or_link, job["tracked"])))
    warm = job["warm"] and preloaded is not None and not _shadows_loaded_module(job)
    os.chdir(job["workdir"])
    for command in job["before"]:
        if code := subprocess.call(command, shell=True):
            print(f"`{command}` exited with {code}")
            event = "no_service" if command in job["services"] else "unprepared"
            os.write(results, json.dumps({"event": event}).encode() + b"\n")
            return code
    if job["command"]:
        for old in glob.glob(job["junit"], recursive=True) if job["junit"] else ():
            os.unlink(old)
        os.execv("/bin/sh", ["sh", "-c", job["command"]])
    if not warm:
        options = _unnamed_file()  # they may be too long for an argument
        with open(options, "w", closefd=False) as file:
            json.dump({**job, "files": [], "tracked": []}, file)
        for handle in (results, options):
            os.set_inheritable(handle, True)
        launch = os.path.join(os.path.dirname(__file__), "launch.py")
        os.execv(
            sys.executable, [sys.executable, launch, "run_pytest", root, str(results), str(options)]
        )
    from . import run_pytest

    # Python dropped these at the worker's start, when the folders were not there.
    sys.path += [path for path in job["editable_paths"] if path not in sys.path]
    importlib.invalidate_caches()
    return run_pytest.run(job, root, results, preloaded)


def _junit(pattern: str) -> list[str]:
    found, room = [], MAX_OUTPUT
    for path in sorted(glob.glob(pattern, recursive=True)):
        if os.path.isfile(path) and not os.path.islink(path):
            with open(path, "rb") as file:
                data = file.read(room)
            room -= len(data)
            found.append(base64.b64encode(data).decode())
    return found


def _run(
    config: dict[str, Any],
    channel: Channel,
    job: dict[str, Any],
    root: str,
    preloaded: set[str] | None,
) -> dict[str, Any]:
    nested = config["isolation"] == "nested"
    start = f"{config['trees']}/{job['tree']}"
    sources = tree.lay(root, [start, config["built"]], job["files"])
    job["tracked"] = sorted({*tree.files_in(start), *(path for path, _ in job["files"])})
    # Bytecode holds its path, so it is only of use where every cell has the same one.
    same_path = root == config["project"]
    keys = tree.restore_bytecode(sources, config["bytecode"]) if same_path else {}
    bytecode = os.open(config["bytecode"], os.O_RDONLY)
    if nested:
        isolate.hide_data()
    output, results = _unnamed_file(), _unnamed_file()
    in_memory = {"nested": ["/tmp"], "single": [*isolate.PRIVATE, root], "none": []}
    supervisor = Supervisor(job["timeout"], job["memory"], in_memory[config["isolation"]])
    process = os.fork()
    if not process:
        code = 1
        try:
            channel.close()
            os.close(bytecode)
            os.dup2(output, 1)
            os.dup2(output, 2)
            isolate.become_tests(nested)
            code = _run_tests(job, root, results, preloaded)
        except BaseException:
            traceback.print_exc()
        finally:
            try:
                sys.stdout.flush()
            finally:
                os._exit(code)
    ending = supervisor.wait(process, [output, results], channel.abandoned)
    if job["trusted"]:
        tree.save_bytecode(keys, f"/proc/self/fd/{bytecode}")
    tail = os.pread(output, job["tail"], max(0, os.fstat(output).st_size - job["tail"]))
    events = os.pread(results, min(os.fstat(results).st_size, MAX_OUTPUT), 0)
    workdir = glob.escape(os.path.join(root, job["workdir"]))
    return {
        "ending": ending,
        "seconds": supervisor.seconds,
        "paused": supervisor.paused,
        "root": root,
        "output": tail.decode(errors="replace"),
        "events": events.decode(errors="replace"),
        "junit": _junit(f"{workdir}/{job['junit']}") if job["junit"] else [],
    }


def serve_one(config: dict[str, Any], channel: Channel, preloaded: set[str] | None) -> None:
    """Raises EOFError when the coordinator has gone."""
    if config["isolation"] == "nested":
        isolate.enter_namespaces(config["project"], config["mounted"])
    isolate.become_supervisor()
    job = channel.receive()
    tempfile.tempdir = None
    if config["isolation"] != "none":
        channel.send(_run(config, channel, job, config["project"], preloaded))
        return
    with tempfile.TemporaryDirectory(dir=config["scratch"]) as private:
        root = config["project"] if config["editable"] else f"{private}/repo"
        for name in ("HOME", "TMPDIR"):
            os.environ[name] = tempfile.mkdtemp(dir=private)
        for name, value in os.environ.items():
            if config["project"] in value:
                os.environ[name] = value.replace(config["project"], root)
        for entry in set(os.environ.get("PYTHONPATH", "").split(os.pathsep)) - {"", *sys.path}:
            sys.path.insert(0, entry)
        tempfile.tempdir = None
        # An editable install points at one folder, so without mounts its cells take turns there.
        lock = os.open(config["built"] if config["editable"] else private, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(root, ignore_errors=True)
        os.mkdir(root)
        try:
            report = _run(config, channel, job, root, preloaded)
        finally:
            shutil.rmtree(root, ignore_errors=True)
            os.makedirs(config["project"], exist_ok=True)
    channel.send(report)
