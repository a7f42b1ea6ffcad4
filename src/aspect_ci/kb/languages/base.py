"""What a language provides."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from aspect_ci.kb.facts import SourceFile
from aspect_ci.kb.languages.syntax import Reader


class Linker:
    """Resolves the imports of one language's files."""

    def __init__(self, root: Path, files: frozenset[str], sources: list[SourceFile]) -> None:
        self.root = root
        self.files = files
        self.sources = sources
        # Settings files that it needed and could not parse.
        self.unreadable: set[str] = set()

    def link(self, source: SourceFile) -> None:
        """Sets the source's bindings, stars, edges and packages."""
        raise NotImplementedError

    def submodule(self, path: str, name: str) -> str | None:
        """The file that `name` means as an attribute of the module at `path`."""
        return None

    def module(self, importer: str, name: str) -> str | None:
        """The file that a module name in a string means."""
        return None

    def library(self, imported: str) -> str:
        """The library that an outside import comes from; "" for the language's standard one."""
        raise NotImplementedError

    def entry_points(self) -> Iterator[tuple[str, str]]:
        """Each name that a published package is imported by, with the file behind it."""
        return iter(())


@dataclass(frozen=True)
class Language:
    name: str
    # File suffix to the function that gives its tree-sitter grammar.
    grammars: Mapping[str, Callable[[], object]]
    reader: type[Reader]
    linker: type[Linker]
