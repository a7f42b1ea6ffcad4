"""Holds a cell to its limits, and leaves none of its processes behind."""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress
from typing import Callable

from .isolate import exit_code

MAX_OUTPUT = 64 << 20
MAX_PROCESSES = 1000
_INTERVAL = 0.05
_PAUSE = 2  # seconds between two looks, past which the machine must have stood still
_PAGE = os.sysconf("SC_PAGE_SIZE")


def _descendants() -> dict[int, int]:
    """Their resident bytes, by process id."""
    children: dict[int, list[tuple[int, int]]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            children.setdefault(int(fields[1]), []).append((int(name), int(fields[21]) * _PAGE))
    found: dict[int, int] = {}
    parents = [os.getpid()]
    while parents:
        for process, size in children.pop(parents.pop(), ()):
            found[process] = size
            parents.append(process)
    return found


def _own_share(process: int, resident: int) -> int:
    """Counts memory that processes share only once. It is slow, so it is the second opinion."""
    with suppress(OSError), open(f"/proc/{process}/smaps_rollup") as file:
        return sum(int(line.split()[1]) << 10 for line in file if line.startswith("Pss:"))
    return resident


def _used(folders: list[str]) -> int:
    return sum((s.f_blocks - s.f_bfree) * s.f_frsize for s in map(os.statvfs, folders))


def _output(process: int, handles: list[int]) -> int:
    """pytest points the tests' output at files of its own, so those count too."""
    sizes = [os.fstat(handle).st_size for handle in handles]
    for stream in (1, 2):
        with suppress(OSError):
            sizes.append(os.stat(f"/proc/{process}/fd/{stream}").st_size)
    return max(sizes)


class Supervisor:
    def __init__(self, timeout: float, memory: int, memory_folders: list[str]) -> None:
        self._timeout, self._last_look = timeout, time.monotonic()
        self.seconds, self.paused = 0.0, False
        self._folders = memory_folders
        self._allowed = (memory << 20) + _used(memory_folders)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])

    def wait(self, process: int, outputs: list[int], abandoned: Callable[[], bool]) -> int | str:
        """The exit code, or the name of the limit that was passed."""
        try:
            while True:
                signal.sigtimedwait([signal.SIGCHLD], _INTERVAL)
                self._count_time()
                while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    if ended[0] == process:
                        return exit_code(ended[1])
                if abandoned():
                    raise EOFError
                if limit := self._passed(process, outputs):
                    return limit
        finally:
            _end_all()

    def _count_time(self) -> None:
        now = time.monotonic()
        gap, self._last_look = now - self._last_look, now
        self.paused |= gap > _PAUSE
        self.seconds += _INTERVAL if gap > _PAUSE else gap

    def _passed(self, process: int, outputs: list[int]) -> str:
        if self.seconds > self._timeout:
            return "time"
        if _output(process, outputs) > MAX_OUTPUT:
            return "output"
        resident = _descendants()
        if len(resident) > MAX_PROCESSES:
            return "processes"
        room = self._allowed - _used(self._folders)
        if sum(resident.values()) > room and sum(_own_share(*p) for p in resident.items()) > room:
            return "memory"
        return ""


def _end_all() -> None:
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for process in [-1] if os.getpid() == 1 else list(_descendants()):
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
            os.waitpid(-1, 0)
