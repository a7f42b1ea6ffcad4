"""Resolves Python imports to files, from the places that would be on `sys.path`."""

import posixpath
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from aspect_ci.common.file_roles import is_test_file
from aspect_ci.kb.facts import Import, Ref, SourceFile
from aspect_ci.kb.files import ancestors
from aspect_ci.kb.languages.base import Linker

# With every module added or removed from 3.11 to 3.15, so the set is the same under each.
_STANDARD = {name for name in sys.stdlib_module_names if name[0] != "_"} | {
    *("aifc", "annotationlib", "asynchat", "asyncore", "audioop", "cgi", "cgitb", "chunk"),
    *("compression", "crypt", "distutils", "imghdr", "imp", "lib2to3", "mailcap", "msilib"),
    *("nis", "nntplib", "ossaudiodev", "pipes", "profiling", "smtpd", "sndhdr", "spwd", "sunau"),
    *("sre_compile", "sre_constants", "sre_parse", "telnetlib", "uu", "xdrlib"),
}
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_PROJECT_FILES = (*_BUILD_FILES, "manage.py", "requirements.txt")
_INIT = "__init__.py"
join = posixpath.join


class PythonLinker(Linker):
    """A namespace package goes by the `__init__.py` that it lacks."""

    def __init__(self, root: Path, files: frozenset[str], sources: list[SourceFile]) -> None:
        super().__init__(root, files, sources)
        self._folders = {f for path in files if path.endswith(".py") for f in ancestors(path)}
        absolute = {i.module for s in sources for i in s.imports if not i.module.startswith(".")}
        self._imported_folders = {
            folder for name in absolute for folder in ancestors(name.replace(".", "/") + "/")
        }
        self._own_name = self._name_of_root(absolute)
        self._search_paths: dict[str, list[str]] = {}
        # Packages of other projects in the repository, which would be installed.
        self._installed: dict[str, list[str]] = {}
        for folder in sorted(self._folders - {""}):
            parent, _, name = folder.rpartition("/")
            project = posixpath.dirname(parent) if parent.endswith(("src", "lib")) else parent
            if (
                self._is_package(folder)
                and self._is_project(project)
                and not is_test_file(folder + "/")
            ):
                self._installed.setdefault(name, []).append(parent)

    def link(self, source: SourceFile) -> None:
        for found in source.imports:
            target = self.module(source.path, found.module)
            if target:
                self._link_inside(source, found, target)
                continue
            top = found.module.partition(".")[0]
            outside = bool(top) and not self.module(source.path, top)
            for name, local in found.names:
                full = {"": found.module, ".": top}.get(name, f"{found.module}.{name}")
                if local:
                    source.bind(local, Ref("", full) if outside else None)
                if outside:
                    source.packages.add(found.module if name == "." else full)

    def _link_inside(self, source: SourceFile, found: Import, target: str) -> None:
        for name, local in found.names:
            module = self.submodule(target, name) if name.isidentifier() else None
            if (module or target) in self.files:
                source.depend(module or target, found.eager)
            if name == "*":
                source.stars.append(target)
            elif name == ".":
                package = self.module(source.path, local)
                source.bind(local, Ref(package, "") if package else None)
            elif module and target == source.path:
                source.bind(local, Ref(module, ""))
            else:
                source.bind(local, Ref(target, name))

    def library(self, imported: str) -> str:
        top = imported.partition(".")[0]
        return "" if top in _STANDARD or top.startswith("_") else top

    def entry_points(self) -> Iterator[tuple[str, str]]:
        """Top-level packages of something installable, and their subpackages with `__all__`."""
        for source in self.sources:
            folder, _, file = source.path.rpartition("/")
            if file != _INIT or not folder:
                continue
            root = next((f for f in ancestors(folder) if not self._is_package(f)), "")
            name = folder.removeprefix(root).lstrip("/").replace("/", ".")
            above = list(ancestors(join(root, "file")))[:2]
            built = any(join(f, build) in self.files for f in above for build in _BUILD_FILES)
            listed = source.public_names is not None
            if built and "._" not in name and name.count(".") <= (1 if listed else 0):
                yield name, source.path

    def submodule(self, path: str, name: str) -> str | None:
        folder, _, file = path.rpartition("/")
        return self._find(join(folder, name)) if file == _INIT else None

    def module(self, importer: str, name: str) -> str | None:
        rest = name.lstrip(".").replace(".", "/")
        if name.startswith("."):
            above = list(ancestors(importer))[len(name) - len(name.lstrip(".")) - 1 :]
            if not above:
                return None
            return self._find(join(above[0], rest)) if rest else join(above[0], _INIT)
        top, _, below = rest.partition("/")
        if top == self._own_name:
            return self._find(below) if below else _INIT
        if top in _STANDARD or not top:
            return None
        installed = self._installed.get(top, [])
        places = self._search_path(posixpath.dirname(importer))
        portion = None
        for place in places + (installed if len(installed) == 1 else []):
            first = self._find(join(place, top))
            if first == importer and not importer.endswith(_INIT):
                continue  # A file named after the package that it wraps.
            if first in self.files:
                return self._find(join(place, rest))
            if first:
                portion = portion or self._find(join(place, rest))
        # A bare folder that shares its name with an installed package (alembic/) is not it.
        return portion if portion and (below or top in self._namespaces) else None

    @cached_property
    def _namespaces(self) -> set[str]:
        """The folder names from which some file imports a module that the folder holds."""
        held = {
            tuple(path.removesuffix(".py").removesuffix("/__init__").split("/")[-2:])
            for path in self.files
            if path.endswith(".py")
        }
        imported = {
            tuple(f"{found.module}.{name}".split(".")[:2])
            for source in self.sources
            for found in source.imports
            for name, _ in found.names
        }
        return {names[0] for names in held & imported}

    def _find(self, stem: str) -> str | None:
        if self._is_package(stem):
            return join(stem, _INIT)
        if stem + ".py" in self.files:
            return stem + ".py"
        return join(stem, _INIT) if stem in self._folders else None

    def _is_package(self, folder: str) -> bool:
        return join(folder, _INIT) in self.files

    def _is_project(self, folder: str) -> bool:
        return any(join(folder, name) in self.files for name in _PROJECT_FILES)

    def _search_path(self, folder: str) -> list[str]:
        """The folders above a file that are no part of a package, nearest first."""
        if folder not in self._search_paths:
            places: list[str] = []
            in_package = False
            for place in reversed(list(ancestors(join(folder, "file")))):
                if self._is_project(place) or not (place or self._own_name):
                    in_package = False
                elif self._is_package(place) or self._is_imported(place, places):
                    in_package = True
                if not in_package:
                    nested = [join(place, name) for name in ("src", "lib")]
                    places[:0] = [place] + [
                        inner
                        for inner in nested
                        if inner in self._folders and not self._is_package(inner)
                    ]
            self._search_paths[folder] = places
        return self._search_paths[folder]

    def _is_imported(self, folder: str, places: list[str]) -> bool:
        """Whether a folder without `__init__.py` is used as a namespace package."""
        return not folder.endswith(("src", "tests")) and any(
            folder.removeprefix(place).lstrip("/") in self._imported_folders for place in places
        )

    def _name_of_root(self, modules: set[str]) -> str | None:
        """What the root is imported as, if it is a package. A clone's folder name may differ."""
        if not self._is_package(""):
            return None
        votes: Counter[str] = Counter()
        for module in modules:
            top, _, rest = module.partition(".")
            if rest and top not in _STANDARD and not self._is_package(top):
                votes[top] += 1 if self._find(rest.replace(".", "/")) else -1
        best = max(sorted(votes), key=votes.__getitem__, default=None)
        return best if best and votes[best] > 0 and not self._is_project("") else None
