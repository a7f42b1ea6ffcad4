"""Finds what a published package offers its users."""

from aspect_ci.kb.codebase import Codebase
from aspect_ci.kb.facts import Ref, SourceFile
from aspect_ci.kb.languages import LANGUAGES

Exports = dict[Ref, str]  # each symbol, with the name that it is exported under


def find_api(codebase: Codebase) -> dict[tuple[str, str], Exports]:
    """By import name and file. A symbol stands once, under the shortest import that has it."""
    points = [
        (len(name), name, path)
        for language in LANGUAGES
        for name, path in codebase.linkers[language.name].entry_points()
        if path in codebase.main
    ]
    api: dict[tuple[str, str], Exports] = {}
    seen: set[Ref] = set()
    for _, package, path in sorted(points):
        exports: Exports = {}
        for name in _exported_names(codebase, codebase.main[path]):
            chain = codebase.definitions(codebase.resolve(path, name, outside=True))
            is_new = chain and chain[0].path in codebase.main and chain[0] not in seen
            if is_new and (name == chain[0].name or chain[0] not in exports):
                exports[chain[0]] = name if name != "default" else _as_default(chain[0])
        # A package that only defines a few things, as an application's does, offers no API.
        source = codebase.main[path]
        if source.exports or source.public_names or any(ref.path != path for ref in exports):
            seen.update(exports)
            api[package, path] = exports
    return api


def _exported_names(codebase: Codebase, entry: SourceFile) -> list[str]:
    names: list[str] = []
    queue = [entry]
    for source in queue:
        if source.public_names is not None:
            names += source.public_names
            continue
        imported = [local for found in source.imports if found.eager for _, local in found.names]
        own = [*source.symbols, *imported] if source.language == "Python" else source.exports
        names += [n for n in own if n.isidentifier() and n[0] != "_" and n != "default"]
        starred = (codebase.sources.get(path) for path in source.stars)
        queue += [found for found in starred if found and found not in queue]
    # Last, as a name of its own says more.
    return sorted(names) + ["default"] * ("default" in entry.exports)


def _as_default(ref: Ref) -> str:
    return ref.name if ref.name == "default" else f"{ref.name} as default"
