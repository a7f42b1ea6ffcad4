"""Messages between the coordinator and a worker: JSON, after eight bytes that give its length."""

from __future__ import annotations

import json
import os
import select
from typing import Any

HEADER = 8


def encode(message: object) -> bytes:
    body = json.dumps(message).encode()
    return len(body).to_bytes(HEADER, "big") + body


class Channel:
    """Takes over standard input and output, so that nothing a library prints can disturb it."""

    def __init__(self, handles: tuple[int, int] | None = None) -> None:
        self.handles = handles or (os.dup(0), os.dup(1))
        null = os.open(os.devnull, os.O_RDONLY)
        os.dup2(null, 0)
        os.dup2(2, 1)
        os.close(null)

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            piece = os.read(self.handles[0], size - len(data))
            if not piece:
                raise EOFError
            data += piece
        return bytes(data)

    def receive(self) -> Any:
        return json.loads(self._read(int.from_bytes(self._read(HEADER), "big")))

    def send(self, message: object) -> None:
        with open(self.handles[1], "wb", closefd=False) as out:
            out.write(encode(message))

    def abandoned(self) -> bool:
        """The coordinator says nothing while a job runs, so readable means closed."""
        return bool(select.select([self.handles[0]], [], [], 0)[0])

    def close(self) -> None:
        for handle in self.handles:
            os.close(handle)
