"""Between bytes and text. Text is UTF-8, and a BOM is not part of it."""

import re
from pathlib import Path

from aspect_ci.common.errors import InputError


def decode(data: bytes) -> str:
    """For source files and programs' output. A byte that is not UTF-8 becomes U+FFFD."""
    return data.decode("utf-8-sig", "replace")


def read_text(file: Path) -> str:
    """The same for a file, with Unix line ends."""
    return file.read_text("utf-8-sig", "replace")


def decode_strictly(data: bytes, name: object) -> str:
    """For what users write for aspect-ci, where a lost character would change the meaning."""
    try:
        if b"\0" not in data:
            return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        pass
    raise InputError(f"{name}: is not UTF-8 text. Save it as UTF-8.")


def encode(text: str) -> bytes:
    """A lone surrogate, as an undecodable file name leaves, becomes a question mark."""
    return text.encode(errors="replace")


def without_surrogates(text: str) -> str:
    return encode(text).decode()


def fence_for(text: str, shortest: int = 3) -> str:
    """Backticks that nothing in the text can close, for a code block or a code span."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def code_block(text: str, language: str = "") -> str:
    fence, body = fence_for(text), text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"
