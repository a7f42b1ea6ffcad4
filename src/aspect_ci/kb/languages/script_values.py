"""Reads JavaScript expressions, and with them JSON that has comments."""

import tree_sitter
import tree_sitter_javascript
from tree_sitter import Node

from aspect_ci.common.text import decode
from aspect_ci.kb.facts import Call, Joined, Name, Value
from aspect_ci.kb.languages.syntax import DEEPEST, DOTTED, child, items

WRAPPERS = {
    *("parenthesized_expression", "as_expression", "satisfies_expression"),
    *("non_null_expression", "await_expression"),
}


def _text(node: Node | None) -> str:
    return decode(node.text or b"") if node else ""


def value(node: Node | None, depth: int = 0) -> Value:
    if node is None or depth > DEEPEST:
        return None
    kind = node.type
    if kind in ("identifier", "member_expression", "shorthand_property_identifier"):
        return Name(text) if DOTTED.fullmatch(text := _text(node)) else None
    if kind in ("true", "false"):
        return Name(kind)
    if kind == "string":
        return _text(node)[1:-1]
    if kind == "template_string":
        parts = [
            value(items(part)[0], depth + 1)
            if part.type == "template_substitution"
            else _text(part)
            for part in items(node)
        ] or [""]
        return parts[0] if len(parts) == 1 else Joined(parts)
    if kind in WRAPPERS:
        return value(items(node)[0], depth + 1)
    if kind == "array":
        return [value(item, depth + 1) for item in items(node)]
    if kind == "object":
        return {
            _text(item.child_by_field_name("key") or item).strip("\"'"): value(
                item.child_by_field_name("value") or item, depth + 1
            )
            for item in items(node)
            if item.type in ("pair", "shorthand_property_identifier")
        }
    if kind == "binary_expression" and child(node, "+"):
        return Joined([value(item, depth + 1) for item in items(node)])
    if kind in ("call_expression", "new_expression"):
        return _call(node, depth)
    return None


def _call(node: Node, depth: int) -> Call | None:
    function = node.child_by_field_name("function") or node.child_by_field_name("constructor")
    if function is None:
        return None
    args = [value(item, depth + 1) for item in items(child(node, "arguments"))]
    if function.type != "call_expression":
        before = function.child_by_field_name("object")
        if before is None or before.type != "call_expression":
            name = "".join(_text(function).split())
            return Call(name, args) if DOTTED.fullmatch(name) else None
        if isinstance(receiver := value(before, depth + 1), Call):
            return Call(_text(function.child_by_field_name("property")), args, {}, receiver)
    return None


def settings(text: str) -> dict[str, Value] | None:
    """The strings, lists and objects in a file like tsconfig.json; None if it doesn't parse."""
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_javascript.language()))
    root = parser.parse(f"({text}\n)".encode()).root_node
    found = None if root.has_error else value(items(items(root)[0])[0])
    return found if isinstance(found, dict) else None
