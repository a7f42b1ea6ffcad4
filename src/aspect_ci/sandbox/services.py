"""Servers that each cell starts for itself, inside its own network."""

import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from aspect_ci.common.errors import InputError
from aspect_ci.common.store import digest
from aspect_ci.sandbox.bubblewrap import sandbox_command, toolchain

_TEMPLATE = "/aspect/postgres"


@dataclass(frozen=True)
class Service:
    program: Path
    start: str  # a shell command that returns once the server answers
    env: dict[str, str]
    mounts: dict[str, Path]


def _find(name: str, package: str, elsewhere: list[Path]) -> Path:
    found = shutil.which(name) or next(iter(elsewhere), None)
    if not found:
        raise InputError(
            f"`services` needs {name}. Install it with `sudo apt-get install -y {package}`."
        )
    return Path(found).resolve()


def _prepared_cluster(control: Path, cache: Path, scratch: Path) -> Path:
    """Copying a data folder is five times as fast as making one."""
    folder = cache / "services" / digest(str(control), control.stat().st_mtime)
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=scratch))
        command = sandbox_command(scratch, read=toolchain(control), write_at={_TEMPLATE: partial})
        command += [str(control.with_name("initdb")), "-D", _TEMPLATE, "-U", "postgres"]
        command += ["-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--wal-segsize=1", "-N"]
        done = subprocess.run(command, capture_output=True, errors="replace", env={}, timeout=300)
        if done.returncode:
            raise InputError(f"PostgreSQL's initdb failed: {done.stderr.strip()}")
        try:
            partial.rename(folder)
        except OSError:
            if not folder.exists():  # or another run made it meanwhile
                raise
    return folder


def _postgres(cache: Path, scratch: Path) -> Service:
    debian = Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")
    control = _find("pg_ctl", "postgresql", sorted(debian, reverse=True))
    options = "-k /tmp -c fsync=off -c full_page_writes=off -c shared_buffers=32MB"
    options += " -c max_wal_size=64MB -c jit=off"
    return Service(
        control,
        f"cp -r {_TEMPLATE} /var/tmp/postgres && chmod 700 /var/tmp/postgres && "
        f"{shlex.quote(str(control))} start -ws -D /var/tmp/postgres -o '{options}' "
        "-l /var/tmp/postgres.log || { cat /var/tmp/postgres.log; exit 1; }",
        {
            "POSTGRES_URL": "postgresql://postgres:postgres@127.0.0.1:5432/postgres",
            "PGHOST": "127.0.0.1",
            "PGPORT": "5432",
            "PGUSER": "postgres",
            "PGPASSWORD": "postgres",
            "PGDATABASE": "postgres",
        },
        {_TEMPLATE: _prepared_cluster(control, cache, scratch)},
    )


def _redis() -> Service:
    # Debian's redis-server is a link to a program that looks at the name it was called by.
    server = _find("redis-server", "redis-server", []).with_name("redis-server")
    client = shlex.quote(str(server.with_name("redis-cli")))
    return Service(
        server,
        f"{shlex.quote(str(server))} --daemonize yes --save '' --dir /var/tmp --bind 127.0.0.1 "
        f">/dev/null && until {client} ping >/dev/null 2>&1; do sleep 0.01; done",
        {
            "REDIS_URL": "redis://127.0.0.1:6379/0",
            "REDIS_HOST": "127.0.0.1",
            "REDIS_PORT": "6379",
        },
        {},
    )


def find_service(name: str, cache: Path, scratch: Path) -> Service:
    return _postgres(cache, scratch) if name == "postgres" else _redis()
