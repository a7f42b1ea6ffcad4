"""Reads JavaScript and TypeScript, as ES modules or CommonJS."""

import re

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from aspect_ci.kb.facts import Call, Import, Name, Site, Symbol, Value, dotted, unrolled
from aspect_ci.kb.languages.base import Language
from aspect_ci.kb.languages.script_imports import ScriptLinker
from aspect_ci.kb.languages.script_values import WRAPPERS, value
from aspect_ci.kb.languages.syntax import (
    DOTTED,
    Reader,
    Role,
    child,
    declaration,
    is_field,
    items,
    parents,
)

_FUNCTIONS = {
    *("function_declaration", "generator_function_declaration", "function_signature"),
    *("function_expression", "generator_function", "arrow_function", "method_definition"),
}
_CLASSES = {"class_declaration", "abstract_class_declaration", "class"}
_TYPES = {"interface_declaration", "type_alias_declaration", "enum_declaration"}
_BINDERS = {"formal_parameters", "rest_pattern", "array_pattern"}
_BINDING_FIELD = {
    **dict.fromkeys(("required_parameter", "optional_parameter"), "pattern"),
    **dict.fromkeys(("catch_clause", "arrow_function"), "parameter"),
    **dict.fromkeys(("assignment_pattern", "for_in_statement"), "left"),
    **dict.fromkeys(("variable_declarator", "function_declaration", "type_parameter"), "name"),
    "pair_pattern": "value",
}
_IN_IMPORT = {"import_specifier", "import_clause", "namespace_import", "import_require_clause"}
_SITES = rb"(?:express|Router|(?<=\.)(?:use|get|post|put|patch|delete|head|options|all))\("
# Valid TypeScript that the grammar rejects: `export type *`, and `import("x")` inside a type.
_EXPORT_TYPE = re.compile(rb"(?<=export )type(?= \*)")
_IMPORT_TYPE = re.compile(
    rb"""(?<=typeof )import\(["'][^"'\n]*["']\)|import\(["'][^"'\n]*["']\)(?=\.[A-Z])"""
)


