"""Rewrites valid TypeScript that the grammar rejects, keeping every byte's position."""

import re

_EXPORT_TYPE = re.compile(rb"(?<=export )type(?= \*)")
_IMPORT = rb"""import\(["'][^"'\n]*["']\)"""
_IMPORT_TYPE = re.compile(rb"(?<=typeof )%s|%s(?=\.[A-Z])" % (_IMPORT, _IMPORT))
_VARIANCE = re.compile(rb"(?<=[<,\s])(in out|in|out)(?= [A-Z]\w*(,|>| extends | = ))")
_JSX_ATTRIBUTE = re.compile(rb'\w="[^"\n]*"')
_ENDS_A_TYPE = re.compile(rb"""([\w\])}'"]|[^=]>|^>)$""")


def repair(code: bytes) -> bytes:
    code = _EXPORT_TYPE.sub(b"    ", code)
    code = _IMPORT_TYPE.sub(lambda found: b"_" * len(found[0]), code)
    code = _VARIANCE.sub(lambda found: b" " * len(found[0]), code)
    code = _JSX_ATTRIBUTE.sub(lambda found: found[0].replace(b"&", b"_"), code)
    lines = code.split(b"\n")
    before = b""
    for index, line in enumerate(lines):
        text = line.strip()
        # Generic call signatures that only a line end separates.
        if text.startswith(b"<") and line[:1].isspace() and _ENDS_A_TYPE.search(before[-2:]):
            lines[index] = b";" + line[1:]
        if text and not text.startswith((b"//", b"/*", b"*")):
            before = text
    return b"\n".join(lines)
