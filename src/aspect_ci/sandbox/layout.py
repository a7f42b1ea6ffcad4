"""The parts of an environment on disk, and the record of what was installed there."""

import re
from dataclasses import dataclass
from pathlib import Path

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
    as_of: str  # the date that dependencies were resolved at, if any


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


@dataclass(frozen=True)
class Environment(Layout):
    installed: Installed
    tools: Tools
