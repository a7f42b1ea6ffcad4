"""The parts of an environment on disk, and the record of what was installed there."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from aspect_ci.records.base import Record
from aspect_ci.sandbox.build_inputs import BuildInputs
from aspect_ci.sandbox.toolchains import Tools


class Installed(Record):
    """Written last, so it also marks the environment as whole."""

    fingerprint: str  # of the versions that were installed
    python: str  # the interpreter that the virtual environment links to
    editable: bool
    editable_paths: tuple[str, ...]
    inputs: BuildInputs
    fetch_only: bool
    uses_node: bool
    as_of: str  # the date that dependencies were resolved at, if any


class LocalPackage(NamedTuple):
    """A Python package that is installed from a folder of the repo."""

    name: str
    folder: Path
    editable: bool


@dataclass(frozen=True)
class Layout:
    """Installers can write inside `venv`, `project` and `packages`, and nowhere else."""

    repo: str
    folder: Path

    @property
    def session(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", self.repo.lower()).strip("-")[:40] or "repo"

    @property
    def envdir(self) -> Path:
        return self.folder / "nox"

    @property
    def venv(self) -> Path:
        return self.folder / "venv"

    @property
    def python(self) -> Path:
        return self.venv / "bin" / "python"

    @property
    def project(self) -> Path:
        """Where the repo was installed, and so where each cell's copy is mounted."""
        return self.folder / "project"

    @property
    def built(self) -> Path:
        """What installing added to the tree, which each cell's copy gets too."""
        return self.folder / "built"

    @property
    def rewritten(self) -> Path:
        """Tracked files as the install rewrote them. They replace the tree's in each cell."""
        return self.folder / "rewritten"

    @property
    def modules(self) -> Path:
        """node_modules folders, which are too large to copy."""
        return self.folder / "modules"

    @property
    def packages(self) -> Path:
        """What Go, Cargo and Maven fetched and compiled."""
        return self.folder / "packages"

    @property
    def bytecode(self) -> Path:
        return self.folder / "bytecode"

    def distributions(self) -> list[Path]:
        """The metadata folder of each Python package."""
        return sorted(self.venv.glob("lib/*/site-packages/*-info"))

    def versions(self) -> dict[str, str]:
        """Of the Python packages, by name."""
        names = (folder.stem.partition("-") for folder in self.distributions())
        return {canonicalize_name(name): version for name, _, version in names if version}

    def lacking(self, requirements: Iterable[str]) -> list[str]:
        """Those that are not met already."""
        versions = self.versions()

        def is_met(wanted: Requirement) -> bool:
            version = versions.get(canonicalize_name(wanted.name))
            fits = version is not None and wanted.specifier.contains(version, prereleases=True)
            return fits and not wanted.extras

        return [line for line in requirements if not is_met(Requirement(line))]

    def installed_from_tree(self) -> list[LocalPackage]:
        found = []
        for file in self.venv.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
            origin = json.loads(file.read_bytes())
            folder = Path(unquote(urlsplit(origin["url"]).path))
            if "dir_info" in origin and folder.is_relative_to(self.project):
                name = canonicalize_name(file.parent.name.partition("-")[0])
                found.append(LocalPackage(name, folder, bool(origin["dir_info"].get("editable"))))
        return found

    def own_packages(self) -> list[str]:
        return [package.name for package in self.installed_from_tree()]

    def workspaces(self) -> list[Path]:
        """The repo's folders that npm packages link to, as an editable install does."""
        links = (
            link.readlink()
            for pattern in ("node_modules/*", "node_modules/@*/*")
            for folder in ("", "*/", "*/*/")
            for link in self.modules.glob(folder + pattern)
            if link.is_symlink()
        )
        return [target for target in links if target.is_relative_to(self.project)]

    def project_folders(self) -> set[str]:
        """The repo's folders that are installed, or have packages installed for them."""
        folders = [*(package.folder for package in self.installed_from_tree()), *self.workspaces()]
        found = {folder.relative_to(self.project) for folder in folders}
        for pattern in ("*/node_modules", "*/*/node_modules"):
            found |= {path.parent.relative_to(self.modules) for path in self.modules.glob(pattern)}
        return set(map(str, found))

    def pins(self, but_for: Iterable[str] = ()) -> str:
        """Constraints that keep packages at these versions, but for some requirements'."""
        free = {*self.own_packages(), *(canonicalize_name(Requirement(r).name) for r in but_for)}
        direct = self.venv.glob("lib/*/site-packages/*.dist-info/direct_url.json")
        free |= {canonicalize_name(file.parent.name.partition("-")[0]) for file in direct}
        return "".join(
            f"{n}=={version}\n" for n, version in self.versions().items() if n not in free
        )


@dataclass(frozen=True)
class Environment(Layout):
    installed: Installed
    tools: Tools
