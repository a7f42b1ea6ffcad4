"""Reads Python. Not with `ast`, whose grammar is that of whichever interpreter runs us."""

import re

import tree_sitter_python
from tree_sitter import Node

from aspect_ci.kb.facts import Call, Import, Joined, Name, Site, Symbol, Value, dotted, unrolled
from aspect_ci.kb.languages.base import Language
from aspect_ci.kb.languages.python_imports import PythonLinker
from aspect_ci.kb.languages.syntax import (
    DEEPEST,
    DOTTED,
    Reader,
    Role,
    advice,
    child,
    declaration,
    is_field,
    items,
    parents,
    summary,
)

_BRANCHES = {
    *("if_statement", "elif_clause", "else_clause", "try_statement", "except_clause"),
    *("finally_clause", "with_statement", "block"),
}
_BINDERS = {
    *("parameters", "lambda_parameters", "typed_parameter", "pattern_list", "tuple_pattern"),
    *("list_pattern", "list_splat_pattern", "dictionary_splat_pattern", "as_pattern_target"),
}
_BINDING_FIELD = {
    **dict.fromkeys(("assignment", "for_statement", "for_in_clause"), "left"),
    **dict.fromkeys(("default_parameter", "typed_default_parameter", "named_expression"), "name"),
}
_SITES = (
    rb"(?:FastAPI|APIRouter|Flask|Blueprint|Router|include_router|register_blueprint|mount"
    rb"|add_url_rule|add_api_route|register|urlpatterns\.(?:append|extend)"
    rb"|add_typer|add_command|add_parser|connect|listen|add_middleware)\("
)
_DECORATOR_SITES = (
    rb"@[\w.]+\.(?:(?:get|post|put|patch|delete|head|options|\w*route|websocket)\("
    rb"|(?:command|group)\b)"
)
_TYPE = re.compile(
    r"([\w.]+)(?: \| None)?|(?:Annotated|Optional)\[\s*([\w.]+)\s*[,\]].*", re.DOTALL
)
_ASSIGNED = re.compile(rb"\n +((?:self\.)?)(\w+) = ([\w.]+)")
_WARNING = re.compile(r"(warnings\.)?warn\(.*DeprecationWarning", re.DOTALL)
_DEPRECATED = re.compile(r"\W*deprecated( alias| since| in|\W*[:.,\]-])", re.IGNORECASE)
_MAIN = re.compile(r"""__name__ *== *["']__main__["']""")


