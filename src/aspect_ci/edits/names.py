"""Recognises the ways that an answer names a file."""

import re
from collections.abc import Callable

from aspect_ci.edits.tree import MAX_PATH

Exists = Callable[[str], bool]

_DECLARED = re.compile(
    r"\s*(?:#|//|--|;|%|/\*|<!--|\{#|\.\.)\s*(?:file ?path|file ?name|file)\s*:(.+)", re.I
)
_COMMENT = re.compile(r"(?:#|//) ?(\S+)\s*")
_LEAD = re.compile(r"(?:#+ |[-*>] |\d+[.)] |step \d+[.:] |[*_]{2}(?=\d)|\s)*+", re.I)
_LABEL = re.compile(
    r"\**(?:(?:new |updated |modified )?file(?: ?(?:path|name))?(?: \d+)?|path"
    r"|create|update|edit|modify)\**(?::\**\s*|\s+(?=[`*]|\S+$))",
    re.I,
)
_TAG = re.compile(r"<(?:file|path)(?:>|\s+(?:path|name)=)\"?([^\"<>]+)\"?(?:>|</\w+>)")
_NOTE = re.compile(r" \([^()]*\)$| [-–—] .*")
_QUOTED = re.compile(r"`([^`]+)`|\*\*([^*`]+)\*\*|([\w./\\-]+)")
_TOKEN = re.compile(r"[\w./\\~@+$\[\]()-]+|[A-Za-z]:[\w./\\-]+")
_KNOWN = re.compile(
    r"Makefile|Dockerfile|Procfile|Gemfile|Justfile|LICENSE|CODEOWNERS|README|\.[a-z][\w.-]+"
    r"|.+\.(py[ix]?|[cm]?[jt]sx?|json|ya?ml|toml|ini|cfg|conf|md|mdx|rst|txt|html?|s?css|xml|sql"
    r"|sh|go|rs|rb|java|kt|cs|c|h|cc|cpp|hpp|php|swift|vue|svelte|csv|j2|jinja2?|pth|lock|proto"
    r"|diff|patch|in|env)"
)


def declared_path(line: str) -> str | None:
    """The path in a `# filepath: P` comment."""
    found = _DECLARED.fullmatch(line) if len(line) <= MAX_PATH else None
    if not found:
        return None
    name = re.sub(r"(\*/|-->|#\})$", "", found[1].strip()).strip()
    return _NOTE.sub("", name).strip("`\"' ") or None


def commented_path(line: str, exists: Exists) -> str | None:
    """The path in a comment that holds nothing else."""
    found = _COMMENT.fullmatch(line) if len(line) <= MAX_PATH else None
    return found[1] if found and is_path(found[1], exists) else None


def path_line(line: str, exists: Exists) -> str | None:
    """The path on a line that holds only that, however it is dressed."""
    if len(line) > MAX_PATH:
        return None
    if declared := declared_path(line):
        return declared
    text = line.strip()
    if tag := _TAG.fullmatch(text):
        return tag[1].strip()
    if lead := _LEAD.match(text):
        text = text[lead.end() :]
    if label := _LABEL.match(text):
        text = text[label.end() :]
    name = _NOTE.sub("", text.rstrip(":*")).strip("*`\"': ")
    return name if is_path(name, exists, quoted=f"`{name}`" in text) else None


def info_path(info: str, exists: Exists) -> str | None:
    """The path after a fence's backticks, as in `python:app.py` or `python title="app.py"`."""
    words = re.split(r"[\s:=\"']+", info[:MAX_PATH])
    return next((word for word in words if _KNOWN.fullmatch(word) and is_path(word, exists)), None)


def mentioned_paths(line: str, exists: Exists) -> list[str]:
    """Paths in a sentence. One that is neither marked nor real may be the tail of a longer one."""
    line = line[-MAX_PATH:]
    announces = re.search(r"\b(creat\w+|new)\b", line, re.I)
    paths = []
    for code, bold, bare in _QUOTED.findall(line):
        word = (code or bold or bare).rstrip(".:")
        if "." in word and is_path(word, exists) and (announces or not bare or exists(word)):
            paths.append(word)
    return list(dict.fromkeys(paths))


def is_path(name: str, exists: Exists, *, quoted: bool = False) -> bool:
    """A lone word is no path, so a fence's language never becomes a file."""
    slashed = name.replace("\\", "/")
    # With spaces it may be a sentence that ends in a path, or a command.
    spaced = " " in name and (quoted or "/" in slashed.partition(" ")[0])
    if _TOKEN.fullmatch(name.replace(" ", "") if spaced else name):
        if _KNOWN.fullmatch(slashed.rpartition("/")[2]):
            return True
        if "/" in slashed and not spaced and not slashed.endswith("/"):
            return True
    return bool(name) and exists(name)
