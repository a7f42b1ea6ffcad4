"""The cache: records kept by the hash of what produced them, and written whole or not at all."""

import hashlib
import json
import os
import secrets
from pathlib import Path
from typing import Generic, TypeVar

import platformdirs
from pydantic import BaseModel, ValidationError

from aspect_ci.common.text import decode

R = TypeVar("R", bound=BaseModel)


def cache_dir() -> Path:
    chosen = os.environ.get("ASPECT_CI_CACHE")
    return (
        Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("aspect-ci")
    ).resolve()


def digest(*parts: object) -> str:
    """A stable name for JSON values. Bytes count by their hash."""
    text = json.dumps(parts, sort_keys=True, default=lambda data: hashlib.sha256(data).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def write_atomically(path: Path, data: bytes) -> None:
    """A reader finds the old content or the new, also after a kill or on a full disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def make_output_folder(folder: Path) -> bool:
    """Has git ignore the folder, unless it already holds other files. True if git ignores it."""
    marker, text = folder / ".gitignore", b"# Written by aspect-ci.\n*\n"
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        write_atomically(marker, text)
    return marker.is_file() and marker.read_bytes() == text


class Store(Generic[R]):
    """One kind of record in a folder. A damaged entry reads as absent."""

    def __init__(self, folder: Path, kind: type[R]) -> None:
        self._folder = folder
        self._kind = kind

    def path(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key}.json"

    def get(self, key: str) -> R | None:
        try:
            checksum, _, body = self.path(key).read_bytes().partition(b"\n")
            if decode(checksum) != digest(key, body):
                return None
            return self._kind.model_validate_json(body)
        except (FileNotFoundError, ValidationError):
            return None

    def put(self, key: str, record: R) -> None:
        body = record.model_dump_json().encode()
        write_atomically(self.path(key), digest(key, body).encode() + b"\n" + body)
