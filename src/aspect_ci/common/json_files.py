"""Records as JSON files: a stored run, and what passes between its steps and jobs."""

import base64
import json
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from aspect_ci.common.store import write_atomically

R = TypeVar("R", bound=BaseModel)


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return base64.urlsafe_b64encode(value).decode()
    if isinstance(value, frozenset):
        return sorted(value)
    return value.isoformat() if isinstance(value, datetime) else str(value)


def save(path: Path, record: BaseModel, *, defaults: bool = False) -> None:
    """A file that other programs read should have the fields with `defaults` too."""
    # Pydantic's own JSON writer refuses the lone surrogates that undecodable file names leave.
    text = json.dumps(record.model_dump(exclude_defaults=not defaults), default=_plain)
    write_atomically(path, f"{text}\n".encode())


def load(path: Path, kind: type[R]) -> R:
    return kind.model_validate(json.loads(path.read_bytes()))
