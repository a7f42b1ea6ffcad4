"""map.md: data models, and symbols with who uses them."""

from collections.abc import Iterator

from aspect_ci.kb.facts import Call, Ref, Source, Symbol
from aspect_ci.kb.graph import Graph
from aspect_ci.kb.pages import Entry, Section, code, folded, listing, prose
from aspect_ci.kb.routes.route import Route

MOST_FIELDS = 24
MOST_USERS = 14
MOST_PLACES = 8
LONGEST_ENTRY = 900
_CHANGES_CALLING = {"property", "cached_property", "staticmethod", "classmethod", "contextmanager"}
_NO_FIELDS = {"model_config", "__slots__"}


def sections(graph: Graph, routes: list[Route], models: dict[Ref, bool]) -> list[Section]:
    handlers = {route.handler for route in routes}
    of_models: list[Entry] = []
    others: list[Entry] = []
    for source in graph.project.main.values():
        for is_model, entry in _entries(graph, source, models, handlers):
            (of_models if is_model else others).append(entry)
    return [
        Section("Data models", "", 18, of_models),
        Section("Symbols", "", 36, others),
    ]


def _entries(
    graph: Graph, source: Source, models: dict[Ref, bool], handlers: set[Ref | None]
) -> Iterator[tuple[bool, Entry]]:
    path = source.path
    title = f"\n### {code(path)}"
    headings = {
        True: Entry(title, place=(path,)),
        False: Entry(f"{title}\n{prose(source.top.doc)}".rstrip(), place=(path,)),
    }
    shown: dict[str, tuple[bool, Entry]] = {}
    for symbol in source.symbols.values():
        ref = Ref(path, symbol.name)
        users = graph.users.get(ref, set())
        holder = symbol.name.rpartition(".")[0]
        is_model = ref in models
        if (holder and holder not in shown) or not _is_worth_showing(symbol, users, is_model):
            continue
        rank = 8 * graph.rank(users) + bool(symbol.doc)
        if holder:
            is_model, under = shown[holder]
            # A method is mostly called through a variable, where we can't count its users.
            share = 2 if symbol.name.endswith(".__init__") else 4 if symbol.doc else 16
            rank = min(max(rank, under.rank // share), under.rank) - 1
        else:
            under = headings[is_model]
            rank += 64 * models.get(ref, False)
        if ref in handlers or (isinstance(symbol.value, Call) and "Router" in symbol.value.verb):
            # Listed under Routes, and used only to be wired up.
            rank = min(rank, rank // 8)
        indent = "  " * symbol.name.count(".")
        text = indent + _describe(graph, symbol, users, ref in models, indent)
        if len(text) <= LONGEST_ENTRY or ref in models:
            shown[symbol.name] = is_model, Entry(text, rank, (path, *symbol.name.split(".")), under)
            yield shown[symbol.name]


def _is_worth_showing(symbol: Symbol, users: set[str], is_model: bool) -> bool:
    if not symbol.signature or len(symbol.signature) > LONGEST_ENTRY:
        return False
    if symbol.kind == "value" or symbol.name.endswith((".Meta", ".Config")):
        return bool(users) or is_model
    return bool(users) or symbol.public


def _describe(graph: Graph, symbol: Symbol, users: set[str], is_model: bool, indent: str) -> str:
    marks = [f"@{call.verb} " for call in symbol.decorators if call.verb in _CHANGES_CALLING]
    text = f"- {code(''.join(marks) + symbol.signature)}"
    if symbol.doc:
        text += f" {prose(symbol.doc)}"
    if users:
        text += f" ← {_users(graph, users)}"
    fields = [line for name, line in symbol.fields.items() if name not in _NO_FIELDS]
    if is_model and fields:
        text += f"\n{indent}  - {listing(fields, _fitting(fields))}"
    return text


def _users(graph: Graph, users: set[str]) -> str:
    """All of them if they fit in a line or two; else those that most depends on, and a count."""
    main = graph.outside_tests(users)
    names = list(map(code, folded(main)))
    if len(main) > MOST_USERS or len(names) > MOST_PLACES:
        first = sorted(main, key=lambda path: -graph.file_rank(path))[:3]
        names = [*map(code, sorted(first)), f"{len(main) - 3} more"]
    return ", ".join(names + ["tests"] * (len(main) < len(users)))


def _fitting(fields: list[str]) -> int:
    total = 0
    for count, line in enumerate(fields):
        total += len(line)
        if total > LONGEST_ENTRY or count == MOST_FIELDS:
            return count
    return len(fields)
