"""Gets the Python or Node that a repo asks for: from this machine, or else by download."""

import hashlib
import io
import os
import platform
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import filelock
import requests
import uv
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.sandbox.index_settings import installer_variables
from aspect_ci.sandbox.toolchains import Tools, installed, node_at

_TIMEOUT = 600
_RUNNER_TOOLS = "/opt/hostedtoolcache"
_NODE_MIRROR = "https://nodejs.org/dist"
_NODE_MACHINES = {"x86_64": "x64", "aarch64": "arm64"}


def _matches(version: str, wanted: str) -> bool:
    return f"{version.removeprefix('v')}.".startswith(f"{wanted.removeprefix('v')}.")


def nearest_python(requires: str) -> str:
    """Our own minor version if the repo allows it, and otherwise the nearest that it does."""
    try:
        allowed = SpecifierSet(requires)
    except InvalidSpecifier:
        allowed = SpecifierSet()
    ours = sys.version_info.minor
    minors = sorted(range(8, 20), key=lambda minor: abs(minor - ours))
    fitting = [minor for minor in minors if f"3.{minor}.99" in allowed]
    return f"3.{ours if platform.python_version() in allowed or not fitting else fitting[0]}"


def python_request(wanted: str | None, requires: str) -> str:
    """The path of a Python at hand, or else a version for uv to find."""
    wanted = wanted or nearest_python(requires)
    if _matches(platform.python_version(), wanted):
        return str(Path(sys.executable).resolve())
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    runners = Path(os.environ.get("RUNNER_TOOL_CACHE", _RUNNER_TOOLS), "Python")
    if re.fullmatch(r"[\d.]+", wanted):  # pyenv's shims refuse a version that is not selected
        for place, below in ((pyenv, "bin/python"), (runners, "*/bin/python")):
            names = os.listdir(place) if os.access(place, os.R_OK) else ()
            fitting = [n for n in names if re.fullmatch(r"\d+(\.\d+)*", n) and _matches(n, wanted)]
            for name in sorted(fitting, key=Version, reverse=True):
                for program in (place / name).glob(below):
                    return str(program)
    return wanted


def find_python(setting: str, request: str, cache: Path) -> Path:
    """The interpreter's real file. `setting` names what asks for it."""
    if os.path.isabs(request) and os.path.isfile(request) and "shims" not in request:
        return Path(request).resolve()
    outer = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}

    def ask_uv(*arguments: str, **more: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [uv.find_uv_bin(), "python", *arguments, "--no-cache", "--", request],
            env={**installer_variables(), **outer, **more},
            cwd="/",
            capture_output=True,
            text=True,
            timeout=_TIMEOUT,
        )

    find = ("find", "--system", "--no-project")
    ours = {"UV_PYTHON_INSTALL_DIR": str(cache / "pythons")}
    for where in ({}, ours):
        if not (found := ask_uv(*find, **where)).returncode:
            return Path(found.stdout.strip()).resolve()
    said = ask_uv("install", "--no-bin", **ours).stderr.strip()
    if not (found := ask_uv(*find, **ours)).returncode:
        return Path(found.stdout.strip()).resolve()
    error = Unavailable if "Failed to download" in said or "Request failed" in said else InputError
    raise error(
        f"{setting}: Python {request} is not on this machine, and could not be "
        f"downloaded. Install it, or name another. uv said: {said}"
    )


def _nodes_at_hand(downloads: Path) -> list[tuple[Version, Path]]:
    """What we downloaded, and what nvm, fnm, Volta, asdf, mise and GitHub's runners keep."""
    home = Path.home()
    places = {
        downloads: "*/bin/node",
        Path(os.environ.get("NVM_DIR", home / ".nvm")): "versions/node/*/bin/node",
        home / ".local/share/fnm": "node-versions/*/installation/bin/node",
        home / ".volta": "tools/image/node/*/bin/node",
        home / ".asdf": "installs/nodejs/*/bin/node",
        home / ".local/share/mise": "installs/node/*/bin/node",
        Path(os.environ.get("RUNNER_TOOL_CACHE", _RUNNER_TOOLS)): "node/*/*/bin/node",
    }
    return [
        (Version(version[0]), program)
        for place, pattern in places.items()
        if os.path.isdir(place)
        for program in place.glob(pattern)
        if (version := re.search(r"\d+\.\d+\.\d+", str(program.relative_to(place))))
    ]


def _download_node(repo: str, wanted: str, downloads: Path) -> Path:
    mirror = os.environ.get("NODEJS_ORG_MIRROR", _NODE_MIRROR).rstrip("/")

    def get(path: str) -> requests.Response:
        response = requests.get(f"{mirror}/{path}", timeout=60)
        response.raise_for_status()
        return response

    try:
        releases = [release["version"] for release in get("index.json").json()]
        if not (fitting := [version for version in releases if _matches(version, wanted)]):
            raise InputError(f"repos.{repo}.node: Node.js has no version {wanted}.")
        version, machine = max(fitting, key=Version), platform.machine()
        name = f"node-{version}-linux-{_NODE_MACHINES.get(machine, machine)}"
        archive = get(f"{version}/{name}.tar.gz").content
        sums = get(f"{version}/SHASUMS256.txt").text
        if f"{hashlib.sha256(archive).hexdigest()}  {name}.tar.gz" not in sums:
            raise requests.RequestException("its checksum is wrong")
    except requests.RequestException as error:
        raise Unavailable(
            f"repos.{repo}.node: Node.js {wanted} is not on this machine, and could not be "
            f"downloaded: {error}. Install it, or set NODEJS_ORG_MIRROR."
        ) from None
    with (
        tempfile.TemporaryDirectory(dir=downloads) as partial,
        tarfile.open(fileobj=io.BytesIO(archive)) as files,
    ):
        files.extractall(partial, filter="data")
        return Path(partial, name).rename(downloads / version) / "bin/node"


def find_node(repo: str, wanted: str, cache: Path) -> Tools:
    """The Node on PATH if it is of that version, and otherwise the newest that is."""
    on_path = installed("node")
    if any(_matches(version, wanted) for version in on_path.versions):
        return on_path
    downloads = cache / "nodes"
    downloads.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(downloads / "lock"):
        fitting = [found for found in _nodes_at_hand(downloads) if _matches(str(found[0]), wanted)]
        return node_at(max(fitting)[1] if fitting else _download_node(repo, wanted, downloads))
