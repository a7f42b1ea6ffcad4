"""Resolves JavaScript and TypeScript imports: relative, by tsconfig, and between workspaces."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from aspect_ci.common.file_roles import is_test_file
from aspect_ci.kb.facts import Ref, SourceFile, Value, dotted, listed
from aspect_ci.kb.files import ancestors, read_text
from aspect_ci.kb.languages.base import Linker
from aspect_ci.kb.languages.script_values import settings

_TYPED = (".ts", ".tsx", ".d.ts")
_PLAIN = (".js", ".jsx")
_CODE = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
_SOURCE_FOLDERS = ("src", "source")
_BUILD_FOLDERS = re.compile(r"^((dist|build|lib|out|esm|cjs)/)+")
_BUILT_IN = {
    *("assert", "async_hooks", "buffer", "child_process", "crypto", "dns", "events", "fs", "http"),
    *("http2", "https", "module", "net", "os", "path", "perf_hooks", "process", "querystring"),
    *("readline", "stream", "timers", "tls", "tty", "url", "util", "vm", "worker_threads", "zlib"),
}
# TypeScript names a file by what it compiles to.
_COMPILED_FROM = {
    ".js": _TYPED,
    ".jsx": (".tsx", ".ts", ".d.ts"),
    ".mjs": (".mts", ".d.mts"),
    ".cjs": (".cts", ".d.cts"),
}


class _Config(NamedTuple):
    base_url: str | None = None
    paths: dict[str, Value] | None = None
    paths_folder: str = ""


def _join(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def _mapping(value: Value) -> dict[str, Value]:
    return value if isinstance(value, dict) else {}


def _strings(value: Value) -> Iterator[str]:
    """Every string in a target, which may be a list of fallbacks or an object of conditions."""
    if isinstance(value, str):
        yield value
    for inner in value if isinstance(value, list) else _mapping(value).values():
        yield from _strings(inner)


def _substitutions(patterns: dict[str, Value], name: str) -> list[str]:
    """The targets of the exact key, or else of the pattern with the longest prefix."""
    if name in patterns:
        return list(_strings(patterns[name]))
    for pattern in sorted(patterns, key=lambda key: -key.find("*")):
        before, star, after = pattern.partition("*")
        if star and name.startswith(before) and name[len(before) :].endswith(after):
            middle = name[len(before) :].removesuffix(after)
            return [target.replace("*", middle) for target in _strings(patterns[pattern])]
    return []


def _package_of(name: str) -> str:
    return "/".join(name.split("/")[: 2 if name.startswith("@") else 1])


def _by_subpath(exports: Value) -> dict[str, Value]:
    """A manifest's `exports` in its long form."""
    by_path = any(key.startswith(".") for key in _mapping(exports))
    return _mapping(exports) if by_path else {".": exports}


