"""Finds the paths and symbols that a KB names and that a change removes or renames.

A false finding costs more than a missed one, so a name that may still mean something is left alone.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from aspect_ci.common.file_roles import is_test_file, is_test_module
from aspect_ci.common.text import decode
from aspect_ci.kb.change import Change, ChangedFile
from aspect_ci.kb.facts import SourceFile, Symbol, dotted
from aspect_ci.kb.files import ancestors, example_folder
from aspect_ci.kb.references import WORD, PathIndex, Reference, references_in

# Those of the generator's languages, known here without loading their grammars.
CODE_SUFFIXES = (
    *(".py", ".java", ".cs", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx"),
)
# A comment line, or a name that a docstring quotes.
_COMMENT = re.compile(r"^[ \t]*(#|//|/?\* |/\*\*).*|`[\w.]+(\(\))?`", re.MULTILINE)
_PLAIN_BASES = {"object", "ABC", "Generic", "Protocol", "Enum", "TypedDict", "NamedTuple"}


class StaleReference(NamedTuple):
    file: str  # of the KB
    line: int
    name: str
    # Completes "This change …": "removes it", "removes it from `x`" or "renames it to `x`".
    fate: str


def stale_references(
    kb: Mapping[str, str], repository: Path, base: str, head: str | None = None
) -> list[StaleReference]:
    """`kb` is the KB after the change, by paths relative to `repository`.

    `base` is the commit that the change starts from. With no `head`, it ends at the working tree.
    """
    change = Change(repository, base, head)
    if not any(file.old for file in change.files):
        return []
    named = {path: references_in(text) for path, text in kb.items()}
    symbols = {ref.name for refs in named.values() for ref in refs if ref.kind == "symbol"}
    paths = _RemovedPaths(change)
    fates = _RemovedSymbols(change, symbols).fates()
    found = []
    for file, references in named.items():
        for ref in references:
            if fate := paths.fate(file, ref) or (ref.kind == "symbol" and fates.get(ref.name)):
                found.append(StaleReference(file, ref.line, ref.name, fate))
    # `cart.total` and `total` on one line are one finding.
    short = {s._replace(name=s.name.rpartition(".")[2]) for s in found if "." in s.name}
    return _on_old_lines([stale for stale in found if stale not in short], kb, change)


def _on_old_lines(
    found: list[StaleReference], kb: Mapping[str, str], change: Change
) -> list[StaleReference]:
    """A line that the change itself writes names the old thing on purpose: "`a` is now `b`"."""
    files = sorted({stale.file for stale in found})
    origins = {file.new: file.old for file in change.files if file.new}
    earlier = change.before([origins.get(file, file) for file in files])
    written = {}
    for file, old in zip(files, earlier, strict=True):
        known = {line.strip() for line in decode(old).split("\n")}
        # A file that git doesn't track was not written by this change.
        written[file] = [file in origins and n.strip() not in known for n in kb[file].split("\n")]
    return sorted(stale for stale in found if not written[stale.file][stale.line - 1])


class _RemovedPaths:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._moved = {
            file.old: file.new for file in change.files if file.old not in ("", file.new)
        }
        self._before = PathIndex(self._moved)
        self._used: dict[str, bool] = {}

    def fate(self, kb_file: str, ref: Reference) -> str:
        if ref.kind == "symbol":
            old = self._before.modules(ref.name) if "." in ref.name else []
            gone = old and not self._change.paths_after.modules(ref.name)
            gone = gone and not self._change.paths_after.ending_in(ref.name.replace(".", "/"))
            return self._fate(old[0]) if gone else ""
        if not (old := self._before.ending_in(ref.name)):
            return ""
        after = self._change.paths_after
        exact = [
            posixpath.normpath(posixpath.join(folder, ref.name.lstrip("/")))
            for folder in ancestors(kb_file)
        ]
        if any(path in after.paths for path in exact):
            return ""
        anchored = next((path for path in exact if path in old), None)
        has_folder = "/" in ref.name.strip("/")
        if not (anchored and has_folder) and after.ending_in(ref.name):
            return ""
        # `setup.py` or `utils/` need not mean the one in some example.
        if not anchored and not has_folder and any(map(_is_sample, old)):
            return ""
        path = anchored or old[0]
        if self._change.is_ignored(path if path in self._moved else path + "/"):
            return ""
        return "" if self._is_still_used(ref.name) else self._fate(path)

    def _is_still_used(self, name: str) -> bool:
        """Whether code or configuration names it, as it does a folder for temporary files."""
        if name not in self._used:
            whole = re.compile(rf"(?<![\w/.-])(\./)?{re.escape(name)}(?![\w-])")
            self._used[name] = any(map(whole.search, self._change.code_with({name.rstrip("/")})))
        return self._used[name]

    def _fate(self, path: str) -> str:
        if path in self._moved:
            new = self._moved[path]
        else:
            inside = {o[len(path) :]: n for o, n in self._moved.items() if o.startswith(path + "/")}
            places = [new.removesuffix(rest) for rest, new in inside.items() if new.endswith(rest)]
            new = max(places, key=places.count, default="")
            new = new + "/" if 2 * places.count(new) > len(inside) else ""
        return f"renames it to `{new}`" if new else "removes it"


def _is_sample(path: str) -> bool:
    return bool(example_folder(path)) or (is_test_file(path) and not path.endswith(CODE_SUFFIXES))


def _code_words(code: str) -> set[str]:
    return set(WORD.findall(_COMMENT.sub("", code)))


class _Definition(NamedTuple):
    """One that a file had, and whose name that file no longer has at all."""

    name: str  # dotted, within the file
    file: ChangedFile
    before: SourceFile
    after: SourceFile | None


class _RemovedSymbols:
    def __init__(self, change: Change, names: set[str]) -> None:
        self._change = change
        self._names = names
        self._lost: dict[str, list[_Definition]] = {}
        self._kept: set[str] = set()  # words that a changed file still has
        words = {word for name in names for word in name.split(".")}
        files = [file for file in change.files if words and file.old.endswith(CODE_SUFFIXES)]
        before = change.before([file.old for file in files])
        after = change.after([file.new for file in files])
        for file, old, new in zip(files, before, after, strict=True):
            kept = words & _code_words(decode(new))
            self._kept |= kept
            lost = (words & _code_words(decode(old))) - kept
            if lost and (source := _parsed(file.old, old)):
                now = _parsed(file.new, new) if file.new else None
                for name in _defined(source):
                    if (word := name.rpartition(".")[2]) in lost:
                        self._lost.setdefault(word, []).append(_Definition(name, file, source, now))

    def fates(self) -> dict[str, str]:
        if not self._lost:
            return {}
        # Searching a whole repo for a common word is slow, and a changed file usually has it.
        sought = self._lost.keys() - self._kept
        lines = self._change.code_with(sought) if sought else []
        remaining = self._kept | _code_words("\n".join(lines))
        fates = {name: next(self._fates(name, remaining), "") for name in self._names}
        return {name: fate for name, fate in fates.items() if fate}

    def _fates(self, name: str, remaining: set[str]) -> Iterator[str]:
        parts = name.split(".")
        for index, word in enumerate(parts):
            qualifier = ".".join(parts[:index])
            of_a_class = index > 0 and parts[index - 1][0].isupper()
            for lost in self._lost.get(word, ()):
                holder = lost.name.rpartition(".")[0]
                if holder:
                    certain = f".{qualifier}".endswith(f".{holder}")
                else:
                    # A lone `server` is likelier to be a variable than `server.py`.
                    certain = index > 1 and bool(PathIndex([lost.file.old]).modules(qualifier))
                if certain and (word not in remaining or _cannot_get_it_elsewhere(lost)):
                    yield _fate(lost, word in remaining)
                # Otherwise the qualifier is a variable, a package that re-exports it, or nothing.
                elif not (word in remaining or of_a_class or _is_local(lost)):
                    yield _fate(lost, False)


def _is_local(lost: _Definition) -> bool:
    """Whether a bare name need not mean it: it is an example's, or one test module's helper."""
    is_test = lost.name.rpartition(".")[2].lower().startswith("test")
    return _is_sample(lost.file.old) or (is_test_module(lost.file.old) and not is_test)


def _parsed(path: str, code: bytes) -> SourceFile | None:
    from aspect_ci.kb.languages import language_of
    from aspect_ci.kb.parsing import syntax_tree

    language = language_of(path)
    tree = syntax_tree(path, language, code) if language else ""
    if not language or isinstance(tree, str):
        return None
    source = SourceFile(path, language.name)
    language.reader(source, tree, code).read()
    return source


def _defined(source: SourceFile) -> Iterator[str]:
    for name, symbol in source.symbols.items():
        yield name
        yield from (dotted(name, field) for field in symbol.fields)


def _cannot_get_it_elsewhere(lost: _Definition) -> bool:
    """Whether its class or module is still there, and has no way to inherit or import it."""
    holder = lost.name.rpartition(".")[0]
    if lost.after is None:
        return False
    if holder:
        symbol = lost.after.symbols.get(holder)
        return symbol is not None and _PLAIN_BASES.issuperset(symbol.bases)
    starred = any(name == "*" for found in lost.after.imports for name, _ in found.names)
    return not starred and "__getattr__" not in lost.after.symbols


def _fate(lost: _Definition, is_elsewhere: bool) -> str:
    if is_elsewhere:
        return f"removes it from `{lost.name.rpartition('.')[0] or lost.file.old}`"
    old = lost.before.symbols.get(lost.name)
    added = lost.after.symbols.items() if lost.after and old else ()
    same = [n for n, new in added if old and n not in lost.before.symbols and _is_renamed(old, new)]
    return f"renames it to `{same[0]}`" if len(same) == 1 else "removes it"


def _is_renamed(old: Symbol, new: Symbol) -> bool:
    (holder, _, name), (new_holder, _, new_name) = (
        old.name.rpartition("."),
        new.name.rpartition("."),
    )
    if (holder, old.kind) != (new_holder, new.kind):
        return False
    signs = (
        old.signature.replace(name, new_name) == new.signature,
        bool(old.doc) and old.doc == new.doc,
        SequenceMatcher(None, name, new_name).ratio() >= 0.6,
    )
    return sum(signs) >= 2
