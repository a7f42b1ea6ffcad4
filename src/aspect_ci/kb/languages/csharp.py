"""Reads C#."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import tree_sitter_c_sharp
from tree_sitter import Node

from aspect_ci.kb.facts import Call, Import, SourceFile, Symbol, dotted
from aspect_ci.kb.files import ancestors
from aspect_ci.kb.languages.base import Language
from aspect_ci.kb.languages.nominal import METHODS, TYPES, NominalLinker, NominalReader
from aspect_ci.kb.languages.syntax import Role, child, is_field, items

_DECLARING = {
    *("parameter", "variable_declarator", "property_declaration", "declaration_pattern"),
    *("declaration_expression", "catch_declaration", "from_clause"),
}
_TYPE_LISTS = {"base_list", "type_argument_list"}
_EVERYWHERE = "global"
# Ends the name of a generic type: in C#, `List` and `List<T>` are unrelated.
_GENERIC = "<>"


class CSharpReader(NominalReader):
    BASE_LISTS = ("base_list",)

    def other(self, node: Node, outer: Symbol, depth: int) -> None:
        source = self.source
        if node.type == "using_directive":
            reach = _EVERYWHERE if child(node, "global") else ""
            name = self.text(items(node)[-1]).removeprefix("global::")
            source.imports.append(Import(name, ((reach, self.field(node, "name")),)))
        elif node.type == "file_scoped_namespace_declaration":
            source.namespace = self.namespace = self.field(node, "name")
            self.members(node, outer, depth)
        elif node.type == "namespace_declaration":
            around = self.namespace
            source.namespace = self.namespace = dotted(around, self.field(node, "name"))
            self.members(node.child_by_field_name("body"), outer, depth)
            self.namespace = around
        elif node.type == "global_statement":
            source.script = True
        elif node.type.startswith("preproc_"):
            self.members(node, outer, depth)

    def type_name(self, text: str) -> str:
        name = super().type_name(text)
        return name + _GENERIC if name and "<" in text else name

    def annotations(self, node: Node) -> list[Node]:
        return [found for found in node.children if found.type == "attribute_list"]

    def calls(self, node: Node) -> Iterator[Call]:
        found = (item for group in self.annotations(node) for item in items(group))
        return (self.annotation(item) for item in found if item.type == "attribute")

    def annotation(self, node: Node) -> Call:
        call = Call(self.field(node, "name").removesuffix("Attribute"))
        for item in items(child(node, "attribute_argument_list")):
            if named := re.match(r"(\w+) *[=:]", self.text(item)):
                call.keywords[named[1]] = self.value(items(item)[-1])
            else:
                call.args.append(self.value(items(item)[-1]))
        return call

    def role(self, node: Node) -> Role:
        parent = node.parent
        if node.type == "implicit_parameter":
            self.declare(node, node)
            return Role.BIND
        if node.type not in ("identifier", "this") or parent is None:
            return Role.OTHER
        whole = node
        while parent.type in ("generic_name", "qualified_name") and parent.parent:
            if parent.start_byte < node.start_byte:
                return Role.OTHER
            whole, parent = parent, parent.parent
        kind = parent.type
        if node.next_sibling and node.next_sibling.type == "type_argument_list":
            # Where a type is named, not a method.
            if kind != "invocation_expression" and not is_field(whole, parent, "name"):
                self.owner(node).uses.add(self.text(node) + _GENERIC)
            return Role.OTHER
        if kind == "attribute":
            self.owner(node).uses.add(self.text(whole) + "Attribute")
        if kind in _TYPE_LISTS or kind == "attribute" or is_field(whole, parent, "type", "returns"):
            return Role.TYPE
        if (kind in _DECLARING and is_field(whole, parent, "name")) or (
            kind == "foreach_statement" and is_field(whole, parent, "left")
        ):
            self.declare(node, parent.parent or parent if "declarator" in kind else parent)
            return Role.BIND
        assigned = kind == "assignment_expression" and is_field(whole, parent, "left")
        labelled = whole.next_sibling is not None and whole.next_sibling.type in ("=", ":")
        if assigned or kind == "using_directive" or is_field(whole, parent, "name"):
            return Role.OTHER
        if labelled and kind in (
            "anonymous_object_creation_expression",
            "subpattern",
            "with_initializer",
        ):
            return Role.OTHER
        return Role.OTHER if kind in TYPES | METHODS else Role.USE


class CSharpLinker(NominalLinker):
    def type_key(self, symbol: Symbol) -> str:
        short = re.escape(symbol.name.rpartition(".")[2])
        generic = re.match(rf"[^:(]* {short}<", symbol.signature)
        return symbol.name + _GENERIC if generic else symbol.name

    def scopes(self, source: SourceFile) -> list[list[str]]:
        usings = [found.module for found in source.imports if not found.names[0][1]]
        usings += self._global_usings.get(self._project_of(source.path), [])
        own = [source.namespace, *self.enclosing(source.namespace)]
        return [*([name] for name in own), usings]

    @cached_property
    def _projects(self) -> set[str]:
        return {path.rpartition("/")[0] for path in self.files if path.endswith(".csproj")}

    def _project_of(self, path: str) -> str:
        return next((folder for folder in ancestors(path) if folder in self._projects), "")

    @cached_property
    def _global_usings(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for source in self.sources:
            for using in source.imports:
                if using.names == ((_EVERYWHERE, ""),):
                    found[self._project_of(source.path)].append(using.module)
        return found


LANGUAGE = Language("C#", {".cs": tree_sitter_c_sharp.language}, CSharpReader, CSharpLinker)
