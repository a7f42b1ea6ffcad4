"""Reads what an edit changes in a Python file: function bodies, definitions, or more than that."""

import ast
import copy
import functools
import re
import symtable
import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from aspect_ci.common.text import decode
from aspect_ci.sandbox.inside.tracing import NESTED, TOP_LEVEL

_Function = ast.FunctionDef | ast.AsyncFunctionDef
# Using these while a module is imported changes nothing outside it.
_PURE = {"__future__", "abc", "base64", "bisect", "collections", "contextlib", "copy", "datetime"}
_PURE |= {"dataclasses", "decimal", "enum", "fractions", "functools", "hashlib", "heapq", "io"}
_PURE |= {"itertools", "json", "math", "numbers", "operator", "pathlib", "re", "string", "struct"}
_PURE |= {"textwrap", "types", "typing", "typing_extensions", "unicodedata"}
_SETS_STATE = re.compile(
    r"(set|seed|(un)?register|disable|enable|patch|install|reset|basic|config|add_|use$|activate"
    r"|deactivate|clear|push|signal$|umask|getcontext|getLogger|reload|connect$|modules$)",
    re.IGNORECASE,
)


class TooWide(Exception):
    """No part of the suite can be shown to be out of the change's reach."""


@dataclass
class SourceChange:
    functions: set[str] = field(default_factory=set)  # whose bodies changed, as `Class.name`
    mentioned: set[str] = field(default_factory=set)  # in those bodies, before or after
    defined: set[str] = field(default_factory=set)  # top-level names whose definitions changed
    members: set[str] = field(default_factory=set)  # of the classes among them
    new: set[str] = field(default_factory=set)  # top-level names that were not there
    imported: set[str] = field(default_factory=set)  # new ones that nothing here used before
    only_docs: bool = True  # of `defined`


def _parse(source: bytes) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise TooWide from None


def words_in(nodes: Iterable[ast.AST], variables: Collection[str] = ()) -> set[str]:
    """Every name that this code could reach something by. Text counts, for `getattr`.

    `variables` are local ones, and count only as attributes or text.
    """
    found: set[str] = set()
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        if isinstance(node, ast.Name):
            found.update([] if node.id in variables else [node.id])
        elif isinstance(node, ast.Attribute):
            found.add(node.attr)
        elif isinstance(node, ast.alias):
            found.update(node.name.split("."))
        elif isinstance(node, ast.ImportFrom):
            found.update((node.module or "").split("."))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            found.update(re.findall(r"\w+", node.value) if " " not in node.value else ())
        elif isinstance(node, ast.Global | ast.Nonlocal):
            found.update(node.names)
    return found


def _functions(node: ast.AST, inside: str = "") -> Iterator[tuple[str, _Function]]:
    """The outermost ones, under the names that `inside.tracing` gives them."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Function):
            yield inside + child.name, child
        elif not isinstance(child, ast.expr):
            name = f"{child.name}." if isinstance(child, ast.ClassDef) else ""
            yield from _functions(child, inside + name)


def _code(node: _Function | ast.ClassDef) -> list[ast.stmt]:
    return node.body[ast.get_docstring(node, clean=False) is not None :]


def _split(source: bytes) -> tuple[ast.Module, dict[str, list[ast.stmt]]]:
    """What runs when the file is imported, and the body of each function."""
    module = _parse(source)
    bodies: dict[str, list[ast.stmt]] = {}
    for name, function in list(_functions(module)):
        code = _code(function)
        bodies.setdefault(name, []).extend([*code, ast.Pass()])
        function.body = function.body[: len(function.body) - len(code)]
        # Calling a generator runs none of its body, so being one is part of its definition.
        nodes = (node for statement in code for node in ast.walk(statement))
        yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)
        function.body.append(ast.Expr(ast.Constant(yields)))
    return module, bodies


@functools.lru_cache(maxsize=4096)
def words_by_function(source: bytes) -> dict[str, set[str]]:
    module, bodies = _split(source)
    lambdas = (node for node in ast.walk(module) if isinstance(node, ast.Lambda))
    words = {TOP_LEVEL: words_in([module]), TOP_LEVEL + NESTED: words_in(lambdas)}
    for name, body in bodies.items():
        nodes = (node for statement in body for node in ast.walk(statement))
        words[name] = words_in(body)
        words[name + NESTED] = words_in(n for n in nodes if isinstance(n, _Function | ast.Lambda))
    return words


def _only_local(source: bytes) -> set[str]:
    """The names that functions bind, and that none takes from the module or keeps in a closure."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tables = [symtable.symtable(decode(source), "", "exec")]
    except (SyntaxError, ValueError):
        raise TooWide from None
    local: set[str] = set()
    other: set[str] = set()
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            is_local = table.get_type() == "function" and not (
                symbol.is_global() or symbol.is_free()
            )
            (local if is_local else other).add(symbol.get_name())
    return local - other


