"""Finds this machine's Go, Rust, Node and Java, and what a sandbox needs in order to run them."""

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from aspect_ci.sandbox.bubblewrap import toolchain

PROGRAMS = {
    "go": ("go", "gotestsum"),
    "rust": ("cargo", "rustc"),
    "java": ("java", "javac", "mvn", "mvnw", "gradle", "gradlew"),
    "node": ("node", "npm", "npx", "pnpm", "yarn"),
}
_COMMAND_NAME = re.compile(
    r"(?:^|[;&|(])\s*(?:\w+=\S*\s+)*(?:\./)?([\w.+-]+)(?=\s|$)", re.MULTILINE
)
# Version managers choose a toolchain by these.
_FOR_MANAGERS = re.compile(
    r"PATH|HOME|JAVA_HOME|GOROOT|CARGO_HOME|(XDG|RUSTUP|ASDF|MISE|VOLTA|[A-Z]+ENV)_\w+"
)


@dataclass(frozen=True)
class Tools:
    path: tuple[Path, ...] = ()
    read: tuple[Path, ...] = ()  # to be mounted where they are
    env: dict[str, str] = field(default_factory=dict)
    versions: tuple[str, ...] = ()


def joined(parts: Iterable[Tools]) -> Tools:
    parts = list(parts)
    return Tools(
        tuple(dict.fromkeys(folder for part in parts for folder in part.path)),
        tuple(dict.fromkeys(folder for part in parts for folder in part.read)),
        {name: value for part in parts for name, value in part.env.items()},
        tuple(version for part in parts for version in part.versions),
    )


def command_names(script: str) -> list[str]:
    return _COMMAND_NAME.findall(script)


def languages_in(script: str) -> list[str]:
    """Those whose programs a shell script starts, in its order."""
    return [
        language
        for name in command_names(script)
        for language, programs in PROGRAMS.items()
        if name in programs
    ]


def _ask(*command: str | Path) -> str:
    """What a program prints, or nothing if it fails. It runs outside any project."""
    env = {name: value for name, value in os.environ.items() if _FOR_MANAGERS.fullmatch(name)}
    env |= {"GOTOOLCHAIN": "local", "RUSTUP_AUTO_INSTALL": "0"}
    try:
        output = subprocess.check_output(
            command, stderr=subprocess.STDOUT, cwd="/", env=env, timeout=120
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(output).strip()


def _outside_system(*folders: Path) -> tuple[Path, ...]:
    return tuple(f for f in folders if f.exists() and not f.is_relative_to("/usr"))


def programs(found: Iterable[Path]) -> Tools:
    found = list(found)
    return Tools(
        tuple(program.parent for program in found),
        tuple(folder for program in found for folder in toolchain(program)),
    )


def programs_named(names: Iterable[str]) -> Tools:
    """Those on PATH."""
    return programs(Path(found) for name in names if (found := shutil.which(name)))


def _go() -> Tools:
    root, _, version = _ask("go", "env", "GOROOT", "GOVERSION").partition("\n")
    if not version:
        return Tools()
    home = Path(root).resolve()
    return Tools((home / "bin",), _outside_system(home), {"GOROOT": str(home)}, (version,))


def _rust() -> Tools:
    if not (root := _ask("rustc", "--print", "sysroot")):
        return Tools()
    sysroot = Path(root)
    own = Tools(versions=(_ask("rustc", "--version"),))
    rustup, home = shutil.which("rustup"), sysroot.parent.parent
    if not rustup or sysroot.parent.name != "toolchains":
        return joined([own, programs([sysroot / "bin/rustc"]), programs_named(["cargo"])])
    # Through rustup, so that a repo's rust-toolchain.toml can choose among those installed.
    read = _outside_system(home / "toolchains", home / "settings.toml", Path(rustup).parent)
    env = {"RUSTUP_HOME": str(home), "RUSTUP_AUTO_INSTALL": "0"}
    return Tools((Path(rustup).parent,), read, env, own.versions)


def _java() -> Tools:
    java = Path(os.environ["JAVA_HOME"], "bin/java") if os.environ.get("JAVA_HOME") else "java"
    said = _ask(java, "-XshowSettings:properties", "-version")
    settings = dict(re.findall(r"^ *java\.(home|version) = (.*)", said, re.MULTILINE))
    if len(settings) < 2:
        return Tools()
    home = Path(settings["home"].removesuffix("/jre"))
    builders = [Path(found).resolve() for n in ("mvn", "gradle") if (found := shutil.which(n))]
    homes = [home, *(p.parent.parent for p in builders if any(p.parent.parent.glob("lib/*.jar")))]
    return Tools(
        tuple(folder / "bin" for folder in homes),
        _outside_system(*homes),
        {"JAVA_HOME": str(home)},
        (f"java {settings['version']}",),
    )


@functools.cache
def node_at(program: Path) -> Tools:
    said = _ask(program, "-p", "process.version + ' ' + process.execPath")
    version, _, real = said.rpartition("\n")[2].partition(" ")
    return joined([programs([Path(real)]), Tools(versions=(version,))]) if real else Tools()


@functools.cache
def installed(language: str) -> Tools:
    """The toolchain on PATH, or none. Each is asked where it lives, as PATH may hold a shim."""
    if language == "node":
        return node_at(Path("node"))
    return {"go": _go, "rust": _rust, "java": _java}[language]()


def package_settings(packages: Path) -> dict[str, str]:
    """Points Go, Cargo and Maven at an environment's own folder, for installers and tests alike."""
    return {
        "GOMODCACHE": str(packages / "go"),
        "GOFLAGS": "-modcacherw -buildvcs=false",
        "CARGO_HOME": str(packages / "cargo"),
        "CARGO_INCREMENTAL": "0",
        "CARGO_PROFILE_DEV_DEBUG": "0",  # a cell's files count toward its memory
        "MAVEN_OPTS": f"-Dmaven.repo.local={packages / 'maven'}",
    }
