from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.kb_repos import codebase, kb_text

from aspect_ci.kb.graph import cycles

# Each case: the files, and every edge as "importer>imported".
CASES = {
    "src layout": (
        {"src/p/__init__.py": "", "src/p/a.py": "", "tests/test_a.py": "import p.a"},
        ["tests/test_a.py>src/p/a.py"],
    ),
    "relative": (
        {"p/__init__.py": "", "p/a.py": "", "p/q/b.py": "from .. import a, x\nfrom .... import y"},
        ["p/q/b.py>p/__init__.py", "p/q/b.py>p/a.py"],
    ),
    "a package imports its own module": (
        {"p/__init__.py": "from p.a import f", "p/a.py": ""},
        ["p/__init__.py>p/a.py"],
    ),
    "a sibling hides no outside package": (
        {"p/__init__.py": "", "p/redis.py": "", "p/json.py": "", "p/a.py": "import redis, json"},
        [],
    ),
    "nor does one in a namespace package": (
        {"p/redis.py": "", "p/a.py": "import redis", "main.py": "from p import a"},
        ["main.py>p/a.py"],
    ),
    "scripts import their neighbours": (
        {"tools/a.py": "import b", "tools/b.py": ""},
        ["tools/a.py>tools/b.py"],
    ),
    "a bare folder is not the installed package": (
        {"alembic/env.py": "from alembic import context"},
        [],
    ),
    "two services, one package name": (
        {
            **{f"{s}/app/__init__.py": "" for s in "ab"},
            **{f"{s}/app/db.py": "" for s in "ab"},
            "b/app/main.py": "from app import db",
        },
        ["b/app/main.py>b/app/db.py"],
    ),
    "the root is the package": (
        {"__init__.py": "", "a.py": "from shop.b import f", "b.py": ""},
        ["a.py>b.py"],
    ),
    "strings and comments": ({"a.py": '# import b\nx = "import b"', "b.py": ""}, []),
    "languages don't mix": ({"a.py": "import config", "config.ts": "import './a'"}, []),
    "compiled names and index files": (
        {"a.ts": "import './b.js'; export * from './c'", "b.ts": "", "c/index.tsx": ""},
        ["a.ts>b.ts", "a.ts>c/index.tsx"],
    ),
    "tsconfig paths, inherited, with comments": (
        {
            "base.json": '\ufeff{ // shared\n"compilerOptions": {"paths": {"@/*": ["./lib/*"],},}}',
            "web/tsconfig.json": '{"extends": "../base"}',
            "web/a.ts": "import { b } from '@/b'; import('@/c')",
            "lib/b.ts": "",
            "lib/c.ts": "",
        },
        ["web/a.ts>lib/b.ts", "web/a.ts>lib/c.ts"],
    ),
    "workspaces": (
        {
            "ui/package.json": '{"name": "@x/ui", "exports": {"./*": {"import": "./src/*.ts"}}}',
            "ui/src/b.ts": "",
            "app/a.ts": "import { b } from '@x/ui/b'; import react from 'react'",
        },
        ["app/a.ts>ui/src/b.ts"],
    ),
    "require": (
        {"a.js": "const b = require('./b') // require('./c')", "b.js": "", "c.js": ""},
        ["a.js>b.js"],
    ),
    "syntax that the grammar lacks": (
        {
            "a.ts": "export type * from './b'\ninterface I<in T> {\n  <A>(a: A): A\n  <B>(): B\n}",
            "b.tsx": 'export const b = <a href="/?a=1&b=2" />; import "./a"',
        },
        ["a.ts>b.tsx", "b.tsx>a.ts"],
    ),
    "java": (
        {
            "A.java": "package p; import q.*; import x.D; class A { B b; C c; D d; r.E e; }",
            "B.java": "package p; class B {}",
            "C.java": "package q; public class C {}",
            "D.java": "package p; class D {}",
            "E.java": "package r; public class E {}",
        },
        ["A.java>B.java", "A.java>C.java", "A.java>E.java"],
    ),
    "c#": (
        {
            "Usings.cs": "global using Q;",
            "A.cs": "namespace P.In; class A { B b; C c; List<int> l; int D {get;} int F() => D; }",
            "B.cs": "namespace P { class B {} }",
            "C.cs": "namespace Q; class C {}",
            "D.cs": "namespace P; class D {}",
            "List.cs": "namespace P; class List {}",
        },
        ["A.cs>B.cs", "A.cs>C.cs"],
    ),
}


@pytest.mark.parametrize(("tree", "expected"), CASES.values(), ids=CASES)
def test_edges(tmp_path, tree, expected):
    found = codebase(tmp_path, tree)
    assert not found.skipped
    assert [">".join(edge) for edge in found.edges()] == expected


@pytest.mark.parametrize(
    ("suffix", "back", "is_cycle"),
    [
        ("py", "import a", True),
        ("py", "try:\n    import a\nexcept ImportError:\n    pass", True),
        ("py", "def f():\n    import a", False),
        ("py", "if typing.TYPE_CHECKING:\n    import a", False),
        ("py", "if TYPE_CHECKING:\n    pass\nelse:\n    import a", True),
        ("ts", "import { A } from './a'; new A()", True),
        ("ts", "import { A } from './a'; let x: A; let y: typeof A", False),
        ("ts", "import type { A } from './a'", False),
        ("ts", "export type { A } from './a'", False),
        ("ts", "import('./a')", False),
        ("js", "require('./a')", True),
        ("js", "function f() { require('./a') }", False),
    ],
)
def test_only_load_time_imports_make_a_cycle(tmp_path, suffix, back, is_cycle):
    forth = "import b" if suffix == "py" else "import './b'"
    tree = {f"a.{suffix}": forth, f"b.{suffix}": back}
    assert len(codebase(tmp_path, tree).edges()) == 2
    assert (f"`a.{suffix}` → `b.{suffix}` → `a.{suffix}`" in kb_text(tmp_path, tree)) == is_cycle


@settings(derandomize=True, deadline=None)
@given(st.sets(st.tuples(st.sampled_from("abcdef"), st.sampled_from("abcdef"))))
def test_cycles_agree_with_reachability(pairs):
    edges = {node: sorted(b for a, b in pairs if a == node != b) for node in "abcdef"}
    reach = {node: set(targets) for node, targets in edges.items()}
    for _ in edges:
        reach = {node: seen.union(*(reach[n] for n in seen)) for node, seen in reach.items()}
    tangles = {frozenset(b for b in reach[a] if a in reach[b]) for a in edges} - {frozenset()}
    found = cycles(edges)
    assert sorted((c[0], size) for c, size in found) == sorted((min(t), len(t)) for t in tangles)
    for cycle, _ in found:
        assert cycle[0] == cycle[-1]
        assert all(b in edges[a] for a, b in pairwise(cycle))
