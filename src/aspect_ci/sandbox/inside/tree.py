"""Builds a cell's private copy of the repo, with bytecode that trusted runs compiled."""

from __future__ import annotations

import base64
import hashlib
import os
import shutil
import zlib
from contextlib import suppress

_EARLIEST = 1_000_000_000


def _place(target: str, data: bytes, mode: int) -> None:
    with open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb", 0) as file:
        file.write(data)


def _copy_file(source: str, target: str) -> None:
    reader = os.open(source, os.O_RDONLY)
    status = os.fstat(reader)
    writer = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, status.st_mode & 0o777)
    while os.sendfile(writer, reader, None, 1 << 30):
        pass
    os.close(reader)
    os.close(writer)


def _copy(source: str, target: str, sources: list[str]) -> None:
    """Copies what `target` lacks, and adds the Python files to `sources`."""
    for entry in os.scandir(source):
        path = f"{target}/{entry.name}"
        with suppress(FileExistsError):
            if entry.is_symlink():
                os.symlink(os.readlink(entry.path), path)
            elif entry.is_dir():
                if os.path.islink(path):
                    continue
                os.makedirs(path, exist_ok=True)
                _copy(entry.path, path, sources)
            else:
                _copy_file(entry.path, path)
                if path.endswith(".py"):
                    sources.append(path)


def _clear(path: str, root: str) -> None:
    """Makes room for a file, so that a link or a file that an answer put in the way never wins."""
    folder = os.path.dirname(path)
    while len(folder) > len(root):
        if os.path.islink(folder) or os.path.isfile(folder):
            os.unlink(folder)
        folder = os.path.dirname(folder)
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def files_in(folder: str, inside: str = "") -> list[str]:
    """Files and links, by their paths from the folder."""
    found = []
    for entry in os.scandir(f"{folder}/{inside}"):
        path = inside + entry.name
        found += files_in(folder, f"{path}/") if entry.is_dir(follow_symlinks=False) else [path]
    return found


def lay(root: str, layers: list[str], files: list[tuple[str, str | None]]) -> list[str]:
    """Fills `root` from `layers` (the first wins), then `files`. Returns its Python files."""
    sources: list[str] = []
    for layer in layers:
        _copy(layer, root, sources)
    for name, encoded in files:
        path = f"{root}/{name}"
        executable = os.path.isfile(path) and os.access(path, os.X_OK)
        _clear(path, root)
        if encoded is not None:
            data = base64.b64decode(encoded)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            _place(path, data, 0o755 if executable or data.startswith(b"#!") else 0o644)
            if path.endswith(".py"):
                sources.append(path)
        else:
            # An emptied folder would still be importable, as a namespace package.
            folder = os.path.dirname(path)
            while folder != root and os.path.isdir(folder) and not os.listdir(folder):
                os.rmdir(folder)
                folder = os.path.dirname(folder)
    return sources


def restore_bytecode(sources: list[str], store: str) -> dict[str, str]:
    """Gives each source its stored bytecode. Returns each source's key in the store.

    Python and pytest trust bytecode by its source's size and time, so each source gets a time
    that follows from its content.
    """
    stored = set(os.listdir(store))
    keys = {}
    for path in dict.fromkeys(sources):
        try:
            with open(path, "rb", 0) as file:
                data = file.read()
        except OSError:  # deleted by the answer
            continue
        moment = _EARLIEST + zlib.crc32(data) % (1 << 29)
        os.utime(path, (moment, moment))
        key = hashlib.sha1(os.fsencode(path) + b"\0" + data).hexdigest()
        if key in stored:
            folder = os.path.dirname(path) + "/__pycache__"
            os.makedirs(folder, exist_ok=True)
            _copy(f"{store}/{key}", folder, [])
        keys[path] = key
    return keys


def save_bytecode(keys: dict[str, str], store: str) -> None:
    """Adds what the store lacks. A source may have several kinds: plain, pytest's and probed."""
    for folder in {os.path.dirname(path) for path in keys}:
        with suppress(OSError):  # nothing was compiled there, or the disk is full
            for entry in os.scandir(f"{folder}/__pycache__"):
                key = keys.get(f"{folder}/{entry.name.partition('.')[0]}.py")
                if key and not os.path.exists(f"{store}/{key}/{entry.name}"):
                    os.makedirs(f"{store}/{key}", exist_ok=True)
                    partial = shutil.copy(entry.path, f"{store}/partial-{os.urandom(8).hex()}")
                    os.rename(partial, f"{store}/{key}/{entry.name}")
