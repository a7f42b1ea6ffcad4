"""Finds the calls with which Express declares routes, and those that emit or handle events."""

from tree_sitter import Node

from aspect_ci.kb.facts import Call, Import, Name, Site, Value, dotted, unrolled
from aspect_ci.kb.languages.script_definitions import FUNCTIONS
from aspect_ci.kb.languages.script_values import value
from aspect_ci.kb.languages.syntax import (
    Reader,
    parents,
)

_SITES = (
    rb"(?:express|Router|(?<=\.)(?:use|get|post|put|patch|delete|head|options|all"
    rb"|emit|on|once|pre))\("
)


def record_sites(reader: Reader) -> None:
    for name in reader.find(_SITES):
        node = name.parent
        if node and node.type == "member_expression":
            node = node.parent
        if node and node.parent and isinstance(call := value(node), Call):
            if call.receiver and call.receiver.function == "require":
                call = _through_require(reader, call, call.receiver)
            owner = reader.owner(node)
            scope = "" if owner.kind == "value" else owner.name
            declared = node.parent.type == "variable_declarator"
            target = reader.field(node.parent, "name") if declared else ""
            args = [_module_or(reader, argument) for argument in call.args]
            call = Call(call.function, args, {}, call.receiver)
            reader.source.sites += [
                Site(each, scope, target) for each in _looped(reader, node, call)
            ]


def _module_or(reader: Reader, given: Value) -> Value:
    """Gives an inline `require("x")` a name, by which it can be followed."""
    if (
        isinstance(given, Call)
        and given.function == "require"
        and isinstance(module := given.argument(0), str)
    ):
        local = f"<{len(reader.source.imports)}>"
        reader.source.imports.append(Import(module, (("", local),), eager=False))
        return Name(local)
    return given


def _through_require(reader: Reader, call: Call, receiver: Call) -> Call:
    module = _module_or(reader, receiver)
    return Call(dotted(module.dotted, call.verb), call.args) if isinstance(module, Name) else call


def _looped(reader: Reader, node: Node, call: Call) -> list[Call]:
    """One call for each item, inside `list.forEach((item) => ...)` over a literal list."""
    function = next((p for p in parents(node) if p.type in FUNCTIONS), None)
    loop = function and function.parent and function.parent.parent
    if call.verb == "use" and function and loop and loop.type == "call_expression":
        over, _, verb = reader.field(loop, "function").rpartition(".")
        name = reader.field(function, "parameter") or reader.field(function, "parameters").strip(
            "()"
        )
        listed = reader.source.symbols.get(over)
        if verb == "forEach" and listed and isinstance(listed.value, list):
            return unrolled(call, [name], listed.value)
    return [call]