class PythonReader(Reader):
    SELF = ("self", "cls")

    def read(self) -> None:
        source = self.source
        source.top.doc = summary(self._docstring(self.root))
        self._block(self.root, source.top, 0)
        for keyword in self.find(rb"import\b"):
            if keyword.type == "import" and keyword.parent:
                self._import(keyword.parent)
        names = {(name, local) for found in source.imports for name, local in found.names}
        wanted = {local for _, local in names}
        for name in wanted & source.symbols.keys():
            # It is imported as well as set, so no one value is true.
            if source.symbols[name].kind == "value":
                source.symbols[name].signature = name
        if not source.test:
            self._sites()
            self.record_environment()
            self._assigned_types()
            for quote in self.find(rb"""["']\w+\.\w+\.[\w.]+["']"""):
                if quote.type == "string_start":
                    source.mentions.append(self.text(quote.next_sibling))
            for keyword in self.find(rb"raise "):
                if keyword.type == "raise":
                    self.record_raise(keyword, self.text(keyword.next_sibling).partition("(")[0])
            wanted.update(self.SELF, source.symbols, *(s.types for s in source.symbols.values()))
        self.record_uses(None if ("*", "") in names else wanted)

    def role(self, node: Node) -> Role:
        if node.type != "identifier" or (parent := node.parent) is None:
            return Role.OTHER
        kind = parent.type
        if kind in _BINDERS or (
            kind in _BINDING_FIELD and is_field(node, parent, _BINDING_FIELD[kind])
        ):
            owner = self.owner(node)
            at_top = owner.kind in ("module", "value") and owner.name == self.text(node)
            return Role.OTHER if at_top else Role.BIND
        if kind == "attribute":
            return Role.USE if node.start_byte == parent.start_byte else Role.OTHER
        if kind in ("function_definition", "class_definition"):
            return Role.BIND if self.owner(node).kind != "class" else Role.OTHER
        if kind in ("dotted_name", "aliased_import") or (
            kind == "keyword_argument" and node.start_byte == parent.start_byte
        ):
            return Role.OTHER
        return Role.USE

    def _block(self, block: Node, outer: Symbol, depth: int) -> None:
        for node in block.named_children if depth < DEEPEST else ():
            kind = node.type
            if kind == "expression_statement":
                inner = node.named_children[0]
                if inner.type in ("assignment", "augmented_assignment"):
                    self._assignment(inner, outer)
            elif kind in ("function_definition", "class_definition"):
                self._definition(node, node, outer, depth)
            elif kind == "decorated_definition":
                self._definition(node.named_children[-1], node, outer, depth)
            elif kind == "type_alias_statement":
                name = self.field(node, "left").partition("[")[0]
                text = declaration("", self.line(node.start_byte, node.end_byte), 300)
                self.add(Symbol(dotted(outer.name, name), "type", text), node, outer)
            elif kind == "if_statement" and _MAIN.fullmatch(self.field(node, "condition")):
                self.source.script = True
            elif kind in _BRANCHES:
                self._block(node, outer, depth + 1)

    def _definition(self, node: Node, whole: Node, outer: Symbol, depth: int) -> None:
        name = self.field(node, "name")
        body, colon = node.child_by_field_name("body"), child(node, ":")
        if body is None or colon is None or (self.source.test and name.startswith("test")):
            self.add(Symbol(dotted(outer.name, name), "function", public=False), whole, outer)
            return
        decorators = tuple(
            self._decorator(found) for found in whole.children if found.type == "decorator"
        )
        docstring = self._docstring(body)
        symbol = Symbol(
            dotted(outer.name, name),
            "method" if outer.kind == "class" else "function",
            self.line(node.start_byte, colon.start_byte),
            summary(docstring),
            public=not name.startswith("_") or name in ("__init__", "__call__"),
            decorators=decorators,
        )
        if not any(found.verb in ("overload", "setter") for found in decorators):
            self.record_deprecation(symbol.name, self._deprecation(symbol, body, docstring))
        earlier = self.source.symbols.get(symbol.name)
        if earlier and any(found.verb == "overload" for found in earlier.decorators):
            earlier.signature, earlier.doc = symbol.signature, symbol.doc
            earlier.decorators = decorators
        if node.type == "function_definition":
            symbol.gives = self._type_name(node.child_by_field_name("return_type"))
            self._parameter_types(node, self.add(symbol, whole, outer))
            return
        symbol.kind = "class"
        bases = (self.text(b).partition("[")[0] for b in items(child(node, "argument_list")))
        symbol.bases = tuple(base for base in bases if DOTTED.fullmatch(base))
        self._block(body, self.enter(symbol, whole), depth + 1)
        self.leave(whole, outer)

    def _deprecation(self, symbol: Symbol, body: Node, docstring: str) -> str | None:
        """From `@deprecated`, a warning that every call gives, or the docstring's first words."""
        calls = [call for call in symbol.decorators if call.verb == "deprecated"]
        if self.code.find(b"DeprecationWarning", body.start_byte, body.end_byte) >= 0:
            for statement in items(body)[:3]:
                if _WARNING.match(self.text(statement)):
                    call = self.value(statement.named_children[0])
                    calls += [call] if isinstance(call, Call) else []
                elif child(statement, "block"):
                    break  # It may return before the warning.
        if calls:
            message = calls[0].argument(0, "message", "reason")
            parts = message.parts if isinstance(message, Joined) else [message]
            return advice("".join(part if isinstance(part, str) else "…" for part in parts))
        return advice(docstring) if _DEPRECATED.match(docstring) else None

    def _type_name(self, annotation: Node | None) -> str:
        found = _TYPE.fullmatch(self.text(annotation).strip("\"'")) if annotation else None
        return (found[1] or found[2]) if found else ""

    def _parameter_types(self, node: Node, symbol: Symbol) -> None:
        for parameter in (
            items(node.child_by_field_name("parameters")) if ":" in symbol.signature else ()
        ):
            if declared := self._type_name(parameter.child_by_field_name("type")):
                symbol.types[self.text(parameter.named_children[0])] = declared

    def _assigned_types(self) -> None:
        """From `name = make(...)`, `self.name = make(...)` and `self.name = typed_parameter`."""
        for found in _ASSIGNED.finditer(self.code):
            node = self.root.descendant_for_byte_range(found.start(1), found.end(3))
            if node is None or node.type != "assignment":
                continue
            owner, right = self.owner(node), node.children[-1]
            if owner.kind not in ("function", "method"):
                continue
            given = found[3].decode()
            if right.type != "call" or self.field(right, "function") != given:
                given = owner.types.get(self.text(right), "")
            elif given.partition(".")[0] in (*self.SELF, *owner.types):
                given = ""
            if found[1]:
                owner = self.source.symbols.get(owner.name.rpartition(".")[0], owner)
            name = found[2].decode()
            # A local of no known type needs no entry; a field does, to cancel another guess.
            if given or found[1]:
                owner.types[name] = given if owner.types.get(name, given) == given else ""

    def _assignment(self, node: Node, outer: Symbol) -> None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if left is None or left.type != "identifier":
            return
        name = self.text(left)
        if name == "__all__" and isinstance(names := self.value(right), list):
            earlier_names = self.source.public_names or []
            self.source.public_names = earlier_names + [n for n in names if isinstance(n, str)]
        routes = "patterns" in name or "urls" in name
        small = node.end_byte - node.start_byte < 600
        value = self.value(right) if small or routes else None
        if routes and outer.kind == "module":
            self.source.sites.append(Site(Call("=", [value]), "", name))
        if node.type == "augmented_assignment":
            return
        text = self.line(node.start_byte, min(node.end_byte, node.start_byte + 2000))
        if outer.kind == "class":
            outer.fields.setdefault(name, declaration(name, text))
            if isinstance(value, str):
                self.source.constants[dotted(outer.name, name)] = value
        elif earlier := self.source.symbols.get(name):
            # Set more than once, so no one value is true.
            if earlier.kind == "value" and earlier.value != value:
                earlier.signature, earlier.value = name, None
            self.add(earlier, node, outer)
        else:
            public = not name.startswith("_")
            symbol = Symbol(name, "value", declaration(name, text), public=public, value=value)
            symbol.gives = self._type_name(right) if "= Annotated[" in text else ""
            self.add(symbol, node, outer)

    def _docstring(self, body: Node) -> str:
        first = body.named_child(0) if body.named_child_count else None
        while first and first.is_extra:
            first = first.next_named_sibling
        if self.source.test or first is None or first.type != "expression_statement":
            return ""
        return self.text(child(child(first, "string"), "string_content"))

    def _decorator(self, node: Node) -> Call:
        value = self.value(node.named_children[0])
        if isinstance(value, Call):
            return value
        return Call(value.dotted if isinstance(value, Name) else "")

    def _import(self, node: Node) -> None:
        eager = not any(self._defers(outer, node) for outer in parents(node))
        names = []
        for found in node.children_by_field_name("name"):
            name = "".join(self.text(found.child_by_field_name("name") or found).split())
            names.append((name, self.field(found, "alias")))
        if node.type == "import_statement":
            for name, alias in names:
                package = name.partition(".")[0]
                if alias or package == name:
                    self.source.imports.append(Import(name, (("", alias or name),), eager))
                else:
                    self.source.imports.append(Import(name, ((".", package),), eager))
        elif node.type == "import_from_statement":
            module = "".join(self.field(node, "module_name").split())
            pairs = tuple((name, alias or name) for name, alias in names) or (("*", ""),)
            self.source.imports.append(Import(module, pairs, eager))

    def _defers(self, outer: Node, node: Node) -> bool:
        """Whether `outer` keeps `node` from running when the module is imported."""
        if outer.type not in ("if_statement", "elif_clause"):
            return outer.type == "function_definition"
        condition = self.field(outer, "condition")
        branch = outer.child_by_field_name("consequence")
        inside = branch is not None and node.start_byte < branch.end_byte
        if re.fullmatch(r"not (\w+\.)?TYPE_CHECKING", condition):
            return not inside
        never = re.match(r"((\w+\.)?TYPE_CHECKING|False|MYPY)($| and )", condition)
        return inside and bool(never or _MAIN.fullmatch(condition))

    def _sites(self) -> None:
        for name in self.find(_SITES):
            node = name.parent
            if node and node.type == "attribute":
                node = node.parent
            if node and node.parent and isinstance(call := self.value(node), Call):
                assigned = node.parent.type == "assignment"
                owner = self.owner(node)
                scope = "" if owner.kind == "value" else owner.name
                target = self.field(node.parent, "left") if assigned else ""
                self.source.sites += [Site(c, scope, target) for c in self._looped(node, call)]
        for at in self.find(_DECORATOR_SITES):
            if at.parent and at.parent.type == "decorator" and (whole := at.parent.parent):
                handler = self.field(whole.named_children[-1], "name")
                scope = self.owner(at).name
                call = self._decorator(at.parent)
                self.source.sites.append(Site(call, "" if scope == handler else scope, handler))

    def _looped(self, node: Node, call: Call) -> list[Call]:
        """One call for each item, inside a loop over a literal list."""
        loop = next((outer for outer in parents(node) if outer.type == "for_statement"), None)
        over = self.value(loop.child_by_field_name("right")) if loop else None
        if isinstance(over, Name) and over.dotted in self.source.symbols:
            over = self.source.symbols[over.dotted].value
        if loop and isinstance(over, list):
            return unrolled(call, re.findall(r"\w+", self.field(loop, "left")), over)
        return [call]

    def value(self, node: Node | None, depth: int = 0) -> Value:
        if node is None or depth > DEEPEST:
            return None
        kind = node.type
        if kind in ("identifier", "attribute", "true", "false"):
            return Name(text) if DOTTED.fullmatch(text := self.text(node)) else None
        if kind == "string":
            raw = "r" in self.text(node.children[0]).lower()
            parts = [
                self.value(part.named_children[0], depth + 1)
                if part.type == "interpolation"
                else (self.text(part) if raw else self.text(part).replace("\\\\", "\\"))
                for part in node.named_children[1:-1]
            ] or [""]
            return parts[0] if len(parts) == 1 else Joined(parts)
        if kind == "call":
            return self._call(node, depth)
        if kind in ("list", "tuple", "set", "expression_list"):
            return [self.value(item, depth + 1) for item in items(node)]
        if kind in ("parenthesized_expression", "list_splat"):
            return self.value(items(node)[0], depth + 1)
        if kind == "concatenated_string" or (kind == "binary_operator" and child(node, "+")):
            return Joined([self.value(item, depth + 1) for item in items(node)])
        return None

    def _call(self, node: Node, depth: int) -> Call | None:
        called = node.children[0]
        # `wrapper(options)(view)` counts as `wrapper(view)`.
        function = self.text(called.children[0] if called.type == "call" else called)
        if not DOTTED.fullmatch(function):
            return None
        call = Call(function)
        for item in items(child(node, "argument_list")):
            if item.type == "keyword_argument":
                value = self.value(item.child_by_field_name("value"), depth + 1)
                call.keywords[self.field(item, "name")] = value
            elif item.type == "dictionary_splat":
                call.keywords["**"] = None
            else:
                call.args.append(self.value(item, depth + 1))
        return call


LANGUAGE = Language("Python", {".py": tree_sitter_python.language}, PythonReader, PythonLinker)
