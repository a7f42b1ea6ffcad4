"""Gives a runner the sandbox and the servers that a shard needs, where it lacks them."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.sandbox.services import find_service
from aspect_ci.testing import probe

_PACKAGES = {"postgres": "postgresql", "redis": "redis-server"}
_KERNEL = Path("/proc/sys/kernel")
_ALLOW_NAMESPACES = {"apparmor_restrict_unprivileged_userns": "0", "unprivileged_userns_clone": "1"}
_APT = ("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300")


def _as_root(*command: str) -> bool:
    print(" ".join(command), flush=True)
    sudo = ["sudo", "-n"] if os.geteuid() else []
    try:
        done = subprocess.run([*sudo, *command], stdin=subprocess.DEVNULL, timeout=900)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return not done.returncode


@cache
def _update_lists() -> None:
    _as_root(*_APT, "update")  # fails if any one source does, which need not matter


def _install(package: str) -> None:
    _update_lists()
    if not _as_root(*_APT, "install", "-y", "--no-install-recommends", package):
        raise Unavailable(
            f"Could not install {package} with apt-get. Install it on the runner, or use one of "
            "GitHub's Ubuntu runners."
        )


def _nests(cache_folder: Path) -> bool:
    with scratch_folder(cache_folder) as scratch, suppress(InputError):
        return probe(scratch) == "nested"
    return False


def equip(services: Iterable[str], cache_folder: Path) -> None:
    if not shutil.which("bwrap"):
        _install("bubblewrap")
    if not _nests(cache_folder):
        for name, value in _ALLOW_NAMESPACES.items():
            if (_KERNEL / name).exists() and (_KERNEL / name).read_text().strip() != value:
                _as_root("sysctl", "-w", f"kernel.{name}={value}")
    with scratch_folder(cache_folder) as scratch:
        probe(scratch)  # says what is still wrong
        for service in sorted(set(services)):
            try:
                find_service(service, cache_folder, scratch)
            except InputError:
                _install(_PACKAGES[service])
