"""What a commit's tests rely on that nobody could guess: new names, strings and errors."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from aspect_ci.authoring.mine.outline import WORD, Definition, Outline, outline
from aspect_ci.common.file_roles import is_code
from aspect_ci.common.text import decode, read_text
from aspect_ci.records.suite import Files, Tree

_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[sdrvqw]")
_WILDCARD = re.compile(r"\.[*+]\??|^\^|\$$")
_ERROR = re.compile(r"[A-Z]\w*(Error|Exception|Warning)")
_CONSTRUCTORS = ("__init__", "constructor")
_SHORTEST_PHRASE = 8
_LONGEST_STRING = 200
_LONGEST_DOC = 700
_MOST = 12


@dataclass(frozen=True)
class Interface:
    expectations: tuple[str, ...]
    docs: tuple[str, ...]  # what the commit adds to the docstrings of what its tests use
    new_names: frozenset[str]  # all that the commit defines, which a KB should not know


class _Tests:
    """`added` holds the lines that the commit adds to them."""

    def __init__(self, files: Files, added: str) -> None:
        code = {path: data for path, data in files.items() if data and is_code(path)}
        self._texts = {path: decode(data) for path, data in code.items()}
        outlines = [outline(path, data) for path, data in code.items()]
        self.added = added
        self.strings = list({s: None for one in outlines for s in one.strings if s in added})
        self.all_words = {word for one in outlines for word in one.words}
        self.words = self.all_words.intersection(WORD.findall(added))
        self.words |= {text.rpartition(".")[2] for text in self.strings}  # as in `patch("a.b")`

    def use_member(self, member: str) -> bool:
        """An argument with a member's name, as in `format(compact=True)`, is no use of it."""
        word = re.escape(member)
        return bool(re.search(rf"\.{word}\b|\b{word}:", self.added))

    def reach(self, name: str) -> str | None:
        """How they get at a top-level name, if they do."""
        word = re.escape(name)
        for path, text in self._texts.items():
            if found := re.search(rf"from (\S+) import (\([^)]*|.*)\b{word}\b", text):
                return f"importable from `{found[1]}`"
            pattern = rf"(?:import|const|let|var)\s[^;'\"=]*\b{word}\b[^;'\"=]*"
            if found := re.search(pattern + r"""(?:from|= require\()\s*['"]([^'"]+)""", text):
                module = found[1]
                if module.startswith("."):
                    module = posixpath.normpath(posixpath.join(posixpath.dirname(path), module))
                return f"importable from `{re.sub(r'[.][cm]?[jt]sx?$', '', module)}`"
        for text in self._texts.values():
            for owner in re.findall(rf"([\w$.]+)\.{word}\b", text):
                top = re.escape(owner.partition(".")[0])
                if re.search(rf"import\b.*\b{top}\b|\b{top} = require|['\"]{top}\.", text):
                    return f"reachable as `{owner}.{name}`"
        return None


def _needed(place: tuple[str, ...], old: Outline, new: Outline, tests: _Tests) -> str | None:
    """The expectation for a definition, if the tests need it and it is new or takes new things."""
    now, before = new.definitions[place], old.definitions.get(place)
    name = place[-2] if place[1:] and place[-1] in _CONSTRUCTORS else place[-1]
    written = ".".join([*place[:-1], now.signature])
    reach = tests.reach(name) if new.imports_names and len(place) == 1 else ""
    if reach is None:
        return None
    if before is None:
        # Tests that never name a class come by it through others, so a new one may have any name.
        is_unnamed = place[1:] and place[-2] not in tests.all_words
        if is_unnamed and not (place[:-1] in old.definitions and tests.use_member(name)):
            return None
        return f"Provide `{written}`{reach and ', '}{reach}." if name in tests.words else None
    if (_parameters(now) - _parameters(before) & tests.words and name in tests.all_words) or (
        _parameters(now) != _parameters(before) and name in tests.words
    ):
        return f"The new signature is `{written}`."
    return None


def _parameters(definition: Definition) -> set[str]:
    return set(re.findall(r"[(,{]\s*[*.]*([^\W\d][\w$]*)", definition.signature))