class ScriptReader(Reader):
    @staticmethod
    def prepare(code: bytes) -> bytes:
        code = _EXPORT_TYPE.sub(b"    ", code)
        return _IMPORT_TYPE.sub(lambda found: b"_" * len(found[0]), code)

    def read(self) -> None:
        source = self.source
        source.script = self.code.startswith(b"#!")
        # Imports that the TypeScript compiler drops unless one of their names is used as a value.
        self._erasable: list[int] = []
        for node in items(self.root):
            self._statement(node, node)
        self._calls_to_import()
        for local in source.symbols.keys() & set(source.exports.values()):
            source.symbols[local].public = True
        wanted = {local for found in source.imports for _, local in found.names}
        if not source.test:
            self._sites()
            for keyword in self.find(rb"new (?<=throw new )"):
                if keyword.parent and keyword.parent.type == "new_expression":
                    self.record_raise(keyword, self.field(keyword.parent, "constructor"))
            wanted.update(self.SELF, source.symbols, *(s.types for s in source.symbols.values()))
        values = self.record_uses(wanted)
        for index in self._erasable:
            found = source.imports[index]
            if not any(local in values for _, local in found.names):
                source.imports[index] = found._replace(eager=False)

    def role(self, node: Node) -> Role:
        kind, parent = node.type, node.parent
        if kind in ("shorthand_property_identifier", "this"):
            return Role.USE
        if kind == "shorthand_property_identifier_pattern":
            return self._binding(node)
        if kind not in ("identifier", "type_identifier") or not parent or parent.type in _IN_IMPORT:
            return Role.OTHER
        if parent.type in _BINDERS or (
            parent.type in _BINDING_FIELD and is_field(node, parent, _BINDING_FIELD[parent.type])
        ):
            return self._binding(node)
        if parent.type == "nested_type_identifier":
            return Role.TYPE if node.start_byte == parent.start_byte else Role.OTHER
        if parent.type == "export_specifier":
            statement = parent.parent and parent.parent.parent
            if node != items(parent)[0] or not statement or child(statement, "string"):
                return Role.OTHER
            return Role.TYPE if child(parent, "type") or child(statement, "type") else Role.USE
        if kind == "type_identifier":
            return (
                Role.OTHER
                if parent.type in _CLASSES | _TYPES and is_field(node, parent, "name")
                else Role.TYPE
            )
        while parent and parent.type == "member_expression":
            parent = parent.parent
        return Role.TYPE if parent and parent.type == "type_query" else Role.USE

    def _binding(self, node: Node) -> Role:
        """A name that is declared by a `require`, or as the symbol itself, hides nothing."""
        if self.owner(node).name == self.text(node):
            return Role.OTHER
        for outer in parents(node):
            if outer.type == "variable_declarator":
                return Role.OTHER if self._is_required(outer) else Role.BIND
            if not outer.type.endswith("pattern"):
                break
        return Role.BIND

    def _is_required(self, declarator: Node) -> bool:
        given = declarator.child_by_field_name("value")
        short = given is not None and given.end_byte - given.start_byte < 400
        return short and bool(
            re.fullmatch(r"(require|await import)\([^()]*\)(\.\w+)?", self.text(given))
        )

    def _statement(self, node: Node, whole: Node) -> list[str]:
        """Reads a top-level statement; gives the names that it defines."""
        kind = node.type
        if kind == "import_statement":
            self._import(node)
        elif kind == "export_statement":
            self._export(node)
        elif kind == "ambient_declaration":
            return self._statement(items(node)[0], whole)
        elif kind == "expression_statement" and items(node)[0].type == "assignment_expression":
            self._common_export(items(node)[0])
        elif kind in ("lexical_declaration", "variable_declaration"):
            names = []
            for found in items(node):
                name = self.field(found, "name")
                if DOTTED.fullmatch(name) and not self._is_required(found):
                    self._define(name, found.child_by_field_name("value"), found, whole)
                    names.append(name)
            return names
        elif kind in _FUNCTIONS | _CLASSES | _TYPES:
            name = self.field(node, "name") or "default"
            self._define(name, node, node, whole)
            return [name]
        return []

    def _define(self, name: str, given: Node | None, node: Node, whole: Node) -> None:
        """`node` declares `name` as `given`, inside the statement `whole`."""
        while given and given.type in WRAPPERS:
            given = items(given)[0]
        symbol = Symbol(name, "value", doc=self.comment_above(whole), public=False)
        kind = given.type if given else ""
        body = given and given.child_by_field_name("value" if "alias" in kind else "body")
        header = self.line(node.start_byte, (body or node).start_byte) if body else ""
        self.enter(symbol, node)
        if given and kind in _FUNCTIONS:
            symbol.kind = "function"
            symbol.signature = header or self.line(node.start_byte, node.end_byte).rstrip(";")
            self._parameter_types(given, symbol, None)
        elif given and body and kind in _CLASSES:
            symbol.kind, symbol.signature = "class", header
            self._class(given, body, symbol)
        elif (
            body and kind in _TYPES and body.type in ("interface_body", "object_type", "enum_body")
        ):
            symbol.kind, symbol.signature = "type", header.rstrip(" =")
            for member in items(body):
                field = self.field(member, "name") or self.text(member)
                symbol.fields.setdefault(field, self._declaration(field, member))
        else:
            symbol.kind = "type" if kind in _TYPES else "value"
            symbol.signature = self._declaration(name, node)
            symbol.value = value(given) if node.end_byte - node.start_byte < 4000 else None
            self._shorten(symbol, given)
        self.leave(node, self.source.top)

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
            given = member.child_by_field_name("value")
            function = given if given and given.type in _FUNCTIONS else member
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

    def _import(self, node: Node) -> None:
        required = child(node, "import_require_clause")
        module = self.field(required or node, "source")[1:-1]
        names = []
        for part in items(child(node, "import_clause")) + ([required] if required else []):
            if part.type == "identifier":
                names.append(("default", self.text(part)))
            elif part.type == "named_imports":
                names += self._specifiers(part)
            else:
                names.append(("", self.text(items(part)[0])))
        if names and self.source.language == "TypeScript":
            self._erasable.append(len(self.source.imports))
        self.source.imports.append(Import(module, tuple(names), not child(node, "type")))

    def _specifiers(self, clause: Node | None) -> list[tuple[str, str]]:
        pairs = ((self.field(item, "name"), self.field(item, "alias")) for item in items(clause))
        return [(name, alias or name) for name, alias in pairs]

    def _export(self, node: Node) -> None:
        exports = self.source.exports
        clause = child(node, "export_clause")
        if module := self.field(node, "source")[1:-1]:
            whole = child(node, "namespace_export")
            pairs = [("", self.text(whole.children[-1]))] if whole else self._specifiers(clause)
            # Passed on under a local name that no code in the file can use.
            exports.update({alias: f"<{alias}>" for _, alias in pairs})
            names = (
                [(name, f"<{alias}>") for name, alias in pairs] if clause or whole else [("*", "")]
            )
            types_only = self.text(node).startswith("export type ") or (
                bool(pairs and clause) and all(child(item, "type") for item in items(clause))
            )
            self.source.imports.append(Import(module, tuple(names), not types_only))
        elif clause:
            exports.update({alias: name for name, alias in self._specifiers(clause)})
        elif declared := node.child_by_field_name("declaration"):
            for name in self._statement(declared, node):
                exports["default" if child(node, "default") else name] = name
        elif child(node, "default", "="):
            self._export_value(
                "default" if child(node, "default") else "", items(node)[-1], node, node
            )

    def _common_export(self, node: Node) -> None:
        found = re.fullmatch(
            r"module\.exports|(?:module\.)?exports\.([\w$]+)", self.field(node, "left")
        )
        given = node.child_by_field_name("right")
        if found and given and node.parent:
            self._export_value(found[1] or "", given, node, node.parent)

    def _export_value(self, name: str, given: Node, node: Node, whole: Node) -> None:
        exports = self.source.exports
        found = value(given) if given.type != "object" else None
        if isinstance(found, Name):
            exports[name] = found.dotted
        elif (
            isinstance(found, Call)
            and found.function == "require"
            and isinstance(module := found.argument(0), str)
        ):
            exports[name] = f"<{name}>"
            self.source.imports.append(Import(module, (("", exports[name]),)))
        elif given.type == "object" and not name:
            for item in items(given):
                key = self.field(item, "key") or self.field(item, "name") or self.text(item)
                if DOTTED.fullmatch(key):
                    self._export_value(key, item.child_by_field_name("value") or item, item, item)
        else:
            local = name or "default"
            # `exports.a = wrap(a)` is another thing than the file's own `a`.
            local += "'" * (local in self.source.symbols)
            exports[name] = local
            self._define(local, given, node, whole)

    def _calls_to_import(self) -> None:
        """`require("x")`, `import("x")`, and the latter as a type."""
        for found in re.finditer(
            rb"""(require|import)\(\s*(?:/\*[^*]*\*/\s*)*["'`]([^"'`\n$]+)["'`]\s*[,)]""", self.code
        ):
            node = self.root.descendant_for_byte_range(*found.span(1))
            call = node and node.parent
            if not node or not call or node.type not in ("identifier", "type_identifier", "import"):
                continue
            if found[1] == b"require" and (
                call.type != "call_expression" or self.text(node) != "require"
            ):
                continue
            eager = found[1] == b"require" and not any(p.type in _FUNCTIONS for p in parents(call))
            module = found[2].decode(errors="replace")
            self.source.imports.append(Import(module, self._required_names(call), eager))

    def _required_names(self, call: Node) -> tuple[tuple[str, str], ...]:
        outer, member = call.parent, ""
        if outer and outer.type in ("member_expression", "await_expression"):
            member = self.field(outer, "property")
            outer = outer.parent
        if not outer or outer.type != "variable_declarator" or not self._is_required(outer):
            return ()
        target = items(outer)[0]
        if target.type == "identifier":
            return ((member, self.text(target)),)
        pairs = [
            (
                self.field(item, "key") or self.text(item),
                self.field(item, "value") or self.text(item),
            )
            for item in (items(target) if target.type == "object_pattern" else ())
        ]
        return tuple(
            (dotted(member, key), local) for key, local in pairs if DOTTED.fullmatch(local)
        )

    def _sites(self) -> None:
        for name in self.find(_SITES):
            node = name.parent
            if node and node.type == "member_expression":
                node = node.parent
            if node and node.parent and isinstance(call := value(node), Call):
                if call.receiver and call.receiver.function == "require":
                    call = self._through_require(call, call.receiver)
                owner = self.owner(node)
                scope = "" if owner.kind == "value" else owner.name
                declared = node.parent.type == "variable_declarator"
                target = self.field(node.parent, "name") if declared else ""
                args = [self._module_or(argument) for argument in call.args]
                call = Call(call.function, args, {}, call.receiver)
                self.source.sites += [
                    Site(each, scope, target) for each in self._looped(node, call)
                ]

    def _module_or(self, given: Value) -> Value:
        """Gives an inline `require("x")` a name, by which it can be followed."""
        if (
            isinstance(given, Call)
            and given.function == "require"
            and isinstance(module := given.argument(0), str)
        ):
            local = f"<{len(self.source.imports)}>"
            self.source.imports.append(Import(module, (("", local),), eager=False))
            return Name(local)
        return given

    def _through_require(self, call: Call, receiver: Call) -> Call:
        module = self._module_or(receiver)
        return (
            Call(dotted(module.dotted, call.verb), call.args) if isinstance(module, Name) else call
        )

    def _looped(self, node: Node, call: Call) -> list[Call]:
        """One call for each item, inside `list.forEach((item) => ...)` over a literal list."""
        function = next((p for p in parents(node) if p.type in _FUNCTIONS), None)
        loop = function and function.parent and function.parent.parent
        if call.verb == "use" and function and loop and loop.type == "call_expression":
            over, _, verb = self.field(loop, "function").rpartition(".")
            name = self.field(function, "parameter") or self.field(function, "parameters").strip(
                "()"
            )
            listed = self.source.symbols.get(over)
            if verb == "forEach" and listed and isinstance(listed.value, list):
                return unrolled(call, [name], listed.value)
        return [call]


_JS = tree_sitter_javascript.language
_TS = tree_sitter_typescript.language_typescript
JAVASCRIPT = Language(
    "JavaScript", dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), _JS), ScriptReader, ScriptLinker
)
TYPESCRIPT = Language(
    "TypeScript",
    {".ts": _TS, ".mts": _TS, ".cts": _TS, ".tsx": tree_sitter_typescript.language_tsx},
    ScriptReader,
    ScriptLinker,
)