class ScriptLinker(Linker):
    def __init__(self, root: Path, files: frozenset[str], sources: list[SourceFile]) -> None:
        super().__init__(root, files, sources)
        self._settings: dict[str, dict[str, Value]] = {}
        self._configs: dict[str, _Config] = {}

    def link(self, source: SourceFile) -> None:
        for found in source.imports:
            target = self.module(source.path, found.module)
            outside = not target and not found.module.startswith((".", "/", "#", "@/", "~"))
            if target:
                source.depend(target, found.eager and not target.endswith(".d.ts"))
            elif outside:
                source.packages.add(found.module)
            for name, local in found.names:
                if name == "*":
                    source.stars += [target] if target else []
                elif target:
                    source.bind(local, Ref(target, name))
                else:
                    source.bind(local, Ref("", dotted(found.module, name)) if outside else None)

    def module(self, importer: str, name: str) -> str | None:
        typed = importer.endswith(("ts", ".tsx"))
        for candidate in self._candidates(posixpath.dirname(importer), name):
            folder_only = name.endswith(("/", "."))
            found = None if folder_only else self._file(candidate, typed)
            if found := found or self._folder(candidate, typed):
                return found
        return None

    def library(self, imported: str) -> str:
        package = _package_of(imported)
        return "" if ":" in package or package in _BUILT_IN else package

    def entry_points(self) -> Iterator[tuple[str, str]]:
        own = {source.path for source in self.sources}
        for package, folder in self._workspaces.items() if own else ():
            if folder is None:
                continue
            manifest = self._read(_join(folder, "package.json"))
            main: Value = [manifest.get(key) for key in ("exports", "module", "main")]
            for inner, targets in _by_subpath(manifest.get("exports") or main).items():
                built = [_join("", target) for target in _strings(targets)]
                # Of a target's conditions, the last is the default.
                guesses = (g for path in built[::-1] for g in self._sources_of(folder, path))
                found = next(filter(None, (self._file(guess, True) for guess in guesses)), None)
                if found in own:
                    yield package + inner[1:], found

    def _sources_of(self, folder: str, path: str) -> Iterator[str]:
        """A package's published file, then the sources that it may be built from."""
        yield _join(folder, path)
        stem = re.sub(r"(\.d)?\.[cm]?[jt]s$", "", path)
        for config in (c for c in self._tsconfigs if posixpath.dirname(c) == folder):
            compiler = _mapping(self._read(config).get("compilerOptions"))
            for out in (_join("", out) + "/" for out in _strings(compiler.get("outDir"))):
                roots = [*_strings(compiler.get("rootDir")), *_SOURCE_FOLDERS]
                for root in roots if stem.startswith(out) else ():
                    yield _join(folder, _join(root, stem.removeprefix(out)))
        for root in _SOURCE_FOLDERS:
            yield _join(folder, _join(root, _BUILD_FOLDERS.sub("", stem)))

    def _candidates(self, folder: str, name: str) -> Iterator[str]:
        if name.startswith(("./", "../")) or name in (".", ".."):
            yield _join(folder, name)
            return
        config = self._config_for(folder)
        base = config.paths_folder if config.base_url is None else config.base_url
        for target in _substitutions(config.paths or {}, name):
            yield _join(base, target)
        if config.base_url is not None:
            yield _join(config.base_url, name)
        manifest = self._nearest(folder, "package.json")
        if manifest and name.startswith("#"):
            for target in _substitutions(_mapping(self._read(manifest).get("imports")), name):
                yield _join(posixpath.dirname(manifest), target)
        yield from self._in_workspace(name)

    def _in_workspace(self, name: str) -> Iterator[str]:
        package = _package_of(name)
        if (folder := self._workspaces.get(package)) is None:
            return
        inner = "." + name.removeprefix(package)
        exports = self._read(_join(folder, "package.json")).get("exports")
        if exports is None:
            yield _join(folder, inner)
        else:
            for target in _substitutions(_by_subpath(exports), inner):
                yield _join(folder, target)

    @cached_property
    def _tsconfigs(self) -> list[str]:
        return sorted(path for path in self.files if re.search(r"(^|/)tsconfig[^/]*\.json$", path))

    @cached_property
    def _workspaces(self) -> dict[str, str | None]:
        """Package name to its folder; None for a name that two packages have."""
        found: dict[str, str | None] = {}
        for path in sorted(self.files):
            if posixpath.basename(path) == "package.json" and not is_test_file(path):
                name = self._read(path).get("name")
                if isinstance(name, str):
                    found[name] = None if name in found else posixpath.dirname(path)
        return found

    def _file(self, path: str, typed: bool) -> str | None:
        stem, suffix = posixpath.splitext(path)
        sources = [stem + other for other in _COMPILED_FROM.get(suffix, ())]
        exact = [path] if suffix in _CODE else []
        added = [path + other for other in (_TYPED + _PLAIN if typed else _PLAIN + _TYPED)]
        options = (sources + exact if typed else exact + sources) + added
        return next((option for option in options if option in self.files), None)

    def _folder(self, folder: str, typed: bool) -> str | None:
        manifest = self._read(_join(folder, "package.json"))
        keys = ("types", "typings", "main") if typed else ("main",)
        entries = [entry for key in keys for entry in _strings(manifest.get(key))] + ["index"]
        found = (self._file(_join(folder, entry), typed) for entry in entries)
        return next(filter(None, found), None)

    def _read(self, path: str) -> dict[str, Value]:
        if path in self.files and path not in self._settings:
            found = settings(read_text(self.root, path))
            self._settings[path] = found or {}
            if found is None:
                self.unreadable.add(path)
        return self._settings.get(path, {})

    def _nearest(self, folder: str, *names: str) -> str | None:
        paths = (_join(above, name) for above in ancestors(_join(folder, "file")) for name in names)
        return next((path for path in paths if path in self.files), None)

    def _config_for(self, folder: str) -> _Config:
        if folder not in self._configs:
            path = self._nearest(folder, "tsconfig.json", "jsconfig.json")
            options = [path] if path else []
            # A config that only lists others, as Vite's does, leaves the paths to them.
            for reference in listed(self._read(path).get("references")) if path else ():
                for target in _strings(reference):
                    other = _join(posixpath.dirname(path or ""), target)
                    if posixpath.dirname(other) == posixpath.dirname(path or ""):
                        options.append(other)
            configs = (self._config(option, set()) for option in options)
            self._configs[folder] = next((c for c in configs if c != _Config()), _Config())
        return self._configs[folder]

    def _config(self, path: str, seen: set[str]) -> _Config:
        config = _Config()
        if path in seen or len(seen) > 50:
            return config
        seen.add(path)
        folder, own = posixpath.dirname(path), self._read(path)
        layers = []
        for name in _strings(own.get("extends")):
            places = [_join(folder, name)] if name.startswith(".") else self._in_workspace(name)
            options = (place + end for place in places for end in ("", ".json", "/tsconfig.json"))
            if parent := next((option for option in options if option in self.files), None):
                layers.append(self._config(parent, seen))
        compiler = _mapping(own.get("compilerOptions"))
        base, paths = compiler.get("baseUrl"), compiler.get("paths")
        own_base = _join(folder, base) if isinstance(base, str) else None
        layers.append(_Config(own_base, paths if isinstance(paths, dict) else None, folder))
        for layer in layers:
            if layer.base_url is not None:
                config = config._replace(base_url=layer.base_url)
            if layer.paths is not None:
                config = config._replace(paths=layer.paths, paths_folder=layer.paths_folder)
        return config
