"""map.md: data models, and symbols with who uses them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from aspect_ci.kb.facts import Call, Ref, SourceFile, Symbol, dotted
from aspect_ci.kb.files import is_tooling
from aspect_ci.kb.graph import Graph
from aspect_ci.kb.inventory import Inventory
from aspect_ci.kb.pages import Bullet, Section, code, folded, listing, names_only, prose

MOST_FIELDS = 48
MOST_USERS = 8
LONGEST_USERS = 200
LONGEST_SIGNATURE = 600
LONGEST_TYPED = 240
LONGEST_FIELDS = 500
_CHANGES_CALLING = {
    *("property", "cached_property", "staticmethod", "classmethod", "contextmanager"),
    "abstractmethod",
}
_NO_FIELDS = {"model_config", "__slots__"}
_CONSTRUCTORS = ("__init__", "constructor")
# Methods that built-in types have too, so a call by that name says nothing about ours.
_COMMON_METHODS = {*dir(dict), *dir(list), *dir(set), "toString", "toJSON", "has", "set", "push"}
_LAST_COMMA = re.compile(r",(?=\)($|:| ->| =>))")
# All but the first argument of a field, which names the other side of a relation.
_OPTIONS = re.compile(r"""(?<=\w\()((?:[A-Z][\w.]*|"[\w.]+"), )?(?=.{12}).*""")
# A TypeScript definition's type parameters, if they have bounds or defaults.
_TYPE_PARAMETERS = re.compile(r"^([\w$ ]+)<((?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)*)(?<!=)>(?=[( ]|$)")


def sections(found: Inventory) -> list[Section]:
    ranks = _ranks(found)
    of_models: list[Bullet] = []
    others: list[Bullet] = []
    for source in found.codebase.main.values():
        for is_model, bullet in _bullets(found, source, ranks):
            (of_models if is_model else others).append(bullet)
    return [Section("Data models", "", 14, of_models), Section("Symbols", "", 36, others)]


def _ranks(found: Inventory) -> dict[Ref, int]:
    """The graph's rank of each symbol that is worth showing, adjusted to spread the budget."""
    codebase, graph, models = found.codebase, found.graph, found.models
    # Another section names these, and no code should call them.
    wired = found.entry_points | {ref for trigger in found.triggers for ref in trigger.handlers}
    ranks: dict[Ref, int] = {}
    for path, source in codebase.main.items():
        own = {}
        for name, symbol in () if source.is_migration else source.symbols.items():
            ref = Ref(path, name)
            users = graph.users.get(ref, set())
            if not _is_worth_showing(found, ref, ref in wired):
                continue
            weight = graph.rank(users) + 8 * models.get(ref, False)
            if ref in found.exported:
                # Its real callers are outside the repo, and tests stand in for them.
                weight += 4 + 2 * min(len(users), 8)
            own[ref] = 64 * weight + 8 * bool(symbol.doc)
            made = symbol.value.verb if isinstance(symbol.value, Call) else ""
            if ref in wired or made.endswith(("Router", "Blueprint")):
                own[ref] //= 8
            if is_tooling(path):
                own[ref] //= 8
            if symbol.kind == "type" and ref not in models:
                own[ref] //= 2
        # A file's tenth symbol tells less than another file's first.
        for position, ref in enumerate(sorted(own, key=lambda ref: -own[ref])):
            ranks[ref] = own[ref] if ref in models else own[ref] * 6 // (6 + position)
    # A class has the fields and methods that it inherits.
    for ref in [ref for ref in ranks if codebase.symbol(ref).bases]:
        for base in codebase.lineage(ref)[1:]:
            if base.path in codebase.main and not found.is_deprecated(base):
                ranks[base] = max(ranks.get(base, 0), ranks[ref])
    # A front end's much-used components must not push out the whole back end.
    best: Counter[str] = Counter()
    for ref, rank in ranks.items():
        language = codebase.main[ref.path].language
        best[language] = max(best[language], rank)
    top = max(best.values(), default=0)
    boost = {name: 1 << min((top // max(rank, 1)).bit_length(), 3) for name, rank in best.items()}
    return {ref: rank * boost[codebase.main[ref.path].language] for ref, rank in ranks.items()}


def _is_worth_showing(found: Inventory, ref: Ref, is_wired: bool) -> bool:
    symbol = found.codebase.symbol(ref)
    if not symbol.signature or found.is_deprecated(ref):
        return False
    users = found.graph.users.get(ref, ())
    if is_wired:
        described_there = any(t.senders and ref in t.handlers for t in found.triggers)
        return len(found.graph.outside_tests(users)) > 1 or bool(symbol.doc and not described_there)
    if users or ref in found.models or ref in found.exported:
        return True
    if symbol.kind == "value" or symbol.name.endswith((".Meta", ".Config", ".toString")):
        return False
    return symbol.public and "AppConfig" not in symbol.bases


def _method_rank(graph: Graph, ref: Ref, own: int, of_class: int) -> int:
    """A method is often called through a variable, so it also ranks by who calls its name."""
    symbol = graph.codebase.symbol(ref)
    name = ref.name.rpartition(".")[2]
    calls = 0 if name in _COMMON_METHODS else graph.method_calls[name]
    if calls >= 4 or any(call.verb == "abstractmethod" for call in symbol.decorators):
        share = 1
    elif calls >= 2 or name in _CONSTRUCTORS or ref in graph.namesakes:
        share = 3
    else:
        share = 8 if symbol.doc else 16
    return min(max(own, of_class // share), of_class) - 1


def _bullets(
    found: Inventory, source: SourceFile, ranks: dict[Ref, int]
) -> Iterator[tuple[bool, Bullet]]:
    """Each bullet, with whether it goes under the data models. Members go with their class."""
    path, models = source.path, found.models
    title = f"\n### {code(path)}"
    headings = {
        True: Bullet(title, place=(path,)),
        False: Bullet(f"{title}\n{prose(source.top.doc)}".rstrip(), place=(path,)),
    }
    shown: dict[str, tuple[bool, Bullet]] = {}
    named: dict[tuple[bool, Bullet], dict[Bullet, list[str]]] = defaultdict(dict)
    for symbol in source.symbols.values():
        ref = Ref(path, symbol.name)
        holder = symbol.name.rpartition(".")[0]
        if ref not in ranks or (holder and holder not in shown):
            continue
        is_model, under = shown.get(holder) or (ref in models, headings[ref in models])
        rank = _method_rank(found.graph, ref, ranks[ref], under.rank) if holder else ranks[ref]
        indent = "  " * symbol.name.count(".")
        text = f"{indent}- {_describe(found.graph, ref)}"
        if fields := _fields(source, symbol, ref in models):
            text += f"\n{indent}  - {fields}"
        shown[symbol.name] = is_model, Bullet(text, rank, (path, *symbol.name.split(".")), under)
        yield shown[symbol.name]
        if holder:
            worth_naming = symbol.public and not symbol.name.endswith(("__", ".constructor"))
        else:
            worth_naming = ref in found.graph.users and ref not in found.exported and symbol.public
        if worth_naming:
            named[is_model, under][shown[symbol.name][1]] = [symbol.name.rpartition(".")[2]]
    for (is_model, under), names in named.items():
        rank = max(bullet.rank for bullet in names)
        indent = next(iter(names)).text.partition("-")[0]
        # A name costs a tenth of a description, so the line is worth showing sooner.
        rank = max(rank, under.rank * 2 // 3) if indent else rank * 3 // 2
        yield is_model, names_only(indent, names, rank, under)


def _without_bounds(found: re.Match[str]) -> str:
    flat = re.sub(r"<(?:[^<>]|<[^<>]*>)*>|\{[^{}]*\}|\([^()]*\)|\[[^][]*\]", "", found[2])
    names = [part.removeprefix("const ").partition(" ")[0] for part in flat.split(", ")]
    return f"{found[1]}<{', '.join(names)}>"


def _without_annotations(signature: str) -> str:
    """A Python signature with its parameters' names and defaults, and its return type."""
    depth, kept, skipping = 0, [], False
    for token in re.findall(r""""[^"]*"|'[^']*'| = |.""", signature):
        depth += (token in "([{") - (token in ")]}")
        if depth == 0 or (depth == 1 and token in (",", " = ", ":")):
            skipping = token == ":"
        if not skipping:
            kept.append("=" if token == " = " else token)
    return "".join(kept)


def _describe(graph: Graph, ref: Ref) -> str:
    symbol = graph.codebase.symbol(ref)
    marks = [f"@{call.verb} " for call in symbol.decorators if call.verb in _CHANGES_CALLING]
    signature = symbol.signature
    if symbol.kind in ("function", "method"):
        signature = _LAST_COMMA.sub("", signature)
    if graph.codebase.sources[ref.path].language == "TypeScript":
        signature = _TYPE_PARAMETERS.sub(_without_bounds, signature)
    elif len(signature) > LONGEST_TYPED and "def " in signature[:10]:
        signature = _without_annotations(signature)
    if len(signature) > LONGEST_SIGNATURE:
        signature = signature[:LONGEST_SIGNATURE].rpartition(" ")[0] + " …"
    doc = "" if symbol.doc == symbol.name else symbol.doc
    parts = [code("".join(marks) + signature), prose(doc)]
    if users := graph.users.get(ref):
        parts.append(f"← {_users(graph, users)}")
    if others := graph.namesakes.get(ref):
        parts.append(f"(the name is also in {_users(graph, others)})")
    return " ".join(filter(None, parts))


def _users(graph: Graph, users: set[str]) -> str:
    """All of them if they fit in a line or two; else those that most depends on, and a count."""
    main = graph.outside_tests(users)
    names = list(map(code, folded(main[: MOST_USERS + 1])))
    if len(main) > 3 and (len(main) > MOST_USERS or sum(map(len, names)) > LONGEST_USERS):
        first = sorted(main, key=lambda path: -graph.file_rank(path))[:3]
        names = [*map(code, folded(first)), f"{len(main) - 3} more"]
    others = (graph.codebase.written[path] for path in users.difference(main))
    return ", ".join(names + sorted({"tests" if source.test else "examples" for source in others}))


def _fields(source: SourceFile, symbol: Symbol, is_model: bool) -> str:
    """A large model loses its fields' options, then their types. Other classes show only names."""
    fields = {
        name: line
        for name, line in symbol.fields.items()
        if name not in _NO_FIELDS and dotted(symbol.name, name) not in source.deprecated
    }
    lines = list(fields.values())
    if sum(map(len, lines)) > LONGEST_FIELDS:
        lines = [_OPTIONS.sub(r"\1…)", line, count=1) if "=" in line else line for line in lines]
    if is_model and sum(map(len, lines)) <= 2 * LONGEST_FIELDS:
        return listing(lines, MOST_FIELDS)
    if source.language in ("Java", "C#") and not is_model:
        return ""  # A service's fields are its private parts.
    names = [n for n in fields if n[0].isalpha() and not fields[n].startswith("private ")]
    if sum(len(fields[name]) for name in names) <= 60:
        return listing([fields[name] for name in names], MOST_FIELDS)
    names = [name for name in names if not name.isupper()] or names  # constants crowd out fields
    names = [name + "?" if f"{name}?" in fields[name][:80] else name for name in names]
    return f"Fields: {listing(names, MOST_FIELDS if is_model else 16)}"
