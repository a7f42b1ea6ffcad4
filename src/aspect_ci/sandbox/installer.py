"""Runs install commands in bubblewrap, and tells a fault of theirs from one of the machine's.

They get the network and the user's index settings, but no home, checkout, key or outer process.
"""

import asyncio
import os
import re
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import uv

from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.sandbox.bubblewrap import SYSTEM_PATH, sandbox_command
from aspect_ci.sandbox.index_settings import LOGIN_IN_URL, index_settings
from aspect_ci.sandbox.inside.isolate import HOME
from aspect_ci.sandbox.nox_session import end_session, start_session, tail
from aspect_ci.sandbox.toolchains import Tools

_LINES_SHOWN = 40
_NEXT_COMMAND = "aspect-ci: next command"
# How uv, pip, npm, git, Go, Cargo and Maven say that an index or the machine failed.
_OUTAGE = re.compile(
    r"error sending request|dns error|HTTP status server error|Too Many Requests|"
    r"Connection (refused|reset|timed out|aborted)|operation timed out|Network is unreachable|"
    r"failure in name resolution|Name or service not known|Could not resolve host|Unknown host|"
    r"NewConnectionError|ReadTimeoutError|too many 5\d\d error|dial tcp|spurious network error|"
    r"\b(ECONNREFUSED|ECONNRESET|ETIMEDOUT|EAI_AGAIN|ENOTFOUND|ENETUNREACH|ENOSPC|E5\d\d|E429)\b|"
    r"FETCH_(5\d\d|429)|50[0234] (Internal Server|Bad Gateway|Service Unavailable|Gateway Time)|"
    r"connectivity is disabled|network\s+was\s+disabled|ENOTCACHED|NO_OFFLINE|offline mode|"
    r"No space left|Disk quota exceeded|Cannot allocate memory|"
    r"exit code (137|-9)|^Killed$|^bwrap: ",
    re.IGNORECASE | re.MULTILINE,
)
_NOISE = re.compile(r"nox > |npm (warn|notice)|npm error A complete log|\[INFO\]|\s*$")
_QUIET = {"UV_NO_PROGRESS": "1", "NO_COLOR": "1", "HUSKY": "0", "GIT_TERMINAL_PROMPT": "0"}
_OFFLINE = {
    "UV_OFFLINE": "1",
    "PIP_RETRIES": "0",
    "npm_config_offline": "true",
    "pnpm_config_offline": "true",
    "YARN_ENABLE_OFFLINE_MODE": "1",
    "GOPROXY": "off",
    "CARGO_NET_OFFLINE": "true",
}


class InstallFailed(InputError):
    """A command failed for a reason of its own. The message is what it said."""


@dataclass(frozen=True)
class Steps:
    """Commands to run in order, and what they may touch."""

    name: str  # of the nox session
    commands: Sequence[Sequence[str]]
    cwd: Path
    write: Sequence[Path]
    tools: Tools
    env: Mapping[str, str]


@dataclass(frozen=True)
class Installer:
    scratch: Path
    downloads: Path  # the package managers' caches. Never the user's own: installers write to it
    sandboxed: bool = True
    online: bool = True  # if not, it has no logins either
    timeout: float = 3600

    async def run(self, steps: Steps) -> None:
        """Raises InstallFailed, or Unavailable where trying later may help."""
        self.downloads.mkdir(parents=True, exist_ok=True)
        os.utime(self.downloads)  # in use, so not to be swept
        with (
            tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as private,
            tempfile.TemporaryFile() as log,
        ):
            session = self._session(steps, Path(private))
            outer = {n: os.environ[n] for n in ("PATH", "LD_LIBRARY_PATH") if n in os.environ}
            process = await start_session(session, Path(private, "nox"), log, outer)
            try:
                code = await asyncio.wait_for(process.wait(), self.timeout)
            except TimeoutError:
                slow = f"It took more than {self.timeout:g} seconds.\n{_said(log)}"
                raise Unavailable(slow) from None
            finally:
                await end_session(process)
            if code:
                outage = code < 0 or _OUTAGE.search(_last_output(log))
                raise (Unavailable if outage else InstallFailed)(_said(log))

    def _session(self, steps: Steps, private: Path) -> dict[str, object]:
        settings = index_settings(logins=self.online)
        home, temporary, own = (private / name for name in ("home", "tmp", "bin"))
        for folder in (home, temporary, own):
            folder.mkdir()
        for name, data in settings.home.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(data)
        program = Path(uv.find_uv_bin()).resolve()
        (own / "uv").symlink_to(program)
        path = [own, *steps.tools.path, *SYSTEM_PATH]
        if "VIRTUAL_ENV" in steps.env:
            path.insert(0, Path(steps.env["VIRTUAL_ENV"], "bin"))
        env = {
            **settings.env,
            **self._variables(),
            **steps.tools.env,
            **steps.env,
            "PATH": os.pathsep.join(dict.fromkeys(map(str, path))),
            "HOME": HOME if self.sandboxed else str(home),
            "TMPDIR": "/tmp" if self.sandboxed else str(temporary),
        }
        script = [f"cd {shlex.quote(str(steps.cwd))}"]
        for command in steps.commands:
            script += [f"echo {_NEXT_COMMAND}", shlex.join(command)]
        command = ["/bin/sh", "-ec", "\n".join([*script, ":"])]
        if self.sandboxed:
            writable = {str(folder): folder for folder in (self.downloads, *steps.write)}
            command[:0] = sandbox_command(
                self.scratch,
                network=self.online,
                read=[own, program, *steps.tools.read, *settings.read],
                read_at=_as_files(settings.elsewhere, private),
                write_at={HOME: home, "/tmp": temporary, **writable},
                env=None,
            )
        return {"name": steps.name, "folder": "/", "installer": command, "env": env}

    def _variables(self) -> dict[str, str]:
        caches = {
            "XDG_CACHE_HOME": "other",
            "UV_CACHE_DIR": "uv",
            "PIP_CACHE_DIR": "pip",
            "npm_config_cache": "npm",
            "npm_config_store_dir": "pnpm",
            "pnpm_config_store_dir": "pnpm",  # from pnpm 11 on
            "YARN_GLOBAL_FOLDER": "yarn",
        }
        return {
            **{name: str(self.downloads / folder) for name, folder in caches.items()},
            **_QUIET,
            **({} if self.online else _OFFLINE),
            # A link into the cache would let a later installer change this one's packages.
            "UV_LINK_MODE": "copy",
            "UV_PYTHON_DOWNLOADS": "never",
            "USER": "tester",
        }


def _as_files(contents: Mapping[str, bytes], folder: Path) -> dict[str, Path]:
    files = {target: folder / f"settings-{number}" for number, target in enumerate(contents)}
    for target, file in files.items():
        file.write_bytes(contents[target])
    return files


def _last_output(log: IO[bytes]) -> str:
    """Of the command that failed. nox's own lines repeat the command, so they are left out."""
    output, _, from_nox = tail(log, 2000, 1 << 18).partition("nox > Command ")
    code = re.findall(r"failed with (exit code -?\d+)", from_nox)
    return "\n".join([output.rpartition(_NEXT_COMMAND)[2], *code])


def _said(log: IO[bytes]) -> str:
    lines = [line for line in _last_output(log).splitlines() if not _NOISE.match(line)]
    if len(lines) > _LINES_SHOWN:  # npm names the cause first, and uv last
        lines[_LINES_SHOWN // 2 : -_LINES_SHOWN // 2] = ["..."]
    return LOGIN_IN_URL.sub("", "\n".join(lines))
