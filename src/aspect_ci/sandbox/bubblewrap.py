"""The bubblewrap command that tests, agents and installers run in. It hides the user's files."""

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
SYSTEM_PATH = tuple(map(Path, ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")))
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_CHECKOUTS = ("/usr/src", "/usr/local/src")  # where containers keep the user's own files
_ETC = (
    "alternatives fonts java* ld.so.cache ld.so.conf* localtime maven/logging maven/m2.conf "
    "mime.types os-release protocols python3* services ssl/certs ssl/openssl.cnf timezone"
)
_ETC_FOR_NETWORK = (
    "ca-certificates crypto-policies gai.conf host.conf hosts pki/ca-trust pki/tls/cert.pem "
    "pki/tls/certs resolv.conf ssl/cert.pem"
)
_IDENTITY = {
    "passwd": f"root:x:0:0::{HOME}:/bin/sh\ntester:x:{UID}:{UID}::{HOME}:/bin/sh\n",
    "group": f"root:x:0:\ntester:x:{UID}:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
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
    network: bool = False,
    read: Iterable[Path] = (),
    read_at: Mapping[str, Path] = {},
    write_at: Mapping[str, Path] = {},
    empty: Iterable[Path] = (),
    env: Mapping[str, str] | None = {},
) -> list[str]:
    """The command up to the program's name.

    `read` paths are mounted where they are, and `empty` folders are writable, in memory. With
    `env=None` the program gets bubblewrap's own variables, which keeps them off the command line.
    """
    user = "0" if nested else str(UID)
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--unshare-user", "--as-pid-1"]
    command += ["--uid", user, "--gid", user, "--hostname", "sandbox"]
    command += ["--cap-add" if nested else "--cap-drop", "ALL"]
    command += ["--die-with-parent", "--new-session", "--chdir", "/"]
    if network:
        command.append("--share-net")
    if env is not None:
        command.append("--clearenv")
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
    readable = {}
    for name, text in _IDENTITY.items():
        readable[f"/etc/{name}"] = file = scratch / name
        if not file.exists():
            file.write_text(text)
    patterns = f"{_ETC} {_ETC_FOR_NETWORK}" if network else _ETC
    etc = [path for name in patterns.split() for path in Path("/etc").glob(name) if path.exists()]
    readable |= {str(path): path for path in (*etc, *read)} | {INSIDE_MOUNT: INSIDE, **read_at}
    mounts = {target: ("--ro-bind", source) for target, source in readable.items()}
    mounts |= {target: ("--bind", source) for target, source in write_at.items()}
    for target, (how, source) in sorted(mounts.items()):  # a folder before what is inside it
        command += [how, str(source), target]
    for folder in (*filter(os.path.isdir, _CHECKOUTS), "/dev", "/"):
        command += ["--remount-ro", folder]
    for name, value in (env or {}).items():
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
