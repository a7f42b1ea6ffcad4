"""A recipe, and the folder of a tree that it is read from."""

import configparser
import json
import posixpath
import re
import tomllib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from aspect_ci.common.errors import InputError
from aspect_ci.common.text import read_text
from aspect_ci.records.suite import Tree

PINS = "aspect-ci-pins.txt"
_INCLUDE = re.compile(r"^\s*(?:-[rc]|--requirement|--constraint)[ =]*(\S+)", re.MULTILINE)


@dataclass
class Recipe:
    commands: list[list[str]] = field(default_factory=list)
    pins: str = ""  # the text of PINS, which commands may name
    requires_python: str = ""
    inputs: list[object] = field(default_factory=list)  # whatever else decides the result
    needs: list[str] = field(default_factory=list)  # installed afterwards, if they are missing
    languages: list[str] = field(default_factory=list)  # whose toolchains the tests need
    month: str = ""  # such as 2026-03; where nothing locks dependencies, they are of that time
    fetch_only: bool = False  # it leaves nothing that depends on the repo's source


def dig(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key, {}) if isinstance(data, dict) else {}
    return data


class Folder:
    """Names are taken from `workdir`. A file that is not there reads as empty."""

    def __init__(self, repo: str, tree: Tree, workdir: str) -> None:
        self.repo, self.tree, self.workdir = repo, tree, workdir

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.workdir, name))

    def has(self, name: str) -> bool:
        file = (self.tree.path / self.path(name)).resolve()
        return file.is_relative_to(self.tree.path.resolve()) and file.is_file()

    def here_or_above(self, name: str) -> str | None:
        """A workspace keeps its lock file at its root."""
        depth = len(PurePosixPath(self.workdir).parts)
        return next(filter(self.has, ("../" * up + name for up in range(depth + 1))), None)

    def text(self, name: str) -> str:
        file = self.tree.path / self.path(name)
        return read_text(file) if self.has(name) else ""

    def _invalid(self, name: str, error: Exception) -> InputError:
        return InputError(f"{self.repo}: {self.path(name)} can't be read: {error}")

    def toml(self, name: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(name))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise self._invalid(name, error) from None

    def json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads(self.text(name) or "{}"))
        except (ValueError, TypeError, RecursionError) as error:
            raise self._invalid(name, error) from None

    def ini(self, name: str, section: str) -> dict[str, str]:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read_string(self.text(name))
        except configparser.Error as error:
            raise self._invalid(name, error) from None
        return dict(parser.items(section)) if parser.has_section(section) else {}

    @property
    def month(self) -> str:
        time = self.tree.committed
        return datetime.fromtimestamp(time, UTC).strftime("%Y-%m") if time else ""

    def blobs_named(self, pattern: str) -> dict[str, str]:
        """The files of the whole tree whose paths end in a match, with their content's ids."""
        named = re.compile(f"(^|/)({pattern})$")
        return {path: blob for path, blob in self.tree.blobs.items() if named.search(path)}

    @cached_property
    def pyproject(self) -> dict[str, Any]:
        return self.toml("pyproject.toml")

    def table(self, *keys: str) -> Any:
        return dig(self.pyproject, *keys)

    def with_includes(self, *names: str) -> dict[str, str]:
        """The text of these requirements files, and of all that they include."""
        found: dict[str, str] = {}
        pending = list(names)
        while pending:
            if (name := posixpath.normpath(pending.pop())) not in found:
                found[name] = text = self.text(name)
                beside = posixpath.dirname(name)
                pending += [posixpath.join(beside, other) for other in _INCLUDE.findall(text)]
        return found

    @cached_property
    def is_package(self) -> bool:
        """Whether the folder is to be installed, and not just run in place."""
        poetry = self.table("tool", "poetry")
        if poetry.get("package-mode") is False or self.table("tool", "uv", "package") is False:
            return False
        builds = "build-system" in self.pyproject
        in_src = (self.tree.path / self.path("src")).is_dir()
        return bool(
            self.has("setup.py")
            or (builds and "[metadata]" in self.text("setup.cfg"))
            or (("project" in self.pyproject or poetry) and (builds or in_src))
            or self.table("tool", "flit", "metadata")
        )
