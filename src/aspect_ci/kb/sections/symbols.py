"""map.md: data models, and symbols with who uses them."""

import re
from collections import Counter
from collections.abc import Iterator

from aspect_ci.kb.facts import Call, Ref, Source, Symbol
from aspect_ci.kb.graph import Graph
from aspect_ci.kb.pages import Entry, Section, code, folded, listing, prose
from aspect_ci.kb.routes.route import Route

MOST_FIELDS = 48
MOST_USERS = 14
MOST_PLACES = 8
LONGEST_USERS = 400
LONGEST_SIGNATURE = 600
LONGEST_FIELDS = 600
_CHANGES_CALLING = {"property", "cached_property", "staticmethod", "classmethod", "contextmanager"}
_ASIDES = ("benchmarks/", "docs/", "examples/", "samples/", "scripts/")
_NO_FIELDS = {"model_config", "__slots__"}
_LAST_COMMA = re.compile(r",(?=\)($|:| ->| =>))")
# All but the first argument of a field, which names the other side of a relation.
_OPTIONS = re.compile(r"""(?<=\w\()((?:[A-Z][\w.]*|"[\w.]+"), )?(?=.{12}).*""")


def sections(graph: Graph, routes: list[Route], models: dict[Ref, bool]) -> list[Section]:
    ranks = _ranks(graph, {route.handler for route in routes}, models)
    of_models: list[Entry] = []
    others: list[Entry] = []
    for source in graph.project.main.values():
        for is_model, entry in _entries(graph, source, models, ranks):
            (of_models if is_model else others).append(entry)
    return [Section("Data models", "", 18, of_models), Section("Symbols", "", 40, others)]


def _ranks(graph: Graph, handlers: set[Ref | None], models: dict[Ref, bool]) -> dict[Ref, int]:
    """The graph's rank of each symbol that is worth showing, adjusted to spread the budget."""
    project = graph.project
    ranks: dict[Ref, int] = {}
    for path, source in project.main.items():
        own = {}
        for name, symbol in source.symbols.items():
            ref = Ref(path, name)
            users = graph.users.get(ref, set())
            if _is_worth_showing(symbol, users, ref in models):
                own[ref] = 64 * (graph.rank(users) + 8 * models.get(ref, False)) + 8 * bool(
                    symbol.doc
                )
                made = symbol.value.verb if isinstance(symbol.value, Call) else ""
                if ref in handlers or made.endswith(("Router", "Blueprint")):
                    own[ref] //= 8  # Listed under Routes, and used only to be wired up.
                if path.startswith(_ASIDES):
                    own[ref] //= 4
        # A file's tenth symbol tells less than another file's first.
        for position, ref in enumerate(sorted(own, key=lambda ref: -own[ref])):
            ranks[ref] = own[ref] if ref in models else own[ref] * 3 // (3 + position)
    # A model's fields include those that it inherits.
    for ref in models:
        for base in project.lineage(ref):
            if base in models and base in ranks:
                ranks[base] = max(ranks[base], ranks.get(ref, 0))
    # A front end's much-used components must not push out the whole back end.
    best: Counter[str] = Counter()
    for ref, rank in ranks.items():
        language = project.main[ref.path].language
        best[language] = max(best[language], rank)
    top = max(best.values(), default=0)
    boost = {name: 1 << min((top // max(rank, 1)).bit_length(), 3) for name, rank in best.items()}
    return {ref: rank * boost[project.main[ref.path].language] for ref, rank in ranks.items()}


def _is_worth_showing(symbol: Symbol, users: set[str], is_model: bool) -> bool:
    if not symbol.signature or len(symbol.signature) > LONGEST_SIGNATURE:
        return False
    if symbol.kind == "value" or symbol.name.endswith((".Meta", ".Config")):
        return bool(users) or is_model
    return bool(users) or symbol.public


def _entries(
    graph: Graph, source: Source, models: dict[Ref, bool], ranks: dict[Ref, int]
) -> Iterator[tuple[bool, Entry]]:
    """Each entry, with whether it goes under the data models. Members go with their class."""
    path = source.path
    title = f"\n### {code(path)}"
    headings = {
        True: Entry(title, place=(path,)),
        False: Entry(f"{title}\n{prose(source.top.doc)}".rstrip(), place=(path,)),
    }
    shown: dict[str, tuple[bool, Entry]] = {}
    for symbol in source.symbols.values():
        ref = Ref(path, symbol.name)
        holder = symbol.name.rpartition(".")[0]
        if ref not in ranks or (holder and holder not in shown):
            continue
        rank = ranks[ref]
        is_model, under = shown.get(holder) or (ref in models, headings[ref in models])
        if holder:
            # A method is often called through a variable, where we can't count its users.
            called = symbol.name.endswith(".__init__") or ref in graph.namesakes
            share = 3 if called else 6 if symbol.doc else 16
            rank = min(max(rank, under.rank // share), under.rank) - 1
        indent = "  " * symbol.name.count(".")
        text = f"{indent}- {_describe(graph, ref)}"
        if ref in models and (fields := _fields(symbol)):
            text += f"\n{indent}  - {fields}"
        shown[symbol.name] = is_model, Entry(text, rank, (path, *symbol.name.split(".")), under)
        yield shown[symbol.name]


def _describe(graph: Graph, ref: Ref) -> str:
    symbol = graph.project.symbol(ref)
    marks = [f"@{call.verb} " for call in symbol.decorators if call.verb in _CHANGES_CALLING]
    signature = symbol.signature
    if symbol.kind in ("function", "method"):
        signature = _LAST_COMMA.sub("", signature)
    parts = [code("".join(marks) + signature), prose(symbol.doc)]
    if users := graph.users.get(ref):
        parts.append(f"← {_users(graph, users)}")
    if others := graph.namesakes.get(ref):
        parts.append(f"(the name is also in {_users(graph, others)})")
    return " ".join(filter(None, parts))


def _users(graph: Graph, users: set[str]) -> str:
    """All of them if they fit in a line or two; else those that most depends on, and a count."""
    main = graph.outside_tests(users)
    names = list(map(code, folded(main))) if len(main) <= MOST_USERS else main
    if len(main) > 3 and (len(names) > MOST_PLACES or sum(map(len, names)) > LONGEST_USERS):
        first = sorted(main, key=lambda path: -graph.file_rank(path))[:3]
        names = [*map(code, sorted(first)), f"{len(main) - 3} more"]
    return ", ".join(names + ["tests"] * (len(main) < len(users)))


def _fields(symbol: Symbol) -> str:
    """A large model keeps all its fields' names and types, at the cost of their options."""
    fields = [line for name, line in symbol.fields.items() if name not in _NO_FIELDS]
    if sum(map(len, fields)) > LONGEST_FIELDS:
        fields = [_OPTIONS.sub(r"\1…)", line, count=1) if "=" in line else line for line in fields]
    return listing(fields, MOST_FIELDS)
