"""Spring and ASP.NET Core: a controller and its methods carry their routes as annotations."""

from collections.abc import Iterator

from aspect_ci.kb.codebase import UNKNOWN, Codebase
from aspect_ci.kb.facts import Call, Name, Ref, SourceFile, Symbol, listed
from aspect_ci.kb.routes.route import Route, slashed

_METHODS = ("Get", "Post", "Put", "Patch", "Delete")
_SPRING = {f"{method}Mapping": method.upper() for method in _METHODS} | {"RequestMapping": ""}
_ASP = {f"Http{method}": method.upper() for method in _METHODS}


def routes(codebase: Codebase) -> Iterator[Route]:
    # This convention respells the names that go into [controller] and [action].
    respelled = any(
        "RouteTokenTransformerConvention" in symbol.uses
        for source in codebase.main.values()
        for symbol in (source.top, *source.symbols.values())
    )
    for source in codebase.main.values():
        style = {"Java": _spring, "C#": _asp}.get(source.language)
        for symbol in source.symbols.values() if style else ():
            if style and symbol.kind == "method" and symbol.decorators:
                holder = Ref(source.path, symbol.name.rpartition(".")[0])
                for method, path in style(codebase, source, holder, symbol):
                    if not respelled:
                        path = path.replace("[controller]", holder.name.removesuffix("Controller"))
                        action = symbol.name.rpartition(".")[2].removesuffix("Async")
                        path = path.replace("[action]", action)
                    full = path if path.startswith(UNKNOWN) else slashed("/", path)
                    yield Route(method, full, source.path, Ref(source.path, symbol.name))


def _paths(codebase: Codebase, path: str, call: Call) -> list[str]:
    given = call.argument(0, "value", "path", "template", default="")
    return [codebase.string(path, value) for value in listed(given)] or [""]


def _prefixes(codebase: Codebase, holder: Ref, annotation: str) -> list[str]:
    """From the controller, or else the nearest base class that has the annotation."""
    for ref in codebase.lineage(holder):
        found = (
            [d for d in codebase.symbol(ref).decorators if d.verb == annotation] if ref.path else []
        )
        if found:
            return [path for call in found for path in _paths(codebase, ref.path, call)]
    return []


def _spring(
    codebase: Codebase, source: SourceFile, holder: Ref, symbol: Symbol
) -> Iterator[tuple[str, str]]:
    if not any(call.verb.endswith("Controller") for call in codebase.symbol(holder).decorators):
        return
    for call in symbol.decorators:
        if call.verb in _SPRING:
            named = [v.dotted for v in listed(call.keywords.get("method")) if isinstance(v, Name)]
            method = _SPRING[call.verb] or "|".join(name.rpartition(".")[2] for name in named)
            for prefix in _prefixes(codebase, holder, "RequestMapping") or [""]:
                for path in _paths(codebase, source.path, call):
                    yield method, slashed(prefix, path)


def _asp(
    codebase: Codebase, source: SourceFile, holder: Ref, symbol: Symbol
) -> Iterator[tuple[str, str]]:
    own = [
        p for d in symbol.decorators if d.verb == "Route" for p in _paths(codebase, source.path, d)
    ]
    prefixes = _prefixes(codebase, holder, "Route")
    for call in symbol.decorators:
        if call.verb in _ASP:
            for path in _paths(codebase, source.path, call) if call.args or not own else own:
                rooted = path.startswith(("/", "~/"))
                # With no template at all, the path comes from a convention set up elsewhere.
                for prefix in [""] if rooted else prefixes or ["" if path else UNKNOWN]:
                    yield _ASP[call.verb], slashed(prefix, path.removeprefix("~"))
