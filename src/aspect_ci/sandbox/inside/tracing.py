"""Records which of the repo's functions run, and which of its files are read.

Each function gets one more statement as it is compiled, which costs far less than a trace
function, and also sees other threads.
"""

from __future__ import annotations

import _posixsubprocess
import ast
import builtins
import marshal
import os
import re
import sys
import zlib
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

TOP_LEVEL = "<module>"
NESTED = ".<locals>"
_HITS = "__aspect_ci_hits__"
_STARTS_PROCESS = {"os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"}
_READS_NO_SOURCE = {"uname", "ldconfig", "file", "gcc", "ld", "fc-list", "lscpu", "getconf"}
_TOOLS_OWN = re.compile(r"/(__pycache__|\.pytest_cache|\.hypothesis)/|^/(dev|proc)/")
_BYTECODE = re.compile(r"__pycache__/([^/.]+)\.[^/]*$")


class _Probes(ast.NodeTransformer):
    """All that a function nests has one key. So have the lambdas outside any function."""

    def __init__(self, path: str) -> None:
        self._path, self._classes, self._function = path, "", ""

    def _key(self) -> str:
        return f"{self._path}::{self._function or TOP_LEVEL}"

    def _probe(self, place: ast.AST) -> ast.expr:
        call = ast.parse(f"{_HITS}({self._key()!r})", mode="eval").body
        for node in ast.walk(call):
            ast.copy_location(node, place)
        return call

    def _add_to(self, node: Any) -> None:
        start = int(ast.get_docstring(node, clean=False) is not None)
        while getattr(node.body[start:] and node.body[start], "module", "") == "__future__":
            start += 1
        place = node.body[min(start, len(node.body) - 1)] if node.body else ast.parse("0").body[0]
        node.body.insert(start, ast.copy_location(ast.Expr(self._probe(place)), place))

    def visit_Module(self, node: ast.Module) -> ast.AST:
        self._add_to(self.generic_visit(node))
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        outer, self._classes = self._classes, f"{self._classes}{node.name}."
        self.generic_visit(node)
        self._classes = outer
        return node

    def visit_FunctionDef(self, node: Any) -> ast.AST:
        outer = self._function
        self._function = outer.replace(NESTED, "") + NESTED if outer else self._classes + node.name
        self._add_to(self.generic_visit(node))
        self._function = outer
        return node  # type: ignore[no-any-return]

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        outer = self._function
        self._function = (outer or TOP_LEVEL).replace(NESTED, "") + NESTED
        self.generic_visit(node)
        node.body = ast.copy_location(ast.BoolOp(ast.Or(), [self._probe(node), node.body]), node)
        self._function = outer
        return node


def _probed_code(file: str, path: str) -> CodeType:
    with open(file, "rb") as source:
        data = source.read()
    folder, name = os.path.split(file)
    stored = f"{folder}/__pycache__/{name[:-3]}.{sys.implementation.cache_tag}.probed-3.pyc"
    stamp = zlib.crc32(data).to_bytes(4, "big")
    with suppress(OSError, EOFError, ValueError), open(stored, "rb") as cached:
        if cached.read(4) == stamp:
            return marshal.loads(cached.read())  # type: ignore[no-any-return]
    module = _Probes(path).visit(ast.parse(data, file))
    code: CodeType = compile(module, file, "exec", dont_inherit=True)
    with suppress(OSError), open(stored, "wb") as cached:
        cached.write(stamp + marshal.dumps(code))
    return code


class Tracer:
    """Collects what happens until each call of `take`."""

    def __init__(self, root: str) -> None:
        self._root = root + "/"
        self._paused = False
        self._called: set[str] = set()
        self._read: set[str] = set()
        self._wrote: set[str] = set()
        self._writers: dict[str, str] = {}
        self.unit = ""  # the test file that is running
        self.serving: set[str] = set()  # test files that wrote a file which another one read
        self.unseen = self.connected = False

    def watch_files(self) -> None:
        sys.addaudithook(self._audit)

    def watch_code(self) -> None:
        setattr(builtins, _HITS, self._called.add)
        plain, start = SourceFileLoader.get_code, _posixsubprocess.fork_exec

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            file = os.path.abspath(loader.path)
            if type(loader) is not SourceFileLoader or not file.startswith(self._root):
                return plain(loader, name)
            was_paused, self._paused = self._paused, True
            try:
                plain(loader, name)  # for its errors, and the bytecode that other runs use
                return _probed_code(file, file[len(self._root) :])
            finally:
                self._paused = was_paused

        def fork_exec(*args: Any) -> int:  # multiprocessing calls this without an audit event
            self._audit("subprocess.Popen", (args[0][0],))
            return start(*args)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        _posixsubprocess.fork_exec = fork_exec

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            if not self._paused and not isinstance(args[0], int):
                with suppress(Exception):  # a test may have replaced what this needs
                    self._opened(os.path.abspath(os.fsdecode(args[0])), args[2])
        elif event == "subprocess.Popen":
            self.unseen |= os.fsdecode(args[0]).rpartition("/")[2] not in _READS_NO_SOURCE
        elif event in _STARTS_PROCESS:
            self.unseen = True
        elif event == "sqlite3.connect":
            self.connected = True

    def _opened(self, file: str, flags: int) -> None:
        path = file[len(self._root) :] if file.startswith(self._root) else ""
        if path and flags & os.O_ACCMODE != os.O_WRONLY:
            self._read.add(_BYTECODE.sub(r"\1.py", path))
        if _TOOLS_OWN.search(file):
            return
        if self._writers.get(file, self.unit) != self.unit:
            self.serving.add(self._writers[file])
        if flags & os.O_ACCMODE != os.O_RDONLY:
            self._writers[file] = self.unit
            self._wrote.update([path] if path else [])

    def take_calls(self) -> set[str]:
        called = set(self._called)
        self._called.clear()
        return called

    def take(self) -> dict[str, Any]:
        found = {
            "called": sorted(self.take_calls()),
            "read": sorted(self._read),
            "wrote": sorted(path for path in self._wrote if os.path.exists(self._root + path)),
            "unseen": self.unseen,
            "shares": self.connected,
        }
        for names in (self._read, self._wrote):
            names.clear()
        self.unseen = self.connected = False
        return found
