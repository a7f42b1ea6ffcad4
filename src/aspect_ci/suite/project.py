"""Finds and reads a suite's config, and the `.env` that goes with it."""

import io
import os
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dotenv import dotenv_values

from aspect_ci.common.errors import InputError
from aspect_ci.common.git import top_level
from aspect_ci.common.store import cache_dir
from aspect_ci.common.text import decode_strictly
from aspect_ci.suite.schema import Config
from aspect_ci.suite.source import Source
from aspect_ci.suite.yaml_file import find_entry, parse_model, read_limited

CONFIG_NAMES = ("aspect-ci.yaml", "aspect-ci.yml")


@dataclass(frozen=True)
class Project:
    """A config, and where it lies."""

    file: Path
    config: Config
    top: Path  # the root of its git repository, or else its own folder
    in_git: bool
    cache: Path
    env: Mapping[str, str] = field(repr=False)

    @property
    def root(self) -> Path:
        return self.file.parent

    @property
    def name(self) -> str:
        return self.file.relative_to(self.top).as_posix()

    @property
    def folder(self) -> str:
        """The config's folder, from `top`."""
        return posixpath.dirname(self.name) or "."

    def tasks_of(self, repo: str) -> Path:
        folder = self.root / self.config.tasks.replace("\\", "/")
        if not folder.exists():
            folder = find_entry(folder.parent, folder.name.lower()) or folder
        exact = folder / repo
        return exact if exact.exists() else find_entry(folder, repo.lower()) or exact

    def source_of(self, repo: str) -> Source:
        text = self.config.repos[repo].source
        return Source.open(f"{self.name}: repos.{repo}", text, self.root, self.cache, self.env)


def read_env(*folders: Path) -> dict[str, str]:
    """This process's variables, over those of each folder's `.env`. None is exported."""
    found: dict[str, str] = {}
    for file in (folder / ".env" for folder in reversed(folders)):
        if file.is_file():
            text = decode_strictly(file.read_bytes(), file)
            values = dotenv_values(stream=io.StringIO(text))
            found |= {name: value for name, value in values.items() if value}
    return found | {name: value for name, value in os.environ.items() if value}


def open_project(path: Path | None = None) -> Project:
    """`path` is a config or its folder. By default it is looked for from here upwards."""
    if path is None or path.is_dir():
        folders = [path] if path else [Path.cwd(), *Path.cwd().parents]
        for folder in folders:
            if (found := find_entry(folder, *CONFIG_NAMES)) or (folder / ".git").exists():
                break
        if not found:
            raise InputError(
                f"{folders[0]} has no aspect-ci.yaml. Write one with `aspect-ci init`, or name "
                "one with --config."
            )
        path = found
    try:
        data = read_limited(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check --config.") from None
    file = path.parent.resolve() / path.name
    top = top_level(file.parent)
    name = file.relative_to(top or file.parent).as_posix()
    config = parse_model(data, name, Config)
    env = read_env(file.parent, Path.cwd())
    return Project(file, config, top or file.parent, top is not None, cache_dir(), env)
