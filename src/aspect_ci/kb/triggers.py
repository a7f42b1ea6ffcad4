"""Finds code that runs although nothing calls it by name: receivers, listeners and hooks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from aspect_ci.kb.codebase import Codebase
from aspect_ci.kb.facts import Call, Name, Ref, Site, SourceFile, Symbol, Value, listed
from aspect_ci.kb.graph import Graph

_SENDS = re.compile(r"(.+)\.a?send(_robust|_async)?")
_REGISTERS = re.compile(
    r"shared_task|validates|hookimpl|(Transactional)?EventListener|Scheduled|\w+Listener"
    r"|(Pre|Post)(Persist|Update|Remove|Load)|ExceptionHandler|OnEvent"
)
# Commands have a section of their own, and a hook's specification never runs.
_NO_HANDLERS = ("command", "group", "hookspec")


class Trigger(NamedTuple):
    """An event, as the code writes it, with who sends it and what then runs."""

    event: str
    senders: list[Ref]
    handlers: list[Ref]


def find_triggers(graph: Graph, entry_points: set[Ref]) -> list[Trigger]:
    """`entry_points` are the handlers of routes and commands, which are listed elsewhere."""
    codebase = graph.codebase
    senders: dict[str, set[Ref]] = defaultdict(set)
    handlers: dict[str, set[Ref]] = defaultdict(set)
    for path, source in codebase.main.items():
        for symbol in source.symbols.values():
            ref = Ref(path, symbol.name)
            if ref not in entry_points:
                for event in _decorated(graph, ref, symbol):
                    handlers[event].add(ref)
            for use in symbol.uses:
                if ".send" in use or ".asend" in use:
                    found = _SENDS.fullmatch(use)
                    if found and (signal := _signal(codebase, path, found[1])):
                        senders[signal].add(ref)
        for site in source.sites:
            first = site.call.argument(0)
            if site.call.verb == "emit" and isinstance(first, str):
                senders[f'"{first}"'].add(Ref(path, site.owner))
            for event, handler in _registered(codebase, source, site):
                handlers[event].add(handler)
    return [
        Trigger(event, sorted(senders.get(event.partition(" from ")[0], ())), sorted(found))
        for event, found in sorted(handlers.items())
        # `.on("error")` is the repo's own event only if the repo emits it.
        if not event.startswith('"') or event in senders
    ]


def _written(value: Value) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    return (
        value.dotted if isinstance(value, Name) else f'"{value}"' if isinstance(value, str) else "…"
    )


def _signal(codebase: Codebase, path: str, name: str) -> str:
    """A signal's own name, whatever it is imported as; "" if `name` is no signal."""
    if ref := codebase.definition(path, name):
        made = codebase.symbol(ref).value
        return ref.name if isinstance(made, Call) and made.verb.lower().endswith("signal") else ""
    outside = codebase.outside_name(path, name)
    return outside.rpartition(".")[2] if ".signals." in outside else ""


def _signal_event(signal: str, call: Call) -> str:
    sender = call.keywords.get("sender")
    return f"{signal} from {_written(sender)}" if sender else signal


def _decorated(graph: Graph, ref: Ref, symbol: Symbol) -> Iterator[str]:
    codebase = graph.codebase
    for call in symbol.decorators:
        if call.verb == "receiver":
            for signal in listed(call.argument(0, "signal")):
                if isinstance(signal, Name):
                    name = _signal(codebase, ref.path, signal.dotted) or signal.dotted
                    yield _signal_event(name, call)
        elif call.verb == "connect" and (name := _signal(codebase, ref.path, call.subject)):
            yield _signal_event(name, call)
        elif call.verb == "listens_for":
            yield f"{_written(call.argument(1))[1:-1]} from {_written(call.argument(0))}"
        elif _REGISTERS.fullmatch(call.verb) or _is_registry(graph, ref, call):
            known = call.args and all(isinstance(arg, str | Name) for arg in call.args)
            arguments = f"({', '.join(map(_written, call.args))})" if known else ""
            yield f"@{call.function}{arguments}"


def _is_registry(graph: Graph, function: Ref, decorator: Call) -> bool:
    """Whether an object of the repo, such as an app, takes a function that nothing else uses."""
    codebase = graph.codebase
    if "." in function.name or decorator.verb in _NO_HANDLERS or graph.is_used(function):
        return False
    chain = codebase.definitions(codebase.resolve(function.path, decorator.function))
    return bool(chain) and isinstance(codebase.symbol(chain[0]).value, Call)


def _registered(codebase: Codebase, source: SourceFile, site: Site) -> Iterator[tuple[str, Ref]]:
    """Handlers that a call registers."""

    def handler(value: Value) -> Ref:
        found = isinstance(value, Name) and codebase.definition(source.path, value.dotted)
        return found or Ref(source.path, "")

    call, first = site.call, site.call.argument(0)
    if call.verb == "connect" and (signal := _signal(codebase, source.path, call.subject)):
        yield _signal_event(signal, call), handler(first)
    elif call.verb == "listen" and isinstance(event := call.argument(1), str):
        yield f"{event} from {_written(first)}", handler(call.argument(2))
    elif call.verb == "add_middleware" and handler(first).name:
        yield "every request", handler(first)
    elif call.verb in ("on", "once") and isinstance(first, str):
        yield f'"{first}"', handler(call.argument(1))
    elif call.verb in ("pre", "post") and call.subject.lower().endswith("schema"):
        yield f"{call.function}({_written(first)})", handler(call.argument(1))
