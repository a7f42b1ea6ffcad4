"""Reads Java."""

import tree_sitter_java
from tree_sitter import Node

from aspect_ci.kb.facts import Call, Import, SourceFile, Symbol
from aspect_ci.kb.languages.base import Language
from aspect_ci.kb.languages.nominal import METHODS, TYPES, NominalLinker, NominalReader
from aspect_ci.kb.languages.syntax import Role, child, is_field, items

_DECLARING = {
    *("formal_parameter", "catch_formal_parameter", "enhanced_for_statement", "resource"),
    *("variable_declarator", "instanceof_expression"),
}
_QUALIFIED = {"field_access", "method_reference", "scoped_type_identifier"}
_NAMING = {*TYPES, *METHODS, "enum_constant", "scoped_identifier", "package_declaration"}


class JavaReader(NominalReader):
    BASE_LISTS = ("superclass", "super_interfaces", "extends_interfaces")

    def other(self, node: Node, outer: Symbol, depth: int) -> None:
        name = self.text(child(node, "scoped_identifier", "identifier"))
        if node.type == "package_declaration":
            self.source.namespace = self.namespace = name
        elif node.type == "import_declaration":
            local = ("*", "") if child(node, "asterisk") else ("", name.rpartition(".")[2])
            self.source.imports.append(Import(name, (local,)))
        elif node.type == "enum_body_declarations":
            self.members(node, outer, depth)

    def annotations(self, node: Node) -> list[Node]:
        return [found for found in items(child(node, "modifiers")) if "annotation" in found.type]

    def annotation(self, node: Node) -> Call:
        call = Call(self.field(node, "name"))
        for item in items(node.child_by_field_name("arguments")):
            if item.type == "element_value_pair":
                call.keywords[self.field(item, "key")] = self.value(items(item)[-1])
            else:
                call.args.append(self.value(item))
        return call

    def role(self, node: Node) -> Role:
        parent = node.parent
        if node.type not in ("identifier", "type_identifier", "this") or parent is None:
            return Role.OTHER
        kind = parent.type
        if kind in _NAMING or (kind in _QUALIFIED and node.start_byte > parent.start_byte):
            return Role.OTHER
        if node.type == "type_identifier" or (
            "annotation" in kind and is_field(node, parent, "name")
        ):
            return Role.TYPE
        if kind in _DECLARING and is_field(node, parent, "name"):
            self.declare(node, parent.parent or parent if "declarator" in kind else parent)
            return Role.BIND
        if kind == "inferred_parameters" or is_field(node, parent, "parameters"):
            self.declare(node, parent)
            return Role.BIND
        called_on = kind == "method_invocation" and parent.child_by_field_name("object")
        if is_field(node, parent, "key") or (called_on and is_field(node, parent, "name")):
            return Role.OTHER
        return Role.USE


class JavaLinker(NominalLinker):
    def scopes(self, source: SourceFile) -> list[list[str]]:
        wildcards = [found.module for found in source.imports if found.names[0][0] == "*"]
        return [[source.namespace], wildcards]


LANGUAGE = Language("Java", {".java": tree_sitter_java.language}, JavaReader, JavaLinker)
