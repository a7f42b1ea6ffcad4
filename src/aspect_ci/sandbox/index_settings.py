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
    r"(UV|PIP|P?NPM_CONFIG|YARN|COREPACK|CARGO|POETRY)_\w+|GO(NO)?(PROXY|SUMDB)|GOPRIVATE|GOINSECURE|"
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
LOGIN_IN_URL = re.compile(r"(?<=://)[^/@\s]+@")
_LOGIN_VARIABLE = re.compile(r"password|token|auth|netrc|_key", re.IGNORECASE)
_LOGIN_IN_FILE = re.compile(
    r"<(password|passphrase|value)>.*?</\1>|^[^\n=<]*(auth|password|token|key)\w* *[=:][^\n]*",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
_HOST = re.compile(r"https?://(?:[^/@\s]*@)?([\w.-]+)")


@dataclass(frozen=True)
class IndexSettings:
    env: dict[str, str]
    home: dict[str, bytes]  # files, by their paths in the installer's empty home
    elsewhere: dict[str, bytes]  # files, by their absolute paths in the sandbox
    read: tuple[Path, ...]  # the local indexes, certificates and so on that the settings name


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
    found = [path for path in found if path.is_dir() or path.is_file()]  # not /dev/null
    private = (Path.home().resolve(), Path.cwd())
    return [path for path in found if not any(p.is_relative_to(path.resolve()) for p in private)]


def _without_logins(files: dict[str, bytes]) -> dict[str, bytes]:
    return {
        name: os.fsencode(LOGIN_IN_URL.sub("", _LOGIN_IN_FILE.sub("", os.fsdecode(data))))
        for name, data in files.items()
    }


def index_settings(*, logins: bool) -> IndexSettings:
    home, env = Path.home(), installer_variables()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    cargo = Path(os.environ.get("CARGO_HOME") or home / ".cargo")
    chosen = [v for name, v in env.items() if name.upper().endswith(("CONFIG_FILE", "USERCONFIG"))]
    in_home = {f".config/{name}": _read(config / name) for name in _IN_CONFIG}
    in_home |= {name: _read(home / name) for name in _IN_HOME}
    paths = [os.path.abspath(path) for path in (*_OF_THE_SYSTEM.split(), *chosen)]
    elsewhere = {path: _read(Path(path)) for path in paths if os.path.isfile(path)}
    # Cargo reads the settings of every folder above a project.
    elsewhere["/.cargo/config.toml"] = _read(cargo / "config.toml", cargo / "config")
    if not logins:
        in_home, elsewhere = _without_logins(in_home), _without_logins(elsewhere)
        env = {n: LOGIN_IN_URL.sub("", v) for n, v in env.items() if not _LOGIN_VARIABLE.search(n)}
    texts = map(os.fsdecode, [*in_home.values(), *elsewhere.values()])
    text = "\n".join([*(f"{name}={value}" for name, value in env.items()), *texts])
    if logins:
        in_home[".netrc"] = _logins(_HOST.findall(text))
    in_home = {name: data for name, data in in_home.items() if data}
    return IndexSettings(env, in_home, elsewhere, tuple(dict.fromkeys(_named_files(text, env))))
