"""Django: `urlpatterns` lists, followed through `include` from `ROOT_URLCONF`."""

from collections.abc import Iterator

from aspect_ci.kb.codebase import UNKNOWN, Codebase
from aspect_ci.kb.facts import Call, Joined, Name, Ref, SourceFile, Value, listed
from aspect_ci.kb.routes.route import MOST_MOUNTS, Route


def routes(codebase: Codebase) -> Iterator[Route]:
    walk = _Walk(codebase)
    roots = []
    for source in codebase.main.values():
        if setting := source.symbols.get("ROOT_URLCONF"):
            roots.append(codebase.module(source, codebase.string(source.path, setting.value)))
    for path in dict.fromkeys(roots):
        if path:
            yield from walk.variable(Ref(path, "urlpatterns"), "", 0)
    # A reusable app's routes, whose prefix is up to the project that includes them.
    unreached = [Ref(path, "urlpatterns") for path, source in codebase.main.items() if source.sites]
    unreached = [ref for ref in unreached if ref not in walk.visits]
    found = {ref: list(walk.variable(ref, UNKNOWN + "/", 0)) for ref in unreached}
    for ref in unreached:
        if ref not in walk.included:
            yield from found[ref]


class _Walk:
    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        self.visits: dict[Ref, int] = {}
        self.included: set[Ref] = set()
        self._open: set[Ref] = set()

    def variable(self, ref: Ref, prefix: str, depth: int) -> Iterator[Route]:
        source = self.codebase.main.get(ref.path)
        self.visits[ref] = self.visits.get(ref, 0) + 1
        if source is None or ref in self._open or self.visits[ref] > MOST_MOUNTS:
            return
        if depth:
            self.included.add(ref)
        self._open.add(ref)
        values: list[Value] = [
            site.call.args
            for site in source.sites
            if (site.call.function, site.target) == ("=", ref.name)
            or (site.call.subject == ref.name and site.call.verb in ("append", "extend"))
        ]
        if not values and ref.name in source.symbols:
            values = [source.symbols[ref.name].value]
        yield from self._patterns(source, values, prefix or "/", depth + 1)
        self._open.remove(ref)

    def _patterns(
        self, source: SourceFile, value: Value, prefix: str, depth: int
    ) -> Iterator[Route]:
        if depth > 60:
            return
        if isinstance(value, list | Joined):
            for item in value if isinstance(value, list) else value.parts:
                yield from self._patterns(source, item, prefix, depth + 1)
        elif isinstance(value, Name) and (ref := self.codebase.resolve(source.path, value.dotted)):
            if ref.name.endswith(".urls"):
                yield from self._viewsets(ref, prefix)
            else:
                yield from self.variable(Ref(ref.path, ref.name or "urlpatterns"), prefix, depth)
        elif isinstance(value, Call):
            made = self.codebase.outside_name(source.path, value.function)
            verb = made.rpartition(".")[2] if made.startswith("django.") else ""
            if verb in ("path", "re_path", "url"):
                part = self.codebase.string(source.path, value.argument(0, "route", "regex"))
                if verb != "path":
                    part = part.removeprefix("^").removesuffix("$")
                yield from self._view(source, value.argument(1, "view"), prefix + part, depth)
            elif verb == "i18n_patterns":
                yield from self._patterns(source, value.args, prefix + "<language>/", depth + 1)
            elif value.verb == "format_suffix_patterns":
                yield from self._patterns(source, value.args[:1], prefix, depth + 1)

    def _view(self, source: SourceFile, view: Value, path: str, depth: int) -> Iterator[Route]:
        if isinstance(view, Call) and view.verb == "include":
            included = view.argument(0, "arg")
            if isinstance(included, list) and len(included) == 2 and isinstance(included[1], str):
                included = included[0]
            if not isinstance(included, str):
                yield from self._patterns(source, included, path, depth + 1)
            elif module := self.codebase.module(source, included):
                yield from self.variable(Ref(module, "urlpatterns"), path, depth + 1)
            return
        guards = []
        while isinstance(view, Call) and view.verb != "as_view" and len(view.args) == 1:
            guards.append(view.function)
            view = view.args[0]
        name = view.dotted if isinstance(view, Name) else ""
        if isinstance(view, Call) and view.verb == "as_view":
            name = view.subject
        elif isinstance(view, Call) and not view.args:
            name = view.function
        if name.endswith(".urls"):
            yield Route("", path.removesuffix(UNKNOWN) + UNKNOWN, source.path, None)
        else:
            handler = self.codebase.definition(source.path, name)
            methods = self._methods(handler) if handler else ""
            yield Route(methods, path, source.path, handler, tuple(guards) if handler else ())

    def _methods(self, handler: Ref) -> str:
        for call in self.codebase.symbol(handler).decorators:
            if call.verb in ("require_GET", "require_POST"):
                return call.verb.removeprefix("require_")
            if call.verb in ("require_http_methods", "api_view") and call.args:
                return "|".join(self.codebase.string(handler.path, v) for v in listed(call.args[0]))
        return ""

    def _viewsets(self, urls: Ref, prefix: str) -> Iterator[Route]:
        """What is registered on a Django REST framework router."""
        source = self.codebase.main.get(urls.path)
        register = urls.name.removesuffix("urls") + "register"
        for call in (site.call for site in source.sites) if source else ():
            viewset = call.argument(1, "viewset")
            if call.function == register and isinstance(viewset, Name):
                part = self.codebase.string(urls.path, call.argument(0, "prefix"))
                handler = self.codebase.definition(urls.path, viewset.dotted)
                yield Route("", prefix + part + UNKNOWN, urls.path, handler)