def _imports(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name that is imported anywhere in it, with its package; none for a relative import."""
    for found in ast.walk(node):
        if isinstance(found, ast.Import):
            for alias in found.names:
                package = alias.name.partition(".")[0]
                yield alias.asname or package, package
        elif isinstance(found, ast.ImportFrom):
            package = "" if found.level else (found.module or "").partition(".")[0]
            yield from ((alias.asname or alias.name, package) for alias in found.names)


def _sets_library_state(body: list[ast.stmt], libraries: Collection[str]) -> bool:
    """The state of libraries is not compared between runs, so this goes by names."""
    for node in (inner for statement in body for inner in ast.walk(statement)):
        stores = isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
        if stores and isinstance(node, ast.Name):
            continue
        names = []
        while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
            names += [node.attr] if isinstance(node, ast.Attribute) else []
            node = node.func if isinstance(node, ast.Call) else node.value
        is_library = isinstance(node, ast.Name) and node.id in libraries
        if is_library and (stores or any(map(_SETS_STATE.match, [*names, node.id]))):  # type: ignore[attr-defined]
            return True
    return False


def _statements(body: list[ast.stmt]) -> dict[str, ast.stmt]:
    """By their syntax, with one import for each name, and nothing that only type checkers read."""
    found: list[ast.stmt] = []
    for statement in body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                found.append(single := copy.copy(statement))
                single.names = [alias]
        elif isinstance(statement, ast.If) and re.fullmatch(
            r"(\w+\.)?TYPE_CHECKING", ast.unparse(statement.test)
        ):
            found += statement.orelse
        else:
            found.append(statement)
    counts: dict[str, int] = {}
    keyed = {}
    for statement in found:
        text = ast.dump(statement)
        counts[text] = counts.get(text, 0) + 1
        keyed[f"{counts[text]} {text}"] = statement
    return keyed


def _differing(old: list[ast.stmt], new: list[ast.stmt]) -> list[ast.stmt]:
    before, after = _statements(old), _statements(new)
    if [key for key in before if key in after] != [key for key in after if key in before]:
        raise TooWide
    return [(before | after)[key] for key in before.keys() ^ after.keys()]


def _defines(statement: ast.stmt) -> set[str]:
    """Raises TooWide for a statement that does more than define names."""
    if isinstance(statement, _Function | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        names = {name for name, _ in _imports(statement)}
        if "*" not in names and getattr(statement, "module", "") != "__future__":
            return names
    elif isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        if all(isinstance(target, ast.Name) for target in targets):
            return words_in(targets)
    elif isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
        return {"__doc__"}
    elif isinstance(statement, ast.Pass):
        return set()
    raise TooWide


def _without_annotations(statement: ast.stmt) -> ast.stmt:
    bare = copy.deepcopy(statement)
    for node in ast.walk(bare):
        for name in {"annotation", "returns"}.intersection(node._fields):
            setattr(node, name, None)
    return bare


def _without_docs(statement: ast.stmt) -> str:
    bare = ast.Module([copy.deepcopy(statement)], [])
    for node in ast.walk(bare):
        if isinstance(node, _Function | ast.ClassDef | ast.Module):
            node.body = node.body[ast.get_docstring(node, clean=False) is not None :]
    return ast.dump(bare)


@dataclass(frozen=True)
class Surroundings:
    packages: Collection[str]  # the repo's own
    loaded: Collection[str]  # the packages that collection imports untouched
    foreign: Collection[str]  # the repo's classes that a library may know of


def _read_definitions(
    change: SourceChange, old: ast.Module, new: ast.Module, impure: set[str], around: Surroundings
) -> None:
    known = words_in([old]) | {name for name, _ in _imports(old)}
    known |= {node.name for node in ast.walk(old) if isinstance(node, _Function | ast.ClassDef)}
    differing, imported = _differing(old.body, new.body), set()
    for statement in differing:
        names = _defines(statement)
        if isinstance(statement, ast.Import | ast.ImportFrom):
            [(_, package)] = _imports(statement)
            if package and package not in {*_PURE, *around.packages, *around.loaded}:
                raise TooWide
            imported |= names
            if names.isdisjoint(known):
                change.imported |= names
                continue
        else:
            bare = _without_annotations(statement)
            has_lambda = any(isinstance(node, ast.Lambda) for node in ast.walk(bare))
            if has_lambda or (words_in([bare]) | names) & {*impure, *around.foreign}:
                raise TooWide  # it may register itself with a library, or run where none sees
        if isinstance(statement, ast.ClassDef):
            twins = [s for s in (*old.body, *new.body) if getattr(s, "name", "") == statement.name]
            bodies = [twin.body for twin in twins if isinstance(twin, ast.ClassDef)]
            for member in _differing(bodies[0], bodies[-1]):
                change.members |= _defines(member) - {"__doc__"}
        if any(name.startswith("__") and name not in ("__all__", "__doc__") for name in names):
            raise TooWide  # such as a module's `__getattr__`
        (
            change.new if names.isdisjoint(known) and "__doc__" not in names else change.defined
        ).update(names)
    redefined = change.defined - {"__all__"}
    versions = (
        [s for s in differing if s in side and _defines(s) & redefined]
        for side in (old.body, new.body)
    )
    before, after = (sorted(map(_without_docs, statements)) for statements in versions)
    change.only_docs = before == after and not (redefined & imported)


def source_change(old_source: bytes, new_source: bytes, around: Surroundings) -> SourceChange:
    """Raises TooWide."""
    (old, before), (new, after) = _split(old_source), _split(new_source)
    imports = {*_imports(_parse(old_source)), *_imports(_parse(new_source))}
    libraries = {name: lib for name, lib in imports if lib and lib not in around.packages}
    change, variables = SourceChange(), [_only_local(old_source), _only_local(new_source)]
    for name in before.keys() | after.keys():
        versions = before.get(name, []), after.get(name, [])
        if list(map(ast.dump, versions[0])) != list(map(ast.dump, versions[1])):
            if any(_sets_library_state(body, libraries) for body in versions):
                raise TooWide
            change.functions.add(name)
            change.mentioned.update(*map(words_in, versions, variables))
            # Its own name stands for its default values, which may be a cache.
            change.mentioned.add(name.split(".")[-1])
    if ast.dump(old) != ast.dump(new):
        impure = {name for name, package in libraries.items() if package not in _PURE}
        _read_definitions(change, old, new, impure, around)
    return change
