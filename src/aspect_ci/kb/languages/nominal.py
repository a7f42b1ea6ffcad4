"""What Java and C# share: types declared in namespaces, and found by name, not by file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from tree_sitter import Node

from aspect_ci.kb.facts import Call, Name, Ref, SourceFile, Symbol, Value, dotted
from aspect_ci.kb.files import ancestors
from aspect_ci.kb.languages.base import Linker
from aspect_ci.kb.languages.syntax import DEEPEST, DOTTED, Reader, advice, child, declaration, items

TYPES = {
    *("class_declaration", "interface_declaration", "enum_declaration", "record_declaration"),
    *("struct_declaration", "annotation_type_declaration", "delegate_declaration"),
}
METHODS = {"method_declaration", "constructor_declaration"}
_FIELDS = {
    *("field_declaration", "property_declaration", "constant_declaration", "enum_constant"),
    "enum_member_declaration",
}


class NominalReader(Reader):
    BARE_FIELDS = True
    # The one being read.
    namespace = ""
    # The nodes that hold a type's bases.
    BASE_LISTS: ClassVar[tuple[str, ...]]

    def read(self) -> None:
        self.members(self.root, self.source.top, 0)
        self.record_throws("object_creation_expression", "type")
        self.record_environment()
        self.record_uses(None)

    def type_name(self, text: str) -> str:
        """`List` for `List<Item>?`, and "" for an array or anything else without a plain name."""
        name = text.partition("<")[0].rstrip("?")
        return name if DOTTED.fullmatch(name) and not text.endswith("]") and name != "var" else ""

    def annotations(self, node: Node) -> list[Node]:
        raise NotImplementedError

    def annotation(self, node: Node) -> Call:
        raise NotImplementedError

    def members(self, body: Node | None, outer: Symbol, depth: int) -> None:
        for node in items(body) if depth < DEEPEST else ():
            if node.type in TYPES:
                self._type(node, outer, depth)
            elif node.type in METHODS:
                self._method(node, outer)
            elif node.type in _FIELDS:
                self._field(node, outer)
            else:
                self.other(node, outer, depth + 1)

    def other(self, node: Node, outer: Symbol, depth: int) -> None:
        """Reads what is no type, method or field: an import, or something that holds members."""
        raise NotImplementedError

    def declare(self, name: Node, holder: Node) -> None:
        """Notes the type of the variable, parameter or field that `holder` declares."""
        types = self.owner(name).types
        declared = self.type_name(self.field(holder, "type"))
        if made := re.search(r"^\w+ = new ([\w.]+)\(", self.text(name.parent)[:200]):
            declared = declared or made[1]
        variable = self.text(name)
        types[variable] = declared if types.get(variable, declared) == declared else ""

    def _header(self, node: Node, end: int) -> str:
        """A declaration up to `end`, without the annotations that it starts with."""
        start = node.start_byte
        for found in self.annotations(node):
            if not self.code[start : found.start_byte].strip():
                start = found.end_byte
        return self.line(start, end).rstrip("; ")

    def _symbol(self, node: Node, outer: Symbol) -> Symbol:
        body = node.child_by_field_name("body") or child(node, "arrow_expression_clause")
        header = self._header(node, body.start_byte if body else node.end_byte)
        if initializer := child(node, "constructor_initializer"):
            header = self._header(node, initializer.start_byte)
        return Symbol(
            dotted(outer.name, self.field(node, "name")),
            "method",
            header.removeprefix("public "),
            self.comment_above(node),
            public=not re.search(r"\b(private|protected)\b", header.partition("(")[0]),
            decorators=tuple(self.calls(node)),
        )

    def calls(self, node: Node) -> Iterator[Call]:
        return map(self.annotation, self.annotations(node))

    def _deprecation(self, node: Node) -> str | None:
        tagged = self.deprecation_above(node)
        for call in self.calls(node):
            if call.verb in ("Deprecated", "Obsolete"):
                message = call.argument(0)
                return advice(message) if isinstance(message, str) else tagged or ""
        return tagged

    def _type(self, node: Node, outer: Symbol, depth: int) -> None:
        symbol = self._symbol(node, outer)
        symbol.kind, symbol.namespace = "class", self.namespace
        self.record_deprecation(symbol.name, self._deprecation(node))
        bases = [
            base
            for holder in node.children
            if holder.type in self.BASE_LISTS
            for base in items(child(holder, "type_list") or holder)
        ]
        symbol.bases = tuple(
            filter(None, (self.type_name(self.text(b).partition("(")[0]) for b in bases))
        )
        self.members(node.child_by_field_name("body"), self.enter(symbol, node), depth + 1)
        self.leave(node, outer)

    def _method(self, node: Node, outer: Symbol) -> None:
        symbol = self._symbol(node, outer)
        self.record_deprecation(symbol.name, self._deprecation(node))
        first = self.add(symbol, node, outer)
        if first is not symbol:
            first.decorators += symbol.decorators
            # The comment on one overload need not hold for the next.
            if symbol.public and first.public:
                first.signature, first.doc = f"{first.signature}; {symbol.signature}", ""
            elif symbol.public:
                first.signature, first.doc, first.public = symbol.signature, symbol.doc, True
        self.source.script |= bool(re.search(r"\bstatic\b.* [Mm]ain\(", symbol.signature))

    def _field(self, node: Node, outer: Symbol) -> None:
        holder = child(node, "variable_declaration") or node
        declarators = [c for c in holder.children if c.type == "variable_declarator"] or [node]
        end = child(node, "accessor_list", "arrow_expression_clause", "class_body")
        text = self._header(node, end.start_byte if end else node.end_byte)
        name = self.field(declarators[0], "name")
        self.record_deprecation(dotted(outer.name, name), self._deprecation(node))
        if "serialVersionUID" not in text:
            short = re.sub(r"^(public|private|protected) ", "", text)
            outer.fields[name] = declaration(name, short)
        if re.search(r"\b(const|final)\b", text):
            for found in declarators:
                constant = dotted(outer.name, self.field(found, "name"))
                self.source.constants[constant] = self.value(items(found)[-1])

    def value(self, node: Node) -> Value:
        text = self.text(node)
        if node.type == "element_value_array_initializer":
            return [self.value(item) for item in items(node) if item.type != node.type]
        if node.type in ("string_literal", "verbatim_string_literal"):
            return text.lstrip("@")[1:-1]
        return Name(text) if DOTTED.fullmatch(text) else None


class NominalLinker(Linker):
    def __init__(self, root: Path, files: frozenset[str], sources: list[SourceFile]) -> None:
        super().__init__(root, files, sources)
        self._types: dict[str, list[Ref]] = defaultdict(list)
        for source in sources:
            for name, symbol in source.symbols.items():
                if symbol.kind == "class":
                    full = dotted(symbol.namespace, self.type_key(symbol))
                    self._types[full].append(Ref(source.path, name))
        self._namespaces = {above for name in self._types for above in self.enclosing(name)}

    @staticmethod
    def enclosing(name: str) -> list[str]:
        return [above.replace("/", ".") for above in ancestors(name.replace(".", "/"))]

    def type_key(self, symbol: Symbol) -> str:
        """The name that code knows a type by."""
        return symbol.name

    def scopes(self, source: SourceFile) -> list[list[str]]:
        """The namespaces in which a bare name is looked for: each group before the next."""
        raise NotImplementedError

    def link(self, source: SourceFile) -> None:
        aliases = {}
        for found in source.imports:
            if self.is_outside(found.module):
                source.packages.add(found.module)
            aliases.update({local: found.module for _, local in found.names if local})
        scopes = self.scopes(source)
        for local, full in aliases.items():
            outside = Ref("", full) if self.is_outside(full) else None
            self._bind(source, local, self._qualified(source, full) or outside)
        for symbol in (source.top, *source.symbols.values()):
            for use in sorted(symbol.uses):
                head = use.partition(".")[0]
                if head in source.symbols or head in source.bindings:
                    continue
                if nested := self._nested(source, symbol, head):
                    symbol.uses.add(dotted(nested, use))
                elif named := self._in_scope(source, scopes, head):
                    self._bind(source, head, named)
                elif "." in use and (ref := self._by_namespace(source, scopes, use)):
                    local = f"<{len(source.bindings)}>"
                    self._bind(source, local, ref)
                    symbol.uses.add(local)

    def library(self, imported: str) -> str:
        parts = imported.split(".")
        named = 1 if parts[0][:1].isupper() and parts[0] != "Microsoft" else 2
        return "" if parts[0] in ("java", "System") else ".".join(parts[:named])

    def is_outside(self, name: str) -> bool:
        known = name in self._namespaces or name in self._types
        return not known and not any(above in self._types for above in self.enclosing(name))

    def _bind(self, source: SourceFile, name: str, ref: Ref | None) -> None:
        source.bind(name, ref)
        # Types load when first used, so these edges form no load-time cycle.
        if ref and ref.path:
            source.depend(ref.path, eager=False)

    def _nested(self, source: SourceFile, symbol: Symbol, name: str) -> str:
        holders = (symbol.name, *self.enclosing(symbol.name))
        inner = ((holder, source.symbols.get(dotted(holder, name))) for holder in holders if holder)
        return next((holder for holder, found in inner if found and found.kind == "class"), "")

    def _in_scope(self, source: SourceFile, scopes: list[list[str]], name: str) -> Ref | None:
        for group in scopes:
            found = {full for scope in group if (full := dotted(scope, name)) in self._types}
            if found:
                return self._closest(source, found.pop()) if len(found) == 1 else None
        return None

    def _by_namespace(self, source: SourceFile, scopes: list[list[str]], use: str) -> Ref | None:
        """A name that is written with its namespace, or the end of it."""
        head = use.partition(".")[0]
        for scope in ("", *(group[0] for group in scopes if len(group) == 1)):
            if dotted(scope, head) in self._namespaces:
                return self._qualified(source, dotted(scope, use))
        return None

    def _qualified(self, source: SourceFile, name: str) -> Ref | None:
        for full in (name, *self.enclosing(name)):
            if full in self._types and (ref := self._closest(source, full)):
                return Ref(ref.path, ref.name + name.removeprefix(full))
        return None

    def _closest(self, source: SourceFile, full: str) -> Ref | None:
        """Of several types with one full name, the one in the same part of the tree."""
        refs = self._types[full]
        if len(refs) == 1:
            return refs[0]
        own = set(ancestors(source.path))
        shared = [len(own.intersection(ancestors(ref.path))) for ref in refs]
        best = [ref for ref, length in zip(refs, shared, strict=True) if length == max(shared)]
        return best[0] if len(best) == 1 else None
