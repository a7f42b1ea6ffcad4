"""Gives a forked cell namespaces of its own inside the worker's sandbox.

A warm worker holds capabilities over the sandbox's namespaces only. The cell uses them to get
fresh mounts, processes, network and IPC, and gives them up before any of the target's code runs.
"""

from __future__ import annotations

import ctypes
import fcntl
import os
import signal
import socket
import struct
from contextlib import suppress

UID = 1000
HOME = "/home/tester"
PRIVATE = ("/tmp", "/var/tmp", "/dev/shm", HOME)  # all that a cell can write to, with its tree
DATA = "/aspect/data"  # what cells are built from, which they must not see
SCRATCH = "/aspect/scratch"

_NEWNS, _NEWUTS, _NEWIPC = 0x20000, 0x4000000, 0x8000000
_NEWUSER, _NEWPID, _NEWNET = 0x10000000, 0x20000000, 0x40000000
_RDONLY, _NOSUID, _NODEV, _NOEXEC = 1, 2, 4, 8
_REMOUNT, _BIND, _REC, _PRIVATE = 32, 4096, 16384, 1 << 18
_SET_DUMPABLE, _SET_CHILD_SUBREAPER = 4, 36
_SIOCSIFFLAGS, _UP_AND_RUNNING = 0x8914, 0x41
_CAPABILITY_VERSION = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *args: object) -> None:
    if getattr(_libc, name)(*args):
        number = ctypes.get_errno()
        raise OSError(number, f"{name}{args}: {os.strerror(number)}")


def _mount(source: str, target: str, kind: str = "", flags: int = 0, data: str = "") -> None:
    texts = (os.fsencode(text) for text in (source, target, kind))
    _call("mount", *texts, ctypes.c_ulong(flags), data.encode())


def _bind(source: str, target: str) -> None:
    os.makedirs(target, exist_ok=True)
    _mount(source, target, flags=_BIND | _REC)


def enter_namespaces(project: str, mounted: list[str]) -> None:
    """Returns in a new process, the first of its namespace: when it ends, all others do."""
    _call("unshare", _NEWNS | _NEWPID | _NEWNET | _NEWIPC | _NEWUTS)
    if first := os.fork():
        os._exit(exit_code(os.waitpid(first, 0)[1]))
    _mount("", "/", flags=_REC | _PRIVATE)
    hardened = _NOSUID | _NODEV | _NOEXEC
    _mount("proc", "/proc", "proc", hardened)
    for name in ("sys", "sysrq-trigger", "irq", "bus"):
        path = f"/proc/{name}"
        if os.path.exists(path):
            _mount(path, path, flags=_BIND)
            _mount("", path, flags=_BIND | _REMOUNT | _RDONLY | hardened)
    _mount("tmpfs", SCRATCH, "tmpfs", _NOSUID | _NODEV)
    for index, folder in enumerate((*PRIVATE, project)):
        fresh = f"{SCRATCH}/{index}"
        os.mkdir(fresh)
        for kept in mounted:
            if kept.startswith(folder + "/"):
                _bind(kept, fresh + kept[len(folder) :])
        _bind(fresh, folder)
    with socket.socket() as probe:
        fcntl.ioctl(probe, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _UP_AND_RUNNING))


def hide_data() -> None:
    _mount("tmpfs", DATA, "tmpfs", _RDONLY)


def become_supervisor() -> None:
    """Orphans come to this process, and the cell can neither inspect nor interrupt it."""
    _call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _call("prctl", _SET_DUMPABLE, 0, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def become_tests(nested: bool) -> None:
    """Turns a child of the supervisor into an ordinary process of an ordinary user."""
    os.setsid()
    _call("prctl", _SET_DUMPABLE, 1, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    with suppress(OSError):
        _write("/proc/self/oom_score_adj", "1000")
    if nested:
        user, group = os.getuid(), os.getgid()
        _call("unshare", _NEWUSER)
        _write("/proc/self/setgroups", "deny")
        _write("/proc/self/uid_map", f"{UID} {user} 1")
        _write("/proc/self/gid_map", f"{UID} {group} 1")
        _call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24))


def _write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)


def exit_code(status: int) -> int:
    """As a shell gives it."""
    return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def main() -> None:
    """Exits with 0 where all of this works."""
    enter_namespaces("/tmp/project", [])
    hide_data()
    become_tests(nested=True)
