"""Reads what a source or test file defines, and the words and strings of its code."""

import inspect
import re
from dataclasses import dataclass, field

from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound
from tree_sitter import Node

from aspect_ci.common.text import decode
from aspect_ci.kb.languages import language_of
from aspect_ci.kb.parsing import parser_for
from aspect_ci.suite.touches import defined_by

_PARSED = ("Python", "TypeScript", "JavaScript")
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
_LONGEST_HEADING = 20  # lines
_STRINGS = ("string_content", "string_fragment", "regex_pattern")
_COMMENT_MARK = re.compile(r"^[ \t]*(/\*\*|\*/|\*|//[/!]?|#) ?|\*/\s*$", re.MULTILINE)
WORD = re.compile(r"[^\W\d][\w$]*")


@dataclass(frozen=True)
class Definition:
    signature: str  # its name, with any parameters and types
    doc: str = ""


@dataclass
class Outline:
    imports_names: bool  # whether another file has to import a top-level name to use it
    definitions: dict[tuple[str, ...], Definition] = field(default_factory=dict)  # by class, name
    strings: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)  # without those of comments


def _text(node: Node | None) -> str:
    return decode(node.text or b"") if node else ""


def _signature(name: str, node: Node) -> str:
    function = node.child_by_field_name("value") or node
    if not _FUNCTION.fullmatch(function.type):
        is_typed = node.type == "property_signature"
        return name + (_text(node.child_by_field_name("type")) if is_typed else "")
    listed = function.child_by_field_name("parameters")
    given = listed.named_children if listed else [function.child_by_field_name("parameter")]
    parameters = [_text(one) for one in given if one and one.type != "comment"]
    returned = _text(function.child_by_field_name("return_type"))
    arrow = " -> " if returned and not returned.startswith(":") else ""
    inside = ", ".join(one for one in parameters if one not in ("self", "cls"))
    return " ".join(f"{name}({inside}){arrow}{returned}".split())


def _is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and node.children[0].type == "string"


def _doc(node: Node) -> str:
    body = node.child_by_field_name("body")
    if body and body.named_children and _is_docstring(first := body.named_children[0]):
        return inspect.cleandoc(_text(first).lstrip("rRuU").strip("\"'"))
    while node.parent and node.parent.type in ("export_statement", "lexical_declaration"):
        node = node.parent
    above = _text(node.prev_named_sibling)
    return _COMMENT_MARK.sub("", above).strip() if above.startswith("/**") else ""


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


def _from_tree(path: str, root: Node) -> Outline:
    found = Outline(imports_names=True)
    pending: list[tuple[Node, tuple[str, ...], bool]] = [(root, (), False)]
    while pending:
        node, scope, local = pending.pop()
        kind = node.type
        if _is_docstring(node):
            continue
        if kind in _STRINGS:
            found.strings.append(_text(node))
        elif kind.endswith("identifier"):
            found.words.append(_text(node))
        if name := _defined(node, local, path):
            found.definitions[*scope, name] = Definition(_signature(name, node), _doc(node))
            scope = (*scope, name) if _CLASS.fullmatch(kind) else scope
        local = local or bool(_FUNCTION.fullmatch(kind))
        pending += [(child, scope, local) for child in reversed(node.named_children)]
    return found


def _heading(lines: list[str]) -> str:
    """A definition up to its body. Its parameters may take several lines."""
    heading = ""
    for line in lines:
        heading += f" {line}"
        if heading.count("(") <= heading.count(")"):
            break
    heading = re.sub(r"(?<=\() |,? (?=\))", "", " ".join(heading.split()))
    return re.split(r"\s*(?:\{$|\{ |=)", heading)[0]


def _from_tokens(path: str, text: str) -> Outline:
    """For any other language. A definition is a line, and its doc the comment above."""
    found = Outline(imports_names=False)
    try:
        lexer = get_lexer_for_filename(path, stripnl=False)
    except ClassNotFound:
        return found
    code = []
    for token_type, token in lexer.get_tokens(text):
        kind = str(token_type).removeprefix("Token.").removeprefix("Literal.")
        is_comment = bool(re.match(r"Comment(?!\.Preproc)|String\.Doc", kind))
        code.append("\n" * token.count("\n") if is_comment else token)
        if kind.startswith("Name"):
            found.words += WORD.findall(token)
        elif kind.startswith("String") and not is_comment:
            found.strings.append(token.strip("\"'`"))
    comment: list[str] = []
    lines = "".join(code).split("\n")
    for number, (line, written) in enumerate(zip(lines, text.split("\n"), strict=False)):
        for name in defined_by(line):
            signature = _heading(lines[number : number + _LONGEST_HEADING])
            doc = _COMMENT_MARK.sub("", "\n".join(comment)).strip()
            found.definitions[(name,)] = Definition(signature, doc)
        if not line.lstrip().startswith(("@", "#[")):
            comment = [*comment, written] if written.strip() and not line.strip() else []
    return found


def outline(path: str, data: bytes) -> Outline:
    language = language_of(path)
    if language and language.name in _PARSED:
        return _from_tree(path, parser_for(path, language).parse(data).root_node)
    return _from_tokens(path, decode(data))
