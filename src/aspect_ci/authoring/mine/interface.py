"""What a commit's tests rely on that nobody could guess: new names, and new messages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node, Parser

from aspect_ci.common.text import decode
from aspect_ci.kb.languages import language_of
from aspect_ci.kb.parsing import parser_for
from aspect_ci.records.suite import Files, Tree

_READ = ("Python", "TypeScript", "JavaScript")
_FUNCTION = re.compile(r"(generator_)?function_\w+|method_definition|arrow_function|lambda")
_CLASS = re.compile(
    r"(\w+_)?class_(definition|declaration)|(interface|enum|type_alias)_declaration"
)
_FIELD = (
    "variable_declarator",
    "property_signature",
    "public_field_definition",
    "field_definition",
)
_ASSIGNED = re.compile(r"(?:(?:self|this|(?:module\.)?exports)\.)([\w$]+)|([\w$]+)")
_TEXT = ("string_content", "string_fragment")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[sdr]")
_WORD = re.compile(r"[^\W\d][\w$]*")
_SHORTEST_TEXT = 8
_MOST = 12


@dataclass
class _Contents:
    names: dict[tuple[str, ...], list[str] | None] = field(default_factory=dict)  # to parameters
    texts: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)  # of its code, without comments


@dataclass(frozen=True)
class Interface:
    expectations: tuple[str, ...]
    new_names: frozenset[str]  # all that the commit defines, which a KB should not know


def _text(node: Node | None) -> str:
    return decode(node.text) if node and node.text else ""


def _parameters(function: Node) -> list[str]:
    """Names only: types and defaults would quote the solution."""
    listed = function.child_by_field_name("parameters")
    found = []
    for node in listed.named_children if listed else ():
        text = _text(node.child_by_field_name("pattern") or node)
        if text.startswith("{"):
            found += re.findall(r"[{,]\s*([\w$]+)", text)
        elif (name := re.match(r"[*.]*[\w$]*", text)) and name[0] not in ("", "self", "cls"):
            found.append(name[0])
    return found


def _defined(node: Node, local: bool, path: str) -> str:
    """The name that this node gives to something that other files can reach."""
    if node.type in ("assignment", "assignment_expression"):
        found = _ASSIGNED.fullmatch(_text(node.child_by_field_name("left")))
        return (found[1] or ("" if local else found[2])) if found else ""
    if local:
        return ""
    imported = node.parent is not None and node.parent.type == "import_from_statement"
    if node.type == "export_specifier" or (imported and path.endswith("__init__.py")):
        is_module = node.parent and node == node.parent.child_by_field_name("module_name")
        return "" if is_module or not node.is_named else _text(node).split()[-1]
    if node.type in _FIELD or _FUNCTION.fullmatch(node.type) or _CLASS.fullmatch(node.type):
        return _text(node.child_by_field_name("name") or node.child_by_field_name("property"))
    return ""


def _parser(path: str) -> Parser | None:
    language = language_of(path)
    return parser_for(path, language) if language and language.name in _READ else None


def _read(path: str, data: bytes) -> _Contents:
    found = _Contents()
    parser = _parser(path)
    if parser is None:
        found.words = _WORD.findall(decode(data))
        return found
    pending: list[tuple[Node, tuple[str, ...], bool]]
    pending = [(parser.parse(data).root_node, (), False)]
    while pending:
        node, scope, local = pending.pop()
        kind = node.type
        if kind == "expression_statement" and node.children[0].type == "string":
            continue  # a docstring
        if kind in _TEXT:
            found.texts.append(_text(node))
        elif kind.endswith("identifier"):
            found.words.append(_text(node))
        if name := _defined(node, local, path):
            function = node.child_by_field_name("value") or node
            is_function = _FUNCTION.fullmatch(function.type)
            found.names[*scope, name] = _parameters(function) if is_function else None
            scope = (*scope, name) if _CLASS.fullmatch(kind) else scope
        local = local or bool(_FUNCTION.fullmatch(kind))
        pending += [(child, scope, local) for child in reversed(node.named_children)]
    return found


def _versions(tree: Tree, files: Files) -> Iterator[tuple[str, bytes, bytes]]:
    for path, after in files.items():
        file = tree.path / path
        there = file.is_file() and not file.is_symlink()
        yield path, file.read_bytes() if there else b"", after or b""


def _names(old: _Contents, new: _Contents, used: set[str]) -> Iterator[str]:
    """Those that are new or have new parameters, and that the new tests mention."""
    for place, parameters in new.names.items():
        fresh = {p.lstrip("*.") for p in set(parameters or ()) - set(old.names.get(place) or ())}
        called = place[-2] if place[1:] and place[-1] in ("__init__", "constructor") else place[-1]
        if (called in used) if place not in old.names else (fresh and used & {called, *fresh}):
            yield ".".join(place) + ("" if parameters is None else f"({', '.join(parameters)})")


def _messages(written: list[str], wanted: list[str], earlier: str) -> Iterator[str]:
    for text in (piece.strip() for whole in written for piece in _PLACEHOLDER.split(whole)):
        for other in (other.strip() for other in wanted):
            shared = min(text, other, key=len)
            telling = len(shared) >= _SHORTEST_TEXT and " " in shared and shared not in earlier
            if telling and (text in other or other in text):
                yield f"The tests look for the text `{shared}`."


def interface_of(tree: Tree, source: Files, tests: Files, new_tests: str) -> Interface:
    """`new_tests` holds the lines that the commit adds to its tests."""
    in_tests = [_read(path, after) for path, _, after in _versions(tree, tests)]
    added = set(_WORD.findall(new_tests))
    used = added & {word for found in in_tests for word in (*found.words, *found.texts)}
    used |= added & {text.rpartition(".")[2] for found in in_tests for text in found.texts}
    wanted = list({t: None for found in in_tests for t in found.texts if t in new_tests})
    names: list[str] = []
    texts: list[str] = []
    defined: set[str] = set()
    versions = list(_versions(tree, source))
    earlier = "\n".join(decode(before) for _, before, _ in versions)
    known = set(_WORD.findall(earlier))
    for path, before, after in versions:
        old, new = _read(path, before), _read(path, after)
        texts += _messages(sorted(set(new.texts) - set(old.texts)), wanted, earlier)
        defined |= {place[-1] for place in new.names} - known
        found = list(_names(old, new, used))
        if _parser(path) is None:
            found = sorted(used.intersection(new.words) - known)[:_MOST]
        if found:
            listed = ", ".join(f"`{name}`" for name in found)
            names.append(f"The tests expect {path} to have {listed}.")
    return Interface((*names, *list(dict.fromkeys(texts))[:_MOST]), frozenset(defined))
