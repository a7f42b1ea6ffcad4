"""Reads a repo's TOML, JSON, YAML and INI files, which may hold anything."""

import configparser
import json
import posixpath
import tomllib
from collections.abc import Iterator
from typing import Any

import yaml

from aspect_ci.common.file_roles import is_test_file
from aspect_ci.kb import files
from aspect_ci.kb.codebase import Codebase
from aspect_ci.kb.languages.script_values import settings

LARGEST_CONFIG = 200_000
DEEPEST_CONFIG = 2  # in folders
_UNREADABLE = (ValueError, RecursionError, yaml.YAMLError, configparser.Error)


class ConfigFiles:
    """Those of the root and of the packages near it."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._loaded: dict[str, object] = {}
        self._paths = sorted(
            (path.count("/"), path)
            for path in codebase.files
            if path.count("/") <= DEEPEST_CONFIG
            and not is_test_file(path)
            and files.example_folder(path) in ("", ".github/")
        )

    def named(self, *names: str) -> Iterator[str]:
        """The files with one of these lower-case names, the root's first."""
        return (path for _, path in self._paths if posixpath.basename(path).lower() in names)

    def under(self, folder: str) -> Iterator[str]:
        return (path for _, path in self._paths if path.startswith(folder))

    def text(self, path: str) -> str:
        small = (self._codebase.root / path).stat().st_size <= LARGEST_CONFIG
        return files.read_text(self._codebase.root, path) if small else ""

    def get(self, path: str, *keys: str) -> object:
        """The value under these keys, or None."""
        if path not in self._loaded:
            try:
                self._loaded[path] = _parse(path, self.text(path))
            except _UNREADABLE:
                self._loaded[path] = None
                self._codebase.skipped[path] = "does not parse"
        value = self._loaded[path]
        for key in keys:
            value = table(value).get(key)
        return value


def _parse(path: str, text: str) -> object:
    if path.endswith(".toml"):
        return tomllib.loads(text)
    if path.endswith((".yml", ".yaml")):
        # Every value stays a string, so that `3.10` and `on` are read as written.
        return yaml.load(text, yaml.BaseLoader)
    if path.endswith((".ini", ".cfg", ".flake8")):
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        return {name: dict(parser[name]) for name in parser.sections()}
    try:
        return json.loads(text)
    except ValueError:
        return settings(text)  # JSON with comments


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def rows(value: object) -> list[dict[str, Any]]:
    return [table(row) for row in value] if isinstance(value, list) else []


def strings(value: object) -> list[str]:
    """A string, number or truth value, or a flat list of them, as text."""
    found = value if isinstance(value, list) else [value]
    plain = (item for item in found if isinstance(item, str | int | float))
    return [str(item).lower() if isinstance(item, bool) else str(item) for item in plain]
