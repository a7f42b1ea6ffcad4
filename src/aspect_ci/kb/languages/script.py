"""Reads JavaScript and TypeScript, as ES modules or CommonJS."""

import re

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from aspect_ci.common.text import decode
from aspect_ci.kb.facts import Call, Import, Name, dotted
from aspect_ci.kb.languages.base import Language
from aspect_ci.kb.languages.script_definitions import CLASSES, FUNCTIONS, TYPES, DefinitionReader
from aspect_ci.kb.languages.script_imports import ScriptLinker
from aspect_ci.kb.languages.script_repair import repair
from aspect_ci.kb.languages.script_sites import record_sites
from aspect_ci.kb.languages.script_values import value
from aspect_ci.kb.languages.syntax import (
    DOTTED,
    Role,
    child,
    is_field,
    items,
    parents,
)

_BINDERS = {"formal_parameters", "rest_pattern", "array_pattern"}
_BINDING_FIELD = {
    **dict.fromkeys(("required_parameter", "optional_parameter"), "pattern"),
    **dict.fromkeys(("catch_clause", "arrow_function"), "parameter"),
    **dict.fromkeys(("assignment_pattern", "for_in_statement"), "left"),
    **dict.fromkeys(("variable_declarator", "function_declaration", "type_parameter"), "name"),
    "pair_pattern": "value",
}
_IN_IMPORT = {"import_specifier", "import_clause", "namespace_import", "import_require_clause"}


class ScriptReader(DefinitionReader):
    repair = staticmethod(repair)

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
            record_sites(self)
            self.record_environment()
            self.record_throws("new_expression", "constructor")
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
                if parent.type in CLASSES | TYPES and is_field(node, parent, "name")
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
                    self.define(name, found.child_by_field_name("value"), found, whole)
                    names.append(name)
            return names
        elif kind in FUNCTIONS | CLASSES | TYPES:
            name = self.field(node, "name") or "default"
            self.define(name, node, node, whole)
            return [name]
        return []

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
            self.define(local, given, node, whole)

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
            eager = found[1] == b"require" and not any(p.type in FUNCTIONS for p in parents(call))
            module = decode(found[2])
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
