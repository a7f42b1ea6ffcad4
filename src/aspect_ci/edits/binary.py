"""Applies the binary patches of `git diff --binary`."""

import base64
import zlib
from io import BytesIO

from aspect_ci.edits.kinds import MAX_FILE, BadEdit


def apply_binary(lines: list[str], before: bytes) -> bytes:
    try:
        kind, size = lines[0].split()
        packed = b"".join(base64.b85decode(line[1:]) for line in lines[1:])
        data = zlib.decompressobj().decompress(packed, MAX_FILE)
        if len(data) != int(size):
            raise ValueError
        return data if kind == "literal" else _apply_delta(BytesIO(data), before)
    except (ValueError, IndexError, zlib.error):
        raise BadEdit("its binary patch is damaged, too large or for another version.") from None


def _apply_delta(delta: BytesIO, before: bytes) -> bytes:
    source_size, size = _number(delta), _number(delta)
    result = bytearray()
    while (command := delta.read(1)) and len(result) <= MAX_FILE:
        if command[0] < 0x80:
            result += delta.read(command[0])
            continue
        fields = bytes(delta.read(1)[0] if command[0] >> bit & 1 else 0 for bit in range(7))
        start, length = int.from_bytes(fields[:4], "little"), int.from_bytes(fields[4:], "little")
        result += before[start : start + (length or 0x10000)]
    if (source_size, size) != (len(before), len(result)):
        raise ValueError
    return bytes(result)


def _number(delta: BytesIO) -> int:
    value = 0
    for shift in range(0, 64, 7):
        byte = delta.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value
