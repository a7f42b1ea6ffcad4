"""Gives a file's syntax tree, within limits of size, depth and effort."""

import posixpath
from collections.abc import Callable
from functools import cache

import tree_sitter

from aspect_ci.kb import LARGEST_FILE
from aspect_ci.kb.languages.base import Language

DEEPEST_TREE = 500
_CHUNK = 1024
_MOST_READINGS = 64  # of each chunk, on average
_SPARE_READINGS = 4096


@cache
def _grammar(load: Callable[[], object]) -> tree_sitter.Language:
    return tree_sitter.Language(load())


def parser_for(path: str, language: Language) -> tree_sitter.Parser:
    return tree_sitter.Parser(_grammar(language.grammars[posixpath.splitext(path)[1]]))


def _parse(parser: tree_sitter.Parser, code: bytes) -> tree_sitter.Node | None:
    """None if the lexer keeps going back over the text, which takes quadratic time.

    Readings are counted, not seconds, so that every machine skips the same files.
    """
    left = _SPARE_READINGS + _MOST_READINGS * len(code) // _CHUNK

    def read(start: int, _: tree_sitter.Point) -> bytes:
        nonlocal left
        left -= 1
        return code[start : start + _CHUNK] if left >= 0 else b""

    tree = parser.parse(read)
    if left < 0:
        return None
    # This reuses the tree, and has its nodes take their text from `code` and not from `read`.
    return (tree if tree.root_node.has_error else parser.parse(code, tree)).root_node


def syntax_tree(path: str, language: Language, code: bytes) -> tree_sitter.Node | str:
    """A file's syntax tree, or the reason why it can't be used."""
    if len(code) > LARGEST_FILE:
        return "is over 2 MB"
    parser = parser_for(path, language)
    root = _parse(parser, code)
    if root and root.has_error and (repaired := language.reader.repair(code)) != code:
        root = _parse(parser, repaired)
    if root is None:
        return "would take too long to parse"
    if root.has_error:
        return "does not parse"
    # Finding a node costs its depth. Only a subtree with enough nodes can reach the limit.
    level = [root]
    for left in range(DEEPEST_TREE, 0, -1):
        large = (node for node in level if node.descendant_count > left)
        if not (level := [inner for node in large for inner in node.named_children]):
            return root
    return f"is nested over {DEEPEST_TREE} deep"
