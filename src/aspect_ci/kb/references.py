"""Finds the paths and symbols that a KB's text names, and looks for them in a source tree.

Nothing here parses code, so it is cheap to import and to run.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from aspect_ci.common.file_roles import is_prose
from aspect_ci.common.text import decode
from aspect_ci.kb import LARGEST_FILE, files

WORD = re.compile(r"[^\W\d][\w$]*")
_FENCE = re.compile(r"[\s>*-]*(```|~~~)[^`]*$")
_SPAN = re.compile(r"`+([^`]+)`+")
_URL = re.compile(r"\b[a-z]{2,10}://\S*")
_TOKEN = re.compile(r"[\w$./@~*<>{}-]+")
_BRACES = re.compile(r"([\w./-]*)\{([\w.,/-]+)\}([\w./-]*)")
_SYMBOL = re.compile(r"[^\W\d][\w$]*(\.[^\W\d][\w$]*)*")
_SEVERAL_WORDS = re.compile(r"[^\W_]_[^\W_]|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")
_FILE_NAME = re.compile(
    r".*\.(pyi?|[cm]?[jt]sx?|java|cs|go|rs|rb|sh|md[xc]?|rst|txt|json[c5]?|ya?ml|toml|ini|cfg"
    r"|lock|html|css|sql|j2|xml|proto)|\.[\w.-]+|(Make|Docker|[Jj]ust)file"
)


class Reference(NamedTuple):
    # A path as written, without a leading `./`; or a dotted name, without its arguments.
    name: str
    kind: Literal["path", "symbol"]
    line: int  # from 1


def references_in(text: str) -> list[Reference]:
    """What the text may name. That includes things outside the repo, such as `os.path`."""
    found: list[Reference] = []
    fence = ""
    for number, line in enumerate(text.split("\n"), 1):
        if (opening := _FENCE.match(line)) and fence in ("", opening[1]):
            fence = "" if fence else opening[1]
            continue
        # Even parts are prose or a code block's line, and odd parts are code spans.
        parts = [line] if fence else _SPAN.split(line)
        for index, part in enumerate(parts):
            found += _references(_URL.sub(" ", part), number, is_span=bool(index % 2))
    return list(dict.fromkeys(found))


def _references(text: str, line: int, *, is_span: bool) -> Iterator[Reference]:
    if is_span and " " in text and re.fullmatch(r"\w[\w-]*/[\w/ -]*\w\.\w+", text):
        yield Reference(text, "path", line)  # One path, with spaces.
        return
    if "{" in text and len(text) < 1000:
        text = _BRACES.sub(lambda m: " ".join(m[1] + part + m[3] for part in m[2].split(",")), text)
    for match in _TOKEN.finditer(text):
        token = match[0].rstrip(".").removeprefix("./")
        token = (token if is_span else token.strip("*<>")).removeprefix("@")
        if "/" in token or _FILE_NAME.fullmatch(token):
            if WORD.search(token) and not re.search(r"[$~*<>{}]", token):
                yield Reference(token, "path", line)
        elif _SYMBOL.fullmatch(token):
            # A plain word is a symbol only where it is a code span of its own, or is called.
            alone = is_span and text.lstrip("@").partition("(")[0] == token
            if alone or _SEVERAL_WORDS.search(token) or (is_span and "." in token):
                yield Reference(token, "symbol", line)


class PathIndex:
    """Finds files and folders by their last parts, as people write them."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = {place for path in paths for place in (path, *files.ancestors(path))} - {""}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self.paths):
            self._by_name[posixpath.basename(path)].append(path)

    def ending_in(self, written: str) -> list[str]:
        tail = re.sub(r"^(\.*/)+", "", written).rstrip("/")
        candidates = self._by_name.get(posixpath.basename(tail), [])
        return [path for path in candidates if f"/{path}".endswith(f"/{tail}")]

    def modules(self, dotted: str) -> list[str]:
        """The Python files and packages that a dotted name may mean."""
        stem = dotted.replace(".", "/")
        return self.ending_in(f"{stem}.py") + self.ending_in(f"{stem}/__init__.py")


def locate(root: Path, references: Iterable[Reference]) -> dict[str, list[str]]:
    """For each name, the files or folders under `root` that have it; none if the tree lacks it.

    A path is looked for at any depth. A symbol is in each file, other than prose, that has its last
    word, if the class that it is written with is in the tree too.
    """
    paths = files.walk(root)
    index = PathIndex(paths)
    found: dict[str, list[str]] = {}
    needs: dict[str, list[str]] = {}
    for name, kind, _ in references:
        if kind == "path":
            found[name] = index.ending_in(name)
        else:
            found[name] = index.modules(name) if "." in name else []
            *holders, last = name.split(".")
            needs[name] = [last, *(holder for holder in holders[-1:] if holder[0].isupper())]
    wanted = {word for words in needs.values() for word in words}
    holding: dict[str, list[str]] = defaultdict(list)
    for path in sorted(paths) if wanted else ():
        file = root / path
        if not is_prose(path) and file.is_file() and file.stat().st_size <= LARGEST_FILE:
            text = decode(file.read_bytes())
            if any(word in text for word in wanted) and "\0" not in text:
                for word in wanted.intersection(WORD.findall(text)):
                    holding[word].append(path)
    for name, words in needs.items():
        if not found[name] and all(word in holding for word in words):
            found[name] = holding[words[0]]
    return found
