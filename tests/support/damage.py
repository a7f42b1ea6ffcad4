"""Seeded damage to Python source, of the kinds that wrong answers do."""

import ast

_SWAPS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Lt: ast.GtE,
    ast.Gt: ast.LtE,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
}


def _changes(node):
    """Each kind of damage that this node can take, with the node's new source."""
    if isinstance(node, ast.Constant) and type(node.value) in (bool, int):
        yield "number", repr(not node.value if isinstance(node.value, bool) else node.value + 1)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield "text", repr(node.value + "x")
    elif isinstance(node, ast.BinOp) and type(node.op) in _SWAPS:
        swapped = ast.BinOp(node.left, _SWAPS[type(node.op)](), node.right)
        yield "operator", f"({ast.unparse(swapped)})"
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in _SWAPS:
        operators = [_SWAPS[type(node.ops[0])](), *node.ops[1:]]
        yield "comparison", f"({ast.unparse(ast.Compare(node.left, operators, node.comparators))})"
    elif isinstance(node, ast.Return) and node.value:
        yield "return", "return None"
        yield "raise", "raise RuntimeError('damaged')"
    elif isinstance(node, ast.Assign | ast.AugAssign | ast.Raise) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    ):
        yield "statement", "pass"


def damages(source):
    """Each kind, with the span of bytes that it replaces and what it puts there."""
    starts, tree = [0], ast.parse(source)
    for line in source.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    formatted = [node for node in ast.walk(tree) if isinstance(node, ast.JoinedStr)]
    inside = {id(part) for node in formatted for part in ast.walk(node)}
    for node in ast.walk(tree):
        for kind, text in () if id(node) in inside else _changes(node):
            start = starts[node.lineno - 1] + node.col_offset
            yield kind, start, starts[node.end_lineno - 1] + node.end_col_offset, text.encode()


def damaged(source, random, kind=None):
    """The kind of damage and the damaged source, in bytes; or None if it can take none."""
    choices = [found for found in damages(source) if kind in (None, found[0])]
    if not choices:
        return None
    kind, start, end, text = random.choice(choices)
    return kind, source[:start] + text + source[end:]