def _new_doc(now: Definition, before: Definition | None) -> str:
    known = " ".join(before.doc.split()) if before else ""
    new = [part for part in now.doc.split("\n\n") if " ".join(part.split()) not in known]
    doc = "\n\n".join(new).strip()
    return doc if len(doc) <= _LONGEST_DOC else doc[:_LONGEST_DOC].rpartition("\n")[0]


def _shared_strings(written: list[str], wanted: list[str], earlier: str) -> Iterator[str]:
    """`written` are the source's new strings, and `wanted` those of the tests."""
    pieces = [piece.strip() for whole in written for piece in _PLACEHOLDER.split(whole)]

    def is_phrase(text: str) -> bool:
        return len(text) >= _SHORTEST_PHRASE and " " in text and text not in earlier

    for text in wanted:
        inside = [piece for piece in pieces if is_phrase(piece) and piece in text]
        if inside:  # a message is given whole, but not a long input that has a phrase in it
            is_message = len(inside) > 1 or len(text) <= 3 * len(inside[0])
            yield text if is_message else inside[0]
        elif text in written and re.search(r"\w\w", text) and f'"{text}"' not in earlier:
            yield from () if f"'{text}'" in earlier else (text,)
        else:  # it may be a regular expression
            parts = (re.sub(r"\\(\W)", r"\1", part).strip() for part in _WILDCARD.split(text))
            yield from (p for p in parts if is_phrase(p) and any(p in piece for piece in pieces))


def absent_from(tree: Tree, names: Iterable[str]) -> list[str]:
    """Those of the names that no code in the tree has."""
    left = sorted(names)
    for path in filter(is_code, tree.blobs):
        if left and not (file := tree.path / path).is_symlink():
            text = read_text(file)
            left = [n for n in left if n not in text or not re.search(rf"\b{re.escape(n)}\b", text)]
    return left


def _listed(sentence: str, items: Iterable[str]) -> list[str]:
    shown = [f"`{item}`" for item in dict.fromkeys(items) if len(item) <= _LONGEST_STRING]
    return [f"{sentence} {', '.join(shown[:_MOST])}."] if shown else []


def interface_of(tree: Tree, source: Files, test_files: Files, new_tests: str) -> Interface:
    """`new_tests` holds the lines that the commit adds to its tests."""
    tests = _Tests(test_files, new_tests)
    versions = []
    for path, after in source.items():
        file = tree.path / path
        before = file.read_bytes() if file.is_file() and not file.is_symlink() else b""
        versions.append((decode(before), outline(path, before), outline(path, after or b"")))
    earlier = "\n".join(text for text, _, _ in versions)
    needed: dict[tuple[str, ...], str] = {}
    docs, strings, errors, words, defined = [], list[str](), set(), set(), set()
    for _, old, new in versions:
        for place, now in new.definitions.items():
            line = _needed(place, old, new, tests)
            if line and len(line) > len(needed.get(place, "")):  # not the same name re-exported
                needed[place] = line
            is_used = line or (place[-1] in tests.words and place in old.definitions)
            if is_used and (doc := _new_doc(now, old.definitions.get(place))):
                docs.append(f"From the documentation of `{'.'.join(place)}`:\n{doc}")
        defined |= {place[-1] for place in new.definitions}
        written = [text for text in new.strings if text not in old.strings]
        strings += _shared_strings(written, tests.strings, earlier)
        shared = tests.words.intersection(new.words)
        words |= shared
        errors |= {
            w for w in shared if _ERROR.fullmatch(w) and new.words.count(w) > old.words.count(w)
        }
    stated = set(WORD.findall(" ".join([*needed.values(), *strings])))
    members = re.findall(r"\.([\w$]+)|([\w$]+)(?::|=(?!=))|\b([A-Z]\w+)", tests.added)
    options = absent_from(tree, words.intersection(map("".join, members)) - stated - errors)
    expectations = [
        *list(needed.values())[:_MOST],
        *_listed("The tests use these new names:", options),
        *_listed("The tests rely on these exact strings:", strings),
        *_listed("The tests expect these errors or warnings:", sorted(errors - stated)),
    ]
    new_names = defined.difference(WORD.findall(earlier))
    return Interface(tuple(expectations), tuple(docs), frozenset(new_names))
