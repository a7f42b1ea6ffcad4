"""Reads the functions, classes, types and values of JavaScript and TypeScript."""

import re

from tree_sitter import Node

from aspect_ci.kb.facts import Call, Name, Symbol, dotted
from aspect_ci.kb.languages.script_values import WRAPPERS, value
from aspect_ci.kb.languages.syntax import (
    DOTTED,
    Reader,
    child,
    declaration,
    items,
)

FUNCTIONS = {
    *("function_declaration", "generator_function_declaration", "function_signature"),
    *("function_expression", "generator_function", "arrow_function", "method_definition"),
}
CLASSES = {"class_declaration", "abstract_class_declaration", "class"}
TYPES = {"interface_declaration", "type_alias_declaration", "enum_declaration"}
# Members of an object type that only a line end separates.
_NEXT_MEMBER = re.compile(r"""(?<=[\w"'\])>}])(?=\n\s*(?:readonly )?[\w$]+\??:)""")


class DefinitionReader(Reader):
    def flatten(self, text: str) -> str:
        text = re.sub(r"(?<=<)\n\s*|,?\n *(?=>)", "", text)
        return super().flatten(_NEXT_MEMBER.sub(";", text))

    def define(self, name: str, given: Node | None, node: Node, whole: Node) -> None:
        """`node` declares `name` as `given`, inside the statement `whole`."""
        while given and given.type in WRAPPERS:
            given = items(given)[0]
        symbol = Symbol(name, "value", doc=self.comment_above(whole), public=False)
        kind = given.type if given else ""
        body = given and given.child_by_field_name("value" if "alias" in kind else "body")
        header = self.line(node.start_byte, (body or node).start_byte) if body else ""
        self._deprecation(name, node, whole)
        self.enter(symbol, node)
        if given and kind in FUNCTIONS:
            symbol.kind = "function"
            symbol.signature = header or self.line(node.start_byte, node.end_byte).rstrip(";")
            self._parameter_types(given, symbol, None)
        elif given and body and kind in CLASSES:
            symbol.kind, symbol.signature = "class", header
            self._class(given, body, symbol)
        elif body and kind in TYPES and body.type in ("interface_body", "object_type", "enum_body"):
            symbol.kind, symbol.signature = "type", header.rstrip(" =")
            bases = items(child(given, "extends_type_clause"))
            symbol.bases = tuple(self.text(base).partition("<")[0] for base in bases)
            for member in items(body):
                field = self.field(member, "name") or self.text(member)
                symbol.fields.setdefault(field, self._declaration(field, member))
                self._deprecation(dotted(name, field), member, member)
        else:
            symbol.kind = "type" if kind in TYPES else "value"
            symbol.signature = self._declaration(name, node)
            symbol.value = value(given) if node.end_byte - node.start_byte < 4000 else None
            self._shorten(symbol, given)
        self.leave(node, self.source.top)

    def _deprecation(self, name: str, node: Node, whole: Node) -> None:
        # Callers see the overloads of a function, and not the implementation that follows them.
        if name not in self.source.symbols or not node.child_by_field_name("body"):
            self.record_deprecation(name, self.deprecation_above(whole))

    def _shorten(self, symbol: Symbol, given: Node | None) -> None:
        """Shows the keys of a long object, and the name only of a function that wraps code."""
        if isinstance(symbol.value, dict) and len(symbol.signature) > 60:
            keys = ", ".join(f"{key}: …" for key in symbol.value)
            symbol.signature = declaration("", f"{symbol.name} = {{ {keys} }}", 200)
        elif given and given.type == "call_expression" and "\n" in self.text(given):
            called = self.field(given, "function")
            known = DOTTED.fullmatch(called)
            symbol.signature = f"{symbol.name} = {called}(…)" if known else symbol.name
        if isinstance(symbol.value, Call) and symbol.value.verb == "model":
            # A Mongoose model has its schema's fields.
            schema = symbol.value.argument(1)
            if isinstance(schema, Name) and schema.dotted in self.source.symbols:
                schema = self.source.symbols[schema.dotted].value
            if isinstance(schema, Call) and isinstance(fields := schema.argument(0), dict):
                symbol.fields = {name: name for name in fields}

    def _declaration(self, name: str, node: Node) -> str:
        text = self.line(node.start_byte, min(node.end_byte, node.start_byte + 2000))
        return declaration(name, text.rstrip(";"))

    def _class(self, node: Node, body: Node, symbol: Symbol) -> None:
        heritage = self.text(child(node, "class_heritage"))
        symbol.bases = tuple(re.findall(r"^extends ([\w.$]+)(?![\w.$(])", heritage))
        decorators = (value(items(d)[0]) for d in self._decorators(node))
        symbol.decorators = tuple(found for found in decorators if isinstance(found, Call))
        for member in items(body):
            name = self.field(member, "name") or self.field(member, "property")
            if not DOTTED.fullmatch(name.removeprefix("#")):
                continue
            self._deprecation(dotted(symbol.name, name), member, member)
            given = member.child_by_field_name("value")
            function = given if given and given.type in FUNCTIONS else member
            if function.type.endswith("field_definition"):
                symbol.fields[name] = self._declaration(name, member)
                self._note_type(symbol, name, member)
                continue
            block = function.child_by_field_name("body")
            text = self.line(member.start_byte, block.start_byte if block else member.end_byte)
            public = not re.match(r"(static )?(private |protected |#|_)", text)
            method = Symbol(dotted(symbol.name, name), "method", text, public=public)
            method.doc = self.comment_above(member)
            self._parameter_types(function, self.add(method, member, symbol), symbol)

    def _decorators(self, node: Node) -> list[Node]:
        exported = node.parent.children if node.parent and child(node.parent, "export") else []
        return [found for found in exported + node.children if found.type == "decorator"]

    def _parameter_types(self, function: Node, symbol: Symbol, holder: Symbol | None) -> None:
        for parameter in items(function.child_by_field_name("parameters")):
            name = self.field(parameter, "pattern")
            self._note_type(symbol, name, parameter)
            if holder and child(parameter, "accessibility_modifier", "readonly"):
                self._note_type(holder, name, parameter)

    def _note_type(self, symbol: Symbol, name: str, node: Node) -> None:
        declared = self.field(node, "type").lstrip(": ")
        if DOTTED.fullmatch(declared) and DOTTED.fullmatch(name):
            symbol.types[name] = declared
