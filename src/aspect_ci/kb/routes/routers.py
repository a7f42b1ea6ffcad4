"""FastAPI, Flask and Express: routes hang on routers, which are mounted on each other."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from aspect_ci.kb.codebase import UNKNOWN, Codebase
from aspect_ci.kb.facts import Call, Name, Ref, Site, SourceFile, Value, dotted
from aspect_ci.kb.routes.route import MOST_MOUNTS, Route, slashed

# Package and constructor to whether it makes a whole application.
_MAKERS = {
    ("fastapi", "FastAPI"): True,
    ("fastapi", "APIRouter"): False,
    ("flask", "Flask"): True,
    ("flask", "Blueprint"): False,
    ("express", "express"): True,
    ("express", "Router"): False,
}
_METHODS = {"get", "post", "put", "patch", "delete", "head", "options", "websocket", "all"}
_ADDERS = {"route", "api_route", "add_api_route", "add_url_rule"}
_MOUNTS = {"include_router", "register_blueprint", "mount", "use"}


class _Router(NamedTuple):
    framework: str
    application: bool
    prefix: str
    guards: tuple[str, ...]


class _Mount(NamedTuple):
    parent: Ref | None
    prefix: str | None
    guards: tuple[str, ...]


def routes(codebase: Codebase) -> Iterator[Route]:
    return _Tree(codebase).routes()


def _guards(call: Call) -> tuple[str, ...]:
    listed = call.keywords.get("dependencies")
    found = listed if isinstance(listed, list) else []
    return _names([item.argument(0) if isinstance(item, Call) else item for item in found])


def _names(values: list[Value]) -> tuple[str, ...]:
    return tuple(
        value.dotted if isinstance(value, Name) else value.function + "(…)"
        for value in values
        if isinstance(value, Name | Call)
    )


class _Tree:
    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        self.routers: dict[Ref, _Router] = {}
        self.mounts: dict[Ref, list[_Mount]] = defaultdict(list)
        self._prefixes: dict[Ref, list[tuple[str, tuple[str, ...]]]] = {}
        self.sites = [(source, site) for source in codebase.main.values() for site in source.sites]
        for source, site in self.sites:
            self._declare(source, site)
        for source, site in self.sites:
            if site.call.verb in _MOUNTS:
                self._mount(source, site)

    def _declare(self, source: SourceFile, site: Site) -> None:
        made = self.codebase.outside_name(source.path, site.call.function)
        parts = [part for part in made.split(".") if part != "default"]
        if site.target and parts and (key := (parts[0], parts[-1])) in _MAKERS:
            prefix = site.call.argument(-1, "prefix", "url_prefix", default="")
            if "**" in site.call.keywords and not prefix and not _MAKERS[key]:
                prefix = None
            self.routers[Ref(source.path, dotted(site.owner, site.target))] = _Router(
                key[0], _MAKERS[key], self.codebase.string(source.path, prefix), _guards(site.call)
            )

    def _router(self, source: SourceFile, site: Site, name: str) -> Ref | None:
        for ref in (
            Ref(source.path, dotted(site.owner, name)),
            self.codebase.resolve(source.path, name),
        ):
            if ref in self.routers:
                return ref
        return None

    def _mount(self, source: SourceFile, site: Site) -> None:
        call = site.call
        parent = self._router(source, site, call.subject)
        children = [
            (index, child)
            for index, value in enumerate([*call.args, *call.keywords.values()])
            if isinstance(value, Name) and (child := self._router(source, site, value.dotted))
        ]
        for index, child in children:
            guards = _guards(call)
            if call.verb in ("use", "mount"):
                first = call.argument(0, "path")
                prefix = self.codebase.string(source.path, first) if index else ""
                if call.verb == "use":
                    if prefix == UNKNOWN and self._is_middleware(source, first):
                        prefix = ""
                    guards = _names(call.args[bool(prefix) : index])
                self.mounts[child].append(_Mount(parent, prefix, guards))
            elif call.keywords.keys() & {"prefix", "url_prefix", "**"}:
                given = self.codebase.string(source.path, call.argument(-1, "prefix", "url_prefix"))
                self.mounts[child].append(_Mount(parent, given, guards))
            else:
                self.mounts[child].append(_Mount(parent, None, guards))

    def _is_middleware(self, source: SourceFile, value: Value) -> bool:
        ref = isinstance(value, Name) and self.codebase.definition(source.path, value.dotted)
        return bool(ref and self.codebase.symbol(ref).kind == "function")

    def _reach(self, ref: Ref | None, depth: int = 0) -> list[tuple[str, tuple[str, ...]]]:
        """Each full prefix of a router, with the guards on the way to it."""
        if ref is None or depth > MOST_MOUNTS:
            return [(UNKNOWN, ())]
        if ref not in self._prefixes:
            self._prefixes[ref] = [(UNKNOWN, ())]
            router = self.routers[ref]
            found = []
            for mount in self.mounts[ref]:
                for above, guards in self._reach(mount.parent, depth + 1):
                    if router.framework == "flask":
                        # A prefix given when registering replaces the blueprint's own.
                        own = router.prefix if mount.prefix is None else mount.prefix
                    else:
                        own = (mount.prefix or "").rstrip("/") + router.prefix
                    found.append((slashed(above, own), guards + mount.guards + router.guards))
            unmounted = ("" if router.application else UNKNOWN) + router.prefix
            self._prefixes[ref] = found[:MOST_MOUNTS] or [(unmounted, router.guards)]
        return self._prefixes[ref]

    def routes(self) -> Iterator[Route]:
        for source, site in self.sites:
            first = site.call
            while first.receiver:
                first = first.receiver
            ref = self._router(source, site, first.subject)
            if ref and site.call.verb in _METHODS | _ADDERS:
                express = self.routers[ref].framework == "express"
                own = self._express(source, site, first) if express else self._python(source, site)
                for prefix, guards in self._reach(ref) if own else ():
                    assert own
                    tail = "" if express and prefix and own.path == "/" else own.path
                    yield own._replace(path=slashed(prefix, tail), guards=guards + own.guards)

    def _python(self, source: SourceFile, site: Site) -> Route:
        call = site.call
        method = call.verb.upper()
        if call.verb in _ADDERS:
            listed = call.keywords.get("methods", ["GET"])
            names = listed if isinstance(listed, list) else [None]
            method = "|".join(self.codebase.string(source.path, name).upper() for name in names)
        handler = site.target if not site.owner else ""
        if call.verb.startswith("add_"):
            flask = call.verb == "add_url_rule"
            view = call.argument(2, "view_func") if flask else call.argument(1, "endpoint")
            handler = view.dotted if isinstance(view, Name) else ""
            if isinstance(view, Call) and view.verb == "as_view":
                handler, method = view.subject, method if "methods" in call.keywords else ""
        path = self.codebase.string(source.path, call.argument(0, "path", "rule"))
        ref = self.codebase.definition(source.path, handler)
        return Route(method, path, source.path, ref, _guards(call))

    def _express(self, source: SourceFile, site: Site, first: Call) -> Route | None:
        call = site.call
        on_path = first.verb == "route"
        handlers = call.args if on_path else call.args[1:]
        if call.verb not in _METHODS or not handlers:
            return None
        path = self.codebase.string(source.path, first.argument(0) if on_path else call.args[0])
        last = handlers[-1]
        ref = self.codebase.definition(source.path, last.dotted) if isinstance(last, Name) else None
        return Route(call.verb.upper(), path, source.path, ref, _names(handlers[:-1]))
