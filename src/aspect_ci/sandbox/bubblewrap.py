"""The bubblewrap command that a worker runs in: no network, no home, no outer variables."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from aspect_ci.common.errors import InputError
from aspect_ci.sandbox.inside.isolate import DATA, HOME, PRIVATE, SCRATCH, UID

# nested: one sandbox for a warm worker, and namespaces inside it for each cell.
# single: one sandbox for each cell, where the machine forbids nesting.
Isolation = Literal["nested", "single", "none"]

INSIDE = Path(__file__).with_name("inside")
INSIDE_MOUNT = "/aspect/code"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_CHECKOUTS = ("/usr/src", "/usr/local/src")  # where containers keep the user's own files
_ETC = (
    "alternatives fonts java* ld.so.cache ld.so.conf* localtime mime.types os-release protocols "
    "python3* services ssl/certs ssl/openssl.cnf timezone"
)
_IDENTITY = {
    "passwd": f"root:x:0:0::{HOME}:/bin/sh\ntester:x:{UID}:{UID}::{HOME}:/bin/sh\n",
    "group": f"root:x:0:\ntester:x:{UID}:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
}
_WITHOUT = "To run them unprotected all the same, pass --no-sandbox."


def toolchain(program: Path) -> list[Path]:
    """The folders that a program outside /usr needs, and not the rest of the place it is in."""
    prefixes = {program.parent.parent, program.resolve().parent.parent}
    folders = {
        prefix / name
        for prefix in prefixes
        for name in ("bin", "lib", "lib64", "libexec", "include")
    }
    folders |= {
        prefix / "share" / name for prefix in prefixes for name in ("postgresql", "zoneinfo")
    }
    return sorted(
        folder
        for folder in folders
        if folder.is_dir() and not any(folder.is_relative_to(system) for system in _SYSTEM)
    )


def sandbox_command(
    scratch: Path,
    *,
    nested: bool = False,
    read: Iterable[Path] = (),
    read_at: Mapping[str, Path] = {},
    write_at: Mapping[str, Path] = {},
    empty: Iterable[Path] = (),
    env: Mapping[str, str] = {},
) -> list[str]:
    """Add the program to it. `read` keeps its paths; `empty` folders are writable, in memory."""
    user = "0" if nested else str(UID)
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--unshare-user", "--as-pid-1"]
    command += ["--uid", user, "--gid", user, "--hostname", "sandbox"]
    command += ["--cap-add" if nested else "--cap-drop", "ALL"]
    command += ["--die-with-parent", "--new-session", "--clearenv", "--chdir", "/"]
    command += ["--proc", "/proc", "--dev", "/dev", "--dir", DATA, "--dir", SCRATCH]
    if not nested:  # root can write to the kernel's settings, even with no capabilities
        command += ["--ro-bind", "/proc/sys", "/proc/sys"]
    for folder in _SYSTEM:
        if os.path.islink(folder):
            command += ["--symlink", os.readlink(folder), folder]
        else:
            command += ["--ro-bind-try", folder, folder]
    for folder in filter(os.path.isdir, _CHECKOUTS):
        command += ["--tmpfs", folder]
    for folder in (*PRIVATE, *map(str, empty)):
        command += ["--tmpfs", folder]
    etc = [path for pattern in _ETC.split() for path in Path("/etc").glob(pattern) if path.exists()]
    mounts = {str(path): path for path in (*etc, *read)}
    for name, text in _IDENTITY.items():
        mounts[f"/etc/{name}"] = file = scratch / name
        if not file.exists():
            file.write_text(text)
    for target, source in {**mounts, INSIDE_MOUNT: INSIDE, **read_at}.items():
        command += ["--ro-bind", str(source), target]
    for target, source in write_at.items():
        command += ["--bind", str(source), target]
    for folder in (*filter(os.path.isdir, _CHECKOUTS), "/dev", "/"):
        command += ["--remount-ro", folder]
    for name, value in env.items():
        command += ["--setenv", name, value]
    return [*command, "--"]


@functools.cache
def probe(scratch: Path) -> Isolation:
    """The best isolation that works on this machine. Raises, with the remedy, if none does."""
    if not shutil.which("bwrap"):
        raise InputError(
            "Tests of model-written code need bubblewrap. Install it with "
            f"`sudo apt-get install -y bubblewrap`. {_WITHOUT}"
        )
    python = Path(sys.executable).resolve()
    nested = sandbox_command(scratch, nested=True, read=toolchain(python))
    nested += [str(python), "-S", f"{INSIDE_MOUNT}/launch.py", "isolate"]
    if not subprocess.run(nested, capture_output=True, env={}, timeout=60).returncode:
        return "nested"
    single = [*sandbox_command(scratch), "/bin/sh", "-c", ":"]
    tried = subprocess.run(single, capture_output=True, env={}, timeout=60, errors="replace")
    if not tried.returncode:
        return "single"
    raise InputError(
        f"bubblewrap can't start here ({tried.stderr.strip()}). On Ubuntu, allow it with "
        "`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`; in a container, "
        f"allow user namespaces. {_WITHOUT}"
    )
