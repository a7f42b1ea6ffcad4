"""Writes a suite's files into the user's folder: all of them or none, and over nothing."""

import os
from collections.abc import Mapping
from pathlib import Path

from aspect_ci.authoring.importer.findings import some
from aspect_ci.common.errors import InputError
from aspect_ci.suite.project import CONFIG_NAMES
from aspect_ci.suite.yaml_file import find_entry


def _in_the_way(out: Path, name: str, data: bytes) -> bool:
    path = out / name
    if not path.resolve().is_relative_to(out):
        return True
    if os.path.lexists(path):
        return not path.is_file() or path.read_bytes() != data
    return any(os.path.lexists(folder) and not folder.is_dir() for folder in path.parents)


def write_new(out: Path, files: Mapping[str, bytes]) -> int:
    """Returns how many were written. A file that is already the same is left alone."""
    root = out.resolve()
    taken = [name for name, data in files.items() if _in_the_way(root, name, data)]
    if (config := find_entry(root, *CONFIG_NAMES)) and config.name not in files:
        taken.append(config.name)
    if taken:
        raise InputError(
            f"{out}: something else is in the place of {some(reversed(taken))}. Nothing was "
            "written. Give another folder with --out."
        )
    new = [name for name in files if not (root / name).exists()]
    for name in new:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        with (root / name).open("xb") as file:
            file.write(files[name])
    return len(new)
