"""Goes between a file's bytes and its lines as a model sees them."""

import codecs
import re

from aspect_ci.common.align import changed_spans
from aspect_ci.edits.kinds import BadEdit

_WORD = re.compile(rb"[\w\x80-\xff]+")
_UNKNOWN = "\ufffd".encode()


def to_lines(content: bytes) -> list[str]:
    """Without BOM or line ends, and with U+FFFD for each byte that is not UTF-8."""
    if b"\0" in content:
        raise BadEdit("it is a binary or UTF-16 file.")
    lines = content.removeprefix(codecs.BOM_UTF8).splitlines()
    return [line.decode(errors="replace") for line in lines]


def to_bytes(lines: list[str], original: bytes) -> bytes:
    """Lines that were in `original` keep their bytes; the others follow its habits."""
    bom = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    raw = original.removeprefix(bom).splitlines(keepends=True)
    pairs = original.count(b"\r\n")
    counts = {b"\n": original.count(b"\n") - pairs, b"\r\n": pairs}
    counts[b"\r"] = original.count(b"\r") - pairs
    end = max(counts, key=counts.__getitem__)
    unended = bool(raw) and not raw[-1].endswith((b"\n", b"\r"))
    if unended:
        raw[-1] += end
    spellings = _spellings(original)
    written, at = [], 0
    for span in changed_spans(to_lines(original), lines):
        written += raw[at : span.old_start]
        written += [_encode(line, spellings) + end for line in lines[span.new_start : span.new_end]]
        at = span.old_end
    written += raw[at:]
    if unended and written:
        written[-1] = written[-1].rstrip(b"\r\n")
    return bom + b"".join(written)


def _spellings(original: bytes) -> dict[bytes, set[bytes]]:
    """The words with undecodable bytes, by how a model sees them."""
    found: dict[bytes, set[bytes]] = {}
    if original.decode(errors="replace").encode() != original:
        for word in _WORD.findall(original):
            if _UNKNOWN in (seen := word.decode(errors="replace").encode()):
                found.setdefault(seen, set()).add(word)
    return found


def _encode(line: str, spellings: dict[bytes, set[bytes]]) -> bytes:
    def spell(word: re.Match[bytes]) -> bytes:
        known = spellings.get(word[0], set()) if _UNKNOWN in word[0] else {word[0]}
        if len(known) != 1:
            raise BadEdit("a changed line has bytes that are not UTF-8, and they would be lost.")
        return next(iter(known))

    encoded = line.encode(errors="replace")
    return _WORD.sub(spell, encoded) if spellings else encoded
