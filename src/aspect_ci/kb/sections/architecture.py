"""architecture.md: hubs, entry points, layout and cycles."""

import json
import posixpath
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from aspect_ci.common.file_roles import is_test_file
from aspect_ci.kb import files
from aspect_ci.kb.facts import Name, Ref, listed
from aspect_ci.kb.graph import Graph, cycles
from aspect_ci.kb.pages import Entry, Section, code, listing, listing_best, prose
from aspect_ci.kb.project import Project
from aspect_ci.kb.routes.route import Route

MOST_HUBS = 12
_CHECK = re.compile(r"required|permission|auth|passes_test|only|secured", re.IGNORECASE)
_COMMAND = re.compile(r"(^|/)management/commands/([^_/][^/]*)\.py$")


def sections(graph: Graph, routes: list[Route]) -> list[Section]:
    project = graph.project
    commands = [*_commands(project), *_receivers(project)]
    skipped = [Entry(f"- {code(path)} {why}") for path, why in project.skipped.items()]
    return [
        Section(
            "High-risk hubs",
            "Ranked by the files, other than tests, that depend on each. Keep their signatures "
            "and behaviour, or update every dependent.",
            6,
            _hubs(graph),
        ),
        Section(
            "Routes",
            "By the handler's file. `…` is a part that is set at run time.",
            9,
            _routes(graph, routes),
        ),
        Section("Commands and hooks", "", 3, commands),
        Section("Layout", "Each folder of code, and the folders it imports.", 5, _layout(graph)),
        Section("Import cycles", "Imports that run at load time only.", 2, _cycles(project)),
        Section("Not read", "What these files define and use is missing here.", 2, skipped),
    ]


def folder_of(path: str) -> str:
    return (posixpath.dirname(path) or ".") + "/"


def _hubs(graph: Graph) -> Iterator[Entry]:
    main = graph.project.main
    users = {path: graph.outside_tests(graph.dependents[path]) for path in main}
    ranked = sorted((-len(found), path) for path, found in users.items() if len(found) > 1)
    for position, (_, path) in enumerate(ranked[:MOST_HUBS]):
        folders = Counter(map(folder_of, users[path]))
        where = sorted(folders, key=lambda folder: (-folders[folder], folder))
        text = f"- {code(path)}: {len(users[path])} dependents, in {listing(where, 4)}"
        yield Entry(text, -position, (f"{position:02}",))


def _routes(graph: Graph, routes: list[Route]) -> Iterator[Entry]:
    headings: dict[str, Entry] = {}
    seen: Counter[str] = Counter()
    for route in sorted(routes, key=lambda route: (route.path.count("/"), len(route.path))):
        file = route.handler.path if route.handler else route.file
        if file not in graph.project.main:
            file, route = route.file, route._replace(handler=None)
        heading = headings.setdefault(file, Entry(f"- {code(file)}", place=(file,)))
        text = "  - " + code(f"{route.method} {route.path}".strip())
        guards = list(route.guards)
        if route.handler:
            text += f" {code(route.handler.name)}"
            guards += _decorators(graph.project, route.handler)
        if guards:
            text += f" with {listing(list(dict.fromkeys(guards)), 4)}"
        # Every file's first route comes before any file's second.
        seen[file] += 1
        rank = -seen[file] - (0 if route.handler else 5)
        yield Entry(text, rank, (file, route.path, route.method), heading)


def _decorators(project: Project, handler: Ref) -> list[str]:
    """Those of a handler that look like checks. Overloads are one symbol, so theirs are unknown."""
    symbol = project.symbol(handler)
    names = [] if "; " in symbol.signature else [call.function for call in symbol.decorators]
    return [name for name in names if _CHECK.search(name)]


def _commands(project: Project) -> Iterator[Entry]:
    for path, source in project.main.items():
        if found := _COMMAND.search(path):
            if "Command" in source.symbols:
                yield Entry(f"- {code('manage.py ' + found[2])}: {code(path)}", 1)
        elif source.script or path.endswith("__main__.py"):
            yield Entry(f"- {code(path)} runs as a program")
    for path in sorted(project.files):
        for name, target in _declared_commands(project, path).items():
            yield Entry(f"- {code(name)}: {code(str(target))}, declared in {code(path)}", 2)


def _declared_commands(project: Project, path: str) -> dict[str, Any]:
    name = posixpath.basename(path)
    if name not in ("pyproject.toml", "package.json") or is_test_file(path):
        return {}
    text = files.read_text(project.root, path)
    try:
        if name == "package.json":
            package = json.loads(text)
            found = package.get("bin", {})
            return (
                {package["name"].rpartition("/")[2]: found} if isinstance(found, str) else {**found}
            )
        settings = tomllib.loads(text)
        poetry = settings.get("tool", {}).get("poetry", {})
        return {**settings.get("project", {}).get("scripts", {}), **poetry.get("scripts", {})}
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        project.skipped[path] = "does not parse"
        return {}


def _receivers(project: Project) -> Iterator[Entry]:
    """Django signal receivers, which run although nothing calls them by name."""
    for path, source in project.main.items():
        for symbol in source.symbols.values():
            for call in symbol.decorators:
                if call.verb == "receiver" and "django" in project.outside_name(
                    path, call.function
                ):
                    signal, sender = call.argument(0, "signal"), call.keywords.get("sender")
                    if names := [v.dotted for v in listed(signal) if isinstance(v, Name)]:
                        text = f"- {code(symbol.name)} in {code(path)} receives {listing(names, 4)}"
                        origin = f" from {code(sender.dotted)}" if isinstance(sender, Name) else ""
                        yield Entry(text + origin, 3)


def _layout(graph: Graph) -> Iterator[Entry]:
    project = graph.project
    members: dict[str, list[str]] = defaultdict(list)
    for path in project.main:
        members[folder_of(path)].append(path)
    for folder, paths in members.items():
        edges = (to for path in paths for to in project.main[path].edges if to in project.main)
        imported = Counter(folder_of(to) for to in edges)
        del imported[folder]
        top = sorted(imported, key=lambda name: (-imported[name], name))
        package = project.main.get(posixpath.normpath(folder + "__init__.py"))
        text = f"- {code(folder)}"
        if top:
            text += f" → {listing_best(top, 5)}"
        if package and package.top.doc:
            text += f". {prose(package.top.doc)}"
        users = {user for path in paths for user in graph.dependents[path]}
        if users or (top and "migrations/" not in folder):
            yield Entry(text, graph.rank(users) + 4 * len(paths), (folder,))


def _cycles(project: Project) -> Iterator[Entry]:
    edges = {
        path: sorted(to for to, eager in source.edges.items() if eager and to in project.main)
        for path, source in project.main.items()
    }
    for cycle, size in cycles(edges):
        if len(cycle) <= 9:
            more = f" (among {size} files that all reach each other)" if size >= len(cycle) else ""
            yield Entry(f"- {' → '.join(map(code, cycle))}{more}", size)
        else:
            yield Entry(f"- {code(cycle[0])} is among {size} files that all reach each other", size)
