"""Finds the shell commands in a script of Codex, whose model calls its tools from JavaScript."""

import ast
import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from aspect_ci.common.text import encode

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_SHELL_TOOLS = ("tools.exec_command", "tools.shell_command")
_MOST_STEPS = 8  # from a name to its value, and so on
_PYTHON_KNOWS = re.compile(r"\\([bfnrtv0\n]|x\w\w|u\w{4})")


class _Computed(Exception):
    """The value is known only when the script runs."""


@functools.cache
def _parser() -> "Parser":
    import tree_sitter
    import tree_sitter_javascript

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_javascript.language()))


def commands_in(script: str) -> list[str] | None:
    """In the order of the text. None if the script computes one."""
    nodes = list(_walk(_parser().parse(encode(script)).root_node))
    try:
        return [
            _string(value)
            for call in nodes
            if call.type == "call_expression" and _text(_field(call, "function")) in _SHELL_TOOLS
            for argument in _items(_field(call, "arguments"))[:1]
            for options in _values(argument, nodes)
            for value in _values(_command_of(options), nodes)
        ]
    except (_Computed, SyntaxError):
        return None


def _walk(root: "Node") -> Iterator["Node"]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def _text(node: "Node | None") -> str:
    return (node.text or b"").decode() if node else ""


def _field(node: "Node | None", name: str) -> "Node":
    if not (child := node and node.child_by_field_name(name)):
        raise _Computed
    return child


def _items(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if child.type != "comment"]


def _command_of(options: "Node") -> "Node":
    for entry in _items(options) if options.type == "object" else ():
        key = entry.child_by_field_name("key") or entry
        if _text(key).strip("\"'") in ("cmd", "command"):
            return entry.child_by_field_name("value") or entry
    raise _Computed


def _values(node: "Node", nodes: list["Node"], steps: int = _MOST_STEPS) -> list["Node"]:
    """What a name stands for: a constant, or each item of an array that a loop goes through."""
    if node.type not in ("identifier", "shorthand_property_identifier"):
        return [node]
    bindings = [found for other in nodes if (found := _binding(other, _text(node)))]
    if len(bindings) != 1 or not steps:
        raise _Computed
    [(source, is_loop)] = bindings
    values = _values(source, nodes, steps - 1)
    if not is_loop:
        return values
    if any(array.type != "array" for array in values):
        raise _Computed
    return [
        v for array in values for item in _items(array) for v in _values(item, nodes, steps - 1)
    ]


def _binding(node: "Node", name: str) -> tuple["Node", bool] | None:
    """The expression that this node binds the name to, and whether to each of its items."""
    child = node.child_by_field_name
    if node.type == "variable_declarator" and _text(child("name")) == name:
        return _field(node, "value"), False
    if node.type.endswith("assignment_expression") and _text(child("left")) == name:
        raise _Computed
    if node.type == "for_in_statement" and _text(child("left")) == name:
        return _field(node, "right"), True
    if node.type == "arrow_function":
        first = child("parameter") or next(iter(_items(_field(node, "parameters"))), None)
        if _text(first) == name:  # as in `commands.map(cmd => ...)`
            return _field(_field(node.parent and node.parent.parent, "function"), "object"), True
    return None


def _string(node: "Node") -> str:
    kinds = {part.type for part in node.named_children}
    if node.type not in ("string", "template_string") or "template_substitution" in kinds:
        raise _Computed
    text = "".join(
        _unescaped(_text(part)) if part.type == "escape_sequence" else _text(part)
        for part in node.named_children
    )
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(sequence: str) -> str:
    return ast.literal_eval(f'"{sequence}"') if _PYTHON_KNOWS.fullmatch(sequence) else sequence[1:]
