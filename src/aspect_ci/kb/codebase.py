"""Parses a folder's files, and follows names from one file to another."""

import pickle
from pathlib import Path

from aspect_ci.common.file_roles import is_test_file
from aspect_ci.kb import LARGEST_FILE, Parsed, files
from aspect_ci.kb.facts import Call, Joined, Name, Ref, SourceFile, Symbol, Value, dotted
from aspect_ci.kb.languages import LANGUAGES, language_of
from aspect_ci.kb.languages.base import Language, Linker
from aspect_ci.kb.parsing import syntax_tree

LONGEST_CHAIN = 40
UNKNOWN = "…"


def _example_folders(code: dict[str, SourceFile]) -> set[str]:
    """Those named like examples, unless the product imports them or has no other code."""
    product = [source for path, source in code.items() if not files.example_folder(path)]
    needed = [to for s in product if not files.is_tooling(s.path) for to in s.edges]
    needed += [path for path in code if path.endswith("/apps.py") and path.count("/") == 1]
    named = set(map(files.example_folder, code)) - {"", *map(files.example_folder, needed)}
    return named if any(not files.is_tooling(source.path) for source in product) else set()


class Codebase:
    def __init__(self, root: Path, paths: list[str], parsed: Parsed | None = None) -> None:
        self.root = root
        self._parsed = parsed
        self.files = frozenset(paths)
        self.sources: dict[str, SourceFile] = {}
        # Path to the reason why it was not read.
        self.skipped: dict[str, str] = {}
        self.linkers: dict[str, Linker] = {}
        self._resolved: dict[tuple[str, str, bool], Ref | None] = {}
        for path in paths:
            if language := language_of(path):
                self._parse(path, language)
        for language in LANGUAGES:
            own = [source for source in self.sources.values() if source.language == language.name]
            linker = self.linkers[language.name] = language.linker(root, self.files, own)
            for source in own:
                linker.link(source)
            self.skipped |= dict.fromkeys(linker.unreadable, "does not parse")
        # What the KB describes. Generated files are read only to follow names through them.
        self.written = {path: s for path, s in self.sources.items() if not s.generated}
        code = {path: s for path, s in self.written.items() if not s.test}
        examples = _example_folders(code)
        self.main = {p: s for p, s in code.items() if files.example_folder(p) not in examples}

    def _parse(self, path: str, language: Language) -> None:
        with (self.root / path).open("rb") as file:
            # Enough to tell the size once CRLF is LF.
            code = files.normalized(file.read(2 * LARGEST_FILE + 5))
        if self._parsed and (known := self._parsed.get(path)) and known[0] == code:
            self.sources[path] = pickle.loads(known[1])
            return
        generated = files.is_generated(path, code)
        tree = syntax_tree(path, language, code)
        if not isinstance(tree, str):
            source = self.sources[path] = SourceFile(
                path, language.name, is_test_file(path), generated, files.generated_header(code)
            )
            language.reader(source, tree, code).read()
            if self._parsed is not None:
                self._parsed[path] = code, pickle.dumps(source)  # a copy, as linking changes it
        elif not generated:
            self.skipped[path] = tree

    def edges(self) -> list[tuple[str, str]]:
        return sorted((path, to) for path, source in self.sources.items() for to in source.edges)

    def module(self, source: SourceFile, name: str) -> str | None:
        return self.linkers[source.language].module(source.path, name)

    def resolve(self, path: str, name: str, outside: bool = False, depth: int = 0) -> Ref | None:
        """Where a dotted name in a file is defined. `outside` asks as an importer would."""
        key = (path, name, outside)
        if key not in self._resolved and depth < LONGEST_CHAIN:
            self._resolved[key] = None  # Ends a circle of re-exports.
            self._resolved[key] = self._follow(path, name, outside, depth + 1)
        return self._resolved.get(key)

    def _follow(self, path: str, name: str, outside: bool, depth: int) -> Ref | None:
        if not path:
            return Ref("", name)
        head, _, rest = name.partition(".")
        if source := self.sources.get(path):
            if outside and head in source.exports:
                return self.resolve(path, dotted(source.exports[head], rest), False, depth)
            if outside and head == "default":
                return self.resolve(path, rest, True, depth)
            if outside and "" in source.exports:
                return self.resolve(path, dotted(source.exports[""], name), False, depth)
            # A module that lists its exports offers nothing else, and can't see what it passes on.
            listed = bool(source.exports)
            if not (outside and listed):
                if head in source.symbols:
                    return Ref(path, name)
                if head in source.bindings:
                    to = source.bindings[head]
                    return to and self.resolve(to.path, dotted(to.name, rest), True, depth)
            for star in reversed(source.stars) if head and (outside or not listed) else ():
                if found := self.resolve(star, name, True, depth):
                    return found
        if not name:
            return Ref(path, "")
        language = language_of(path)
        inner = outside and language and self.linkers[language.name].submodule(path, head)
        return self.resolve(inner, rest, True, depth) if inner else None

    def mentioned(self, source: SourceFile, text: str) -> Ref | None:
        """What a string like "shop.middleware.Audit" names."""
        module, _, name = text.rpartition(".")
        path = self.module(source, module)
        return self.resolve(path, name, True) if path else None

    def outside_name(self, path: str, name: str) -> str:
        """The full name of something from another package, or ""."""
        found = self.resolve(path, name)
        return found.name if found and not found.path else ""

    def symbol(self, ref: Ref) -> Symbol:
        return self.sources[ref.path].symbols[ref.name]

    def definitions(self, found: Ref | None) -> list[Ref]:
        """The symbols that a resolved name goes through: for `Cart.total`, the class and method."""
        if not found or not found.path or not found.name:
            return []
        head, *members = found.name.split(".")
        chain = [Ref(found.path, head)]
        for member in members:
            inner = (Ref(c.path, f"{c.name}.{member}") for c in self._classes_of(chain[-1]))
            step = next((r for r in inner if r.name in self.sources[r.path].symbols), None)
            if step is None:
                break
            chain.append(step)
        return chain

    def definition(self, path: str, name: str) -> Ref | None:
        """The symbol that a name means, if all of the name can be followed."""
        found = self.resolve(path, name)
        chain = self.definitions(found)
        return chain[-1] if found and len(chain) == found.name.count(".") + 1 else None

    def _classes_of(self, ref: Ref) -> list[Ref]:
        """Where to look for a member: in a class and its bases, or in those of a value's type."""
        found: Ref | None = ref
        for _ in range(4):
            if found is None:
                break
            symbol = self.symbol(found)
            if symbol.kind == "class":
                return [base for base in self.lineage(found) if base.path]
            made = symbol.value.function if isinstance(symbol.value, Call) else ""
            found = self._named(found.path, symbol.gives or made)
        return []

    def _named(self, path: str, name: str) -> Ref | None:
        found = self.resolve(path, name)
        source = self.sources.get(found.path) if found else None
        return found if found and source and found.name in source.symbols else None

    def lineage(self, ref: Ref) -> list[Ref]:
        """A class, then its bases, nearest first, ending in those from other packages."""
        line = [ref]
        for current in line:
            for base in self.symbol(current).bases if current.path else ():
                found = self._named(current.path, base)
                found = found or Ref("", self.outside_name(current.path, base) or base)
                if found not in line and len(line) < LONGEST_CHAIN:
                    line.append(found)
        return line

    def string(self, path: str, value: Value, depth: int = 0) -> str:
        """The text of an expression, with `UNKNOWN` for each part that is set at run time."""
        if isinstance(value, str):
            return value
        if isinstance(value, Joined) and depth < 6:
            return "".join(self.string(path, part, depth + 1) for part in value.parts)[:500]
        if isinstance(value, Name) and depth < 6:
            found = self.resolve(path, value.dotted)
            if found and (chain := self.definitions(found)):
                if "." not in found.name:
                    return self.string(found.path, self.symbol(chain[0]).value, depth + 1)
                member = found.name.partition(".")[2]
                for holder in self._classes_of(chain[0]):
                    constants = self.sources[holder.path].constants
                    if (name := f"{holder.name}.{member}") in constants:
                        return self.string(holder.path, constants[name], depth + 1)
        return UNKNOWN
