"""Reads the untouched tree, through paths that can't leave it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from aspect_ci.edits.kinds import MAX_FILE, BadEdit

MAX_PATH = 1024
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Scope:
    """What an answer may edit. All paths are POSIX paths from `root`, the untouched tree."""

    root: Path
    tests: tuple[str, ...] = ()  # the repo's own suite; a folder may hold source too
    hidden: frozenset[str] = frozenset()
    shown: tuple[str, ...] = ()  # the files that the model saw
    workdir: str = "."


def safe_path(root: Path, name: str) -> str:
    """`name` as a plain POSIX path inside `root`."""
    if _UNPRINTABLE.search(name):
        raise BadEdit(f"{name[:80]!a}: the path has a character that is not text.")
    slashed = name.replace("\\", "/")
    parts = [part for part in slashed.split("/") if part not in ("", ".")]
    if len(name.encode()) > MAX_PATH or any(len(part.encode()) > 255 for part in parts):
        raise BadEdit(f"{name[:80]}...: the path is too long.")
    if re.match(r"/|~/|[A-Za-z]:/", slashed) or ".." in parts:
        raise BadEdit(f"{name}: the path must start at the repo's root and stay inside it.")
    if any(part.lower() == ".git" for part in parts):
        raise BadEdit(f"{name}: the path is inside .git.")
    if not parts or slashed.endswith("/"):
        raise BadEdit(f"{name!r} is not the path of a file.")
    reached = str(root)
    for part in parts:
        reached = os.path.join(reached, part)
        if not os.path.lexists(reached):
            break
        if os.path.islink(reached):
            raise BadEdit(f"{name}: the path goes through a symlink.")
    return "/".join(parts)


def is_file(root: Path, name: str) -> bool:
    try:
        return os.path.isfile(root / safe_path(root, name))
    except BadEdit:
        return False


def read(root: Path, path: str) -> bytes | None:
    """The file at a safe path, or None if there is none."""
    file = root / path
    if not os.path.isfile(file):
        return None
    try:
        check_size(path, file.stat().st_size)
        return file.read_bytes()
    except OSError as error:
        raise BadEdit(f"{path}: {error.strerror}.") from None


def check_size(path: str, size: int) -> None:
    if size > MAX_FILE:
        raise BadEdit(f"{path}: larger than the limit of {MAX_FILE:,} bytes for an edited file.")
