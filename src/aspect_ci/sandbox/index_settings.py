"""The user's settings for indexes, proxies and compilers: all that an installer gets of theirs."""

import netrc
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

_VARIABLES = re.compile(
    r"LANG|LC_\w+|CI|LD_LIBRARY_PATH|CC|CXX|\w*FLAGS|PKG_CONFIG_PATH|"
    r"(UV|PIP|NPM_CONFIG|YARN|COREPACK|CARGO|POETRY)_\w+|GO(NO)?(PROXY|SUMDB)|GOPRIVATE|GOINSECURE|"
    r"NETRC|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_\w+|\w+_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO",
    re.IGNORECASE,
)
# Logins for publishing, and settings that point at the user's own caches and environments.
_WITHHELD = re.compile(
    r"UV_PUBLISH_\w+|POETRY_PYPI_TOKEN_\w+|CARGO_REGISTRY_TOKEN|"
    r"UV_(PYTHON|PROJECT|PROJECT_ENVIRONMENT|SYSTEM_PYTHON|WORKING_DIR\w*|ENV_FILE)|"
    r"PIP_(USER|TARGET|PREFIX|LOG)|CARGO_TARGET_DIR|"
    r"\w+_(HOME|CACHE|CACHE_DIR|CACHE_FOLDER|STORE_DIR|PREFIX|BIN_DIR|TOOL_DIR)",
    re.IGNORECASE,
)
_IN_CONFIG = ("pip/pip.conf", "uv/uv.toml", "go/env", "pnpm/rc")
_IN_HOME = (".pip/pip.conf", ".npmrc", ".yarnrc", ".yarnrc.yml", ".m2/settings.xml")
_OF_THE_SYSTEM = (
    "/etc/pip.conf /etc/xdg/pip/pip.conf /etc/uv/uv.toml /etc/xdg/uv/uv.toml /etc/npmrc "
    "/etc/maven/settings.xml"
)
_FILE_URL = re.compile(r"file://(/[^\s\"'<>,|]+)")
# A setting whose value is files that the installer reads, such as `find-links = /srv/wheels`.
_FILE_SETTING = re.compile(
    r"^[\w./:-]*(?:index|links|url|registry|directory|cert|ca_?(?:file|info|bundle)|keyfile|"
    r"constraint|override|config_file|userconfig|netrc)[\w-]* *[=:](.*(?:\n[ \t]+.*)*)",
    re.IGNORECASE | re.MULTILINE,
)
_PATH = re.compile(r"(?<![^\s\"',\[])/[^\s\"',\]]+")
_HOST = re.compile(r"https?://(?:[^/@\s]*@)?([\w.-]+)")


@dataclass(frozen=True)
class IndexSettings:
    env: dict[str, str]
    home: dict[str, bytes]  # files, by their paths in the installer's empty home
    cargo: bytes  # Cargo's settings, which are not read from the home
    read: tuple[Path, ...]  # the system's settings, and the local indexes and files that any name


def installer_variables() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if _VARIABLES.fullmatch(name) and not _WITHHELD.fullmatch(name)
    }


def _read(*choices: Path) -> bytes:
    for file in choices:
        with suppress(OSError):
            return file.read_bytes()
    return b""


def _logins(hosts: Iterable[str]) -> bytes:
    """The entries of ~/.netrc for these hosts. Others, such as GitHub's, stay out."""
    try:
        known = netrc.netrc(str(Path.home() / ".netrc")).hosts
    except (OSError, ValueError, netrc.NetrcParseError):
        return b""
    lines = [
        f"machine {host} login {known[host][0]} password {known[host][2]}\n"
        for host in sorted(known.keys() & set(hosts))
    ]
    return "".join(lines).encode()


def _named_files(text: str, env: dict[str, str]) -> list[Path]:
    paths = [unquote(path) for path in _FILE_URL.findall(text)]
    paths += [path for value in _FILE_SETTING.findall(text) for path in _PATH.findall(value)]
    # A variable may hold one path with spaces in it.
    paths += [value for name, value in env.items() if _FILE_SETTING.match(f"{name}=")]
    found = [Path(os.path.normpath(p)) for p in paths if p.startswith("/") and os.path.exists(p)]
    private = (Path.home().resolve(), Path.cwd())
    return [path for path in found if not any(p.is_relative_to(path.resolve()) for p in private)]


def index_settings() -> IndexSettings:
    home, env = Path.home(), installer_variables()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    files = {f".config/{name}": _read(config / name) for name in _IN_CONFIG}
    files |= {name: _read(home / name) for name in _IN_HOME}
    cargo_home = Path(os.environ.get("CARGO_HOME") or home / ".cargo")
    cargo = _read(cargo_home / "config.toml", cargo_home / "config")
    system = [Path(name) for name in _OF_THE_SYSTEM.split() if os.access(name, os.R_OK)]
    chosen = [Path(v) for n, v in env.items() if n.upper().endswith(("CONFIG_FILE", "USERCONFIG"))]
    texts = map(os.fsdecode, [*files.values(), cargo, *map(_read, [*system, *chosen])])
    text = "\n".join([*(f"{name}={value}" for name, value in env.items()), *texts])
    files[".netrc"] = _logins(_HOST.findall(text))
    return IndexSettings(
        env,
        {name: data for name, data in files.items() if data},
        cargo,
        tuple(dict.fromkeys([*system, *_named_files(text, env)])),
    )
