"""architecture.md: layout, hubs, entry points and cycles."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from aspect_ci.common.file_roles import is_test_file
from aspect_ci.kb import files
from aspect_ci.kb.codebase import Codebase
from aspect_ci.kb.commands import declared_programs
from aspect_ci.kb.facts import Ref
from aspect_ci.kb.graph import Graph, cycles
from aspect_ci.kb.inventory import Inventory
from aspect_ci.kb.pages import Bullet, Section, code, folded, listing, listing_best, prose
from aspect_ci.kb.routes.route import Route

MOST_HUBS = 8
MOST_FILES = 40
_CHECK = re.compile(r"required|permission|auth|passes_test|only|secured", re.IGNORECASE)
_OTHER_FILES = {
    **dict.fromkeys((".md", ".mdx", ".rst"), "Documentation"),
    **dict.fromkeys((".html", ".jinja", ".j2", ".cshtml", ".ejs", ".hbs"), "Templates"),
    **dict.fromkeys((".proto", ".graphql", ".prisma", ".sql"), "Schemas and SQL"),
    ".po": "Translations",
}
_KB_FILES = ("architecture.md", "map.md", "context.md", "AGENTS.md", "CLAUDE.md", "README.md")


def sections(found: Inventory) -> list[Section]:
    codebase, graph = found.codebase, found.graph
    commands = list(_commands(found))
    skipped = [Bullet(f"- {code(path)} {why}") for path, why in codebase.skipped.items()]
    return [
        Section(
            "Layout",
            "Each folder of code, its modules, and after `→` the folders that it imports.",
            7,
            [*_layout(graph), *_other_folders(codebase)],
        ),
        Section("Generated files", "Don't edit these by hand.", 1, _generated(codebase)),
        Section(
            "High-risk hubs",
            "Ranked by the files, other than tests, that depend on each.",
            2,
            _hubs(graph),
        ),
        Section(
            "Routes",
            "By the handler's file. `…` is a part that is set at run time.",
            9,
            _routes(graph, found.routes),
        ),
        Section("Commands", "", 6, commands),
        Section("Import cycles", "Imports that run at load time only.", 1, _cycles(codebase)),
        Section("Not read", "What these files define and use is missing here.", 2, skipped),
    ]


def folder_of(path: str) -> str:
    return (posixpath.dirname(path) or ".") + "/"


def _hubs(graph: Graph) -> Iterator[Bullet]:
    main = graph.codebase.main
    users = {path: graph.outside_tests(graph.dependents[path]) for path in main}
    ranked = sorted((-len(found), path) for path, found in users.items() if len(found) > 1)
    for position, (_, path) in enumerate(ranked[:MOST_HUBS]):
        text = f"- {code(path)}: {len(users[path])} dependents"
        yield Bullet(text, -position, (f"{position:02}",))


def _routes(graph: Graph, routes: list[Route]) -> Iterator[Bullet]:
    headings: dict[str, Bullet] = {}
    seen: Counter[str] = Counter()
    for route in sorted(routes, key=lambda route: (route.path.count("/"), len(route.path))):
        file = route.handler.path if route.handler else route.file
        if file not in graph.codebase.main:
            file, route = route.file, route._replace(handler=None)
        heading = headings.setdefault(file, Bullet(f"- {code(file)}", place=(file,)))
        text = "  - " + code(f"{route.method} {route.path}".strip())
        guards = list(route.guards)
        if route.handler:
            text += f" {code(route.handler.name)}"
            guards += _decorators(graph.codebase, route.handler)
        if guards:
            text += f" with {listing(list(dict.fromkeys(guards)), 4)}"
        # Every file's first route comes before any file's second.
        seen[file] += 1
        rank = -seen[file] - (0 if route.handler else 5)
        yield Bullet(text, rank, (file, route.path, route.method), heading)


def _decorators(codebase: Codebase, handler: Ref) -> list[str]:
    """Those of a handler that look like checks. Overloads are one symbol, so theirs are unknown."""
    symbol = codebase.symbol(handler)
    names = [] if "; " in symbol.signature else [call.function for call in symbol.decorators]
    return [name for name in names if _CHECK.search(name)]


def _commands(found: Inventory) -> Iterator[Bullet]:
    declared = defaultdict(list)
    for name, target, path in declared_programs(found.config):
        declared[target, path].append(name)
    for (target, path), aliases in declared.items():
        yield Bullet(f"- {listing(aliases, 6)}: {code(target)}, declared in {code(path)}", 3)
    groups = defaultdict(set)
    for command in found.commands:
        groups[command.parent, command.file].add(command.name)
    for (parent, path), names in groups.items():
        choice = min(names) if len(names) == 1 else "{" + ",".join(sorted(names)[:MOST_FILES]) + "}"
        more = f" and {len(names) - MOST_FILES} more" if len(names) > MOST_FILES else ""
        text = f"- {code(f'{parent} {choice}')}{more}: {code(path)}"
        yield Bullet(text, 0 if files.is_tooling(path) else 2)
    programs = [
        path
        for path, source in found.codebase.main.items()
        if (source.script or path.endswith("__main__.py")) and not files.is_tooling(path)
    ]
    if programs:
        yield Bullet(f"- Run as programs: {listing(folded(programs), 8)}", 1)


def _layout(graph: Graph) -> Iterator[Bullet]:
    codebase = graph.codebase
    members: dict[str, list[str]] = defaultdict(list)
    for path in codebase.main:
        if not codebase.main[path].is_migration:
            members[folder_of(path)].append(path)
    for folder, paths in members.items():
        edges = (to for path in paths for to in codebase.main[path].edges if to in codebase.main)
        imported = Counter(folder_of(to) for to in edges)
        del imported[folder]
        top = sorted(imported, key=lambda name: (-imported[name], name))
        package = codebase.main.get(posixpath.normpath(folder + "__init__.py"))
        stems = [posixpath.splitext(posixpath.basename(path))[0] for path in paths]
        stems = [stem for stem in stems if stem != "__init__"]
        text = f"- {code(folder)}"
        if stems:
            more = f" and {len(stems) - MOST_FILES} more" if len(stems) > MOST_FILES else ""
            text += f": {code(' '.join(stems[:MOST_FILES]))}{more}"
        if top:
            text += f" → {listing_best(top, 3)}"
        if package and package.top.doc:
            text += f". {prose(package.top.doc)}"
        users = {user for path in paths for user in graph.dependents[path]}
        if users or top:
            rank = graph.rank(users) + 4 * len(paths)
            yield Bullet(text, rank // 8 if files.is_tooling(folder) else rank, (folder,))


def _other_folders(codebase: Codebase) -> Iterator[Bullet]:
    """Where the files are that go with the code, and that a change may have to update."""
    folders: dict[str, Counter[str]] = defaultdict(Counter)
    for path in codebase.files:
        kind = _OTHER_FILES.get(posixpath.splitext(path)[1])
        aside = path.startswith(".") or path.endswith(_KB_FILES) or is_test_file(path)
        aside = aside or (bool(files.example_folder(path)) and kind != "Documentation")
        if kind and "/" in path and not aside:
            named = re.match(r"(.*?/)?(docs?|templates|translations|locales?)/", path)
            folders[kind][named[0] if named else folder_of(path)] += 1
    for path, source in codebase.sources.items():
        if source.is_migration and not source.test:
            folders["Migrations (a change to a stored model needs one)"][folder_of(path)] += 1
    for kind, counts in folders.items():
        found = sorted(counts, key=lambda folder: (-counts[folder], folder))
        if kind != "Documentation" or counts[found[0]] > 1:
            yield Bullet(f"- {kind}: {listing(sorted(found[:3]), 3)}", 10**6, ("~",))


def _generated(codebase: Codebase) -> Iterator[Bullet]:
    by_header = defaultdict(list)
    for path, source in codebase.sources.items():
        if source.generated and not (
            source.test or source.is_migration or files.example_folder(path)
        ):
            by_header[source.generated_header].append(path)
    for header, paths in by_header.items():
        text = f"- {listing(folded(paths[:12]), 3)}"
        yield Bullet(text + (f": {prose(header)}" if header else ""), len(paths))


def _cycles(codebase: Codebase) -> Iterator[Bullet]:
    edges = {
        path: sorted(to for to, eager in source.edges.items() if eager and to in codebase.main)
        for path, source in codebase.main.items()
    }
    for cycle, size in cycles(edges):
        if len(cycle) <= 9:
            more = f" (among {size} files that all reach each other)" if size >= len(cycle) else ""
            yield Bullet(f"- {' → '.join(map(code, cycle))}{more}", size)
        else:
            yield Bullet(
                f"- {code(cycle[0])} is among {size} files that all reach each other", size
            )
