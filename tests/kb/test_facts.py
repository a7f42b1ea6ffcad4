"""What the KB says of a repo beyond its symbols."""

import json
import re

import pytest
from support.kb_repos import SHOP, kb_text, line_with

WORKFLOW = """
    on: [pull_request]
    jobs:
      test:
        steps:
          - run: |
              pip install pytest
              API_TOKEN=hunter2 uv run --no-sync pytest \\
                -q
          - {run: ruff check, working-directory: web}
      downstream:
        steps:
          - {uses: actions/checkout@v7, with: {repository: other/project}}
          - run: pytest theirs
"""


def section(text, title):
    return re.split(r"\n## |<!--", text.partition(f"\n## {title}\n")[2])[0]


def test_how_to_test_and_lint_comes_from_the_config(tmp_path):
    tree = {
        "pyproject.toml": """
            [project]
            name = "shop"
            requires-python = ">=3.10"
            [tool.ruff]
            line-length = 120
        """,
        "uv.lock": "",
        "Makefile": b"X := 1\nlint: types\n\t@echo Linting\n\truff check .\nserve:\n\tflask run\n"
        b"seed:\n\tuv sync\n\tflask seed\n",
        "web/package.json": '{"scripts": {"test": "vitest --run"}}',
        "web/tsconfig.json": '{"compilerOptions": {"strict": true, /* why */ }}',
        "pnpm-lock.yaml": "",
        ".github/workflows/ci.yml": WORKFLOW,
        ".github/workflows/release.yml": WORKFLOW.replace("pull_request", "release"),
    }
    assert section(kb_text(tmp_path, SHOP | tree), "Build, test and lint").split("\n- ")[1:] == [
        "`shop` (`pyproject.toml`): Python `>=3.10`; managed with uv; no runtime dependencies",
        "Also: `make seed`",
        "`make lint` runs `make types`, `ruff check .`",
        "`make serve` runs `flask run`",
        "CI (`.github/workflows/ci.yml`) runs `API_TOKEN=… uv run --no-sync pytest -q`, "
        "`cd web && ruff check`",
        "Ruff (`pyproject.toml`): `line-length = 120`",
        "`web/package.json`: managed with pnpm",
        "`pnpm run test` in `web/` runs `vitest --run`",
        "TypeScript (`web/tsconfig.json`): `strict = true`\n",
    ]


@pytest.mark.parametrize("junk", ["", "[1]", "a: [", '{"scripts": [1], "bin": 3}', "[" * 5000])
def test_a_config_file_may_hold_anything(tmp_path, junk):
    names = ("package.json", "pyproject.toml", "tox.ini", "Makefile", ".github/workflows/a.yml")
    text = kb_text(tmp_path, SHOP | dict.fromkeys((*names, ".pre-commit-config.yaml"), junk))
    assert "def cents" in text


def test_a_python_package_has_its_api_and_an_application_has_none(tmp_path):
    tree = SHOP | {"shop/__init__.py": "from .money import cents\nfrom .tax import vat"}
    assert "Public API" not in kb_text(tmp_path, tree)
    assert "`shop/tax.py`: `vat`" in section(kb_text(tmp_path, {"setup.py": ""}), "Public API")
    lazy = {"shop/__init__.py": "from .money import cents\ndef f():\n    from .tax import vat"}
    assert "vat" not in section(kb_text(tmp_path, lazy), "Public API")
    listed = {"shop/__init__.py": tree["shop/__init__.py"] + "\n__all__ = ['cents']"}
    api = section(kb_text(tmp_path, listed), "Public API")
    assert "`shop/money.py`: `cents`" in api and "vat" not in api


def test_a_node_package_is_followed_from_dist_to_its_sources(tmp_path):
    tree = {
        "package.json": json.dumps({"name": "web", "exports": {".": "./dist/index.mjs"}}),
        "src/index.ts": "export * from './body.ts'; export { a as getQuery } from './query.ts'",
        "src/body.ts": "export function readBody() {}\n/** @deprecated */\nexport const old = 1",
        "src/query.ts": "export function a() {}\nexport function inner() {}",
    }
    assert section(kb_text(tmp_path, tree), "Public API").endswith(
        "- `web`: `src/index.ts`\n  - `src/body.ts`: `readBody`\n  - `src/query.ts`: `getQuery`\n"
    )


def test_the_compilers_settings_lead_to_the_api_and_its_default_export(tmp_path):
    build = {"compilerOptions": {"outDir": "./shipped", "rootDir": "./code"}}
    tree = {
        "package.json": json.dumps({"name": "web", "main": "./shipped/index.js"}),
        "tsconfig.build.json": json.dumps(build),
        "code/index.ts": "const web = make()\nexport default web",
    }
    text = kb_text(tmp_path, tree)
    assert section(text, "Public API").endswith("  - `code/index.ts`: `web as default`\n")
    assert "no runtime dependencies" in text


def test_an_interface_has_its_bases(tmp_path):
    code = "interface A {}\ninterface B extends A<1> {}\ninterface C extends Other, A {}"
    assert "`A` (`m.ts`) is the base of `B`, `C`." in kb_text(tmp_path, {"m.ts": code})


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("try:\n    x = load('fast')\nexcept ImportError:\n    import x", "- `x` ←"),
        (f"def x({'long_name: int = 1, ' * 60}): ...", "`def x(long_name=1, long_name=1,"),
        ('def x(a):\n    """:param a: A."""', "`def x(a)` ←"),
        ('def x():\n    """See\n    :ref:`y`."""', "See :ref:`y`."),
        (f"class x:\n  {'A' * 70} = 1\n  {'b' * 70} = 2\n  def f(): ...", "Fields: `bbb"),
    ],
    ids=["set or imported", "long signature", "field", "role", "constants"],
)
def test_a_symbol_is_not_misdescribed(tmp_path, code, shown):
    assert shown in kb_text(tmp_path, {"m.py": code, "user.py": "from m import x"})


@pytest.mark.parametrize(
    ("path", "code", "line"),
    [
        (
            "a.ts",
            "export class E {\n/** Path.\n * @deprecated Please use `url`.\n */\nget old() {} }",
            "`E.old`: use `url`.",
        ),
        ("a.ts", "export interface O {\n/** @deprecated */\nold: 1\nb: 2 }", "`O.old`"),
        ("a.py", "@deprecated('Use new.')\ndef old(): ...", "`old`: Use new."),
        (
            "a.py",
            "def old():\n    warn('Going. Prefer ' 'new', DeprecationWarning)",
            "`old`: Prefer new",
        ),
        ("A.java", "class A { @Deprecated public void old() {} }", "`A.old`"),
        ("A.cs", 'class A { [Obsolete("Use B")] public void old() {} }', "`A.old`: Use B"),
        ("a.py", "def old(x):\n    if x:\n        warn('x', DeprecationWarning)", None),
        (
            "a.ts",
            "/** @deprecated */\nexport function old(a: 1): 1;\nexport function old(): 1;",
            None,
        ),
        ("A.java", "class A { @Deprecated void old(int a) {} void old() {} }", None),
    ],
)
def test_what_is_deprecated_is_listed_as_that_and_nowhere_else(tmp_path, path, code, line):
    text = kb_text(tmp_path, {path: code})
    if line:
        assert line_with(text, "old") == f"  - {line}"
        assert line in section(text, "Deprecated")
    else:
        assert "## Deprecated" not in text and "old(" in text


def test_commands_have_the_words_that_run_them(tmp_path):
    tree = {
        "pyproject.toml": '[project.scripts]\ntool = "app.cli:main"',
        "app/__init__.py": "",
        "app/cli.py": """
            import click
            from app import users
            @click.group()
            def main(): ...
            @main.group()
            def keys(): ...
            @keys.command(name="list")
            def keys_list(): ...
            @keys.command
            def set_default(): ...
            main.add_command(users.purge)
        """,
        "app/users.py": "import click\n@click.command()\ndef purge(): ...",
        "app/web.py": """
            from flask import Blueprint
            bp = Blueprint("data", __name__)
            @bp.cli.command()
            def seed(): ...
        """,
        "app/bot.py": "from discord import bot\n@bot.command()\ndef ping(): ...",
    }
    assert section(kb_text(tmp_path, tree), "Commands").split("\n- ")[1:] == [
        "`flask data seed`: `app/web.py`",
        "`tool keys {list,set-default}`: `app/cli.py`",
        "`tool purge`: `app/users.py`",
        "`tool`: `app.cli:main`, declared in `pyproject.toml`\n",
    ]


def test_what_fires_when(tmp_path):
    tree = {
        "signals.py": "from django.dispatch import Signal\npaid = Signal()",
        "pay.py": "from signals import paid as done\ndef pay(): done.send(None)",
        "hooks.py": """
            from django.dispatch import receiver
            from flask import Flask
            from sqlalchemy import event
            import signals
            app = Flask("a")
            @receiver(signals.paid)
            def mail(order): ...
            def index(): ...
            event.listen(Post, "after_insert", index)
            @app.before_request
            def seen(): ...
            @app.get("/")
            def home(): ...
            hookspec = HookspecMarker("a")
            @hookspec
            def only_declared(): ...
        """,
        "bus.js": "function a() { bus.emit('x') }\nfunction b() {}\nbus.on('x', b); bus.on('y', b)",
    }
    assert section(kb_text(tmp_path, tree), "What fires when").split("\n- ")[1:] == [
        '`"x"`, sent by `a` (`bus.js`), runs:\n  - `function b()` (`bus.js`)',
        "`@app.before_request`: `seen` (`hooks.py`)",
        "`after_insert` from `Post` runs `index` (`hooks.py`)",
        "`paid`, sent by `pay` (`pay.py`), runs:\n  - `def mail(order)` (`hooks.py`)\n",
    ]


def test_libraries_and_environment_variables(tmp_path):
    code = "import json, os, rarely_seen.sub\nos.getenv('LIVE')  # os.getenv('DEAD')"
    text = kb_text(tmp_path, {"a.py": code, "b.js": "require('node:fs'); process.env.PORT"})
    assert "- Libraries: `rarely_seen`\n" in text
    assert section(text, "Environment variables") == "\n- `a.py`: `LIVE`\n- `b.js`: `PORT`\n"


def test_examples_are_users_unless_the_product_needs_them(tmp_path):
    text = kb_text(tmp_path, SHOP | {"samples/a.py": "from shop.tax import vat\ndef mix(): vat()"})
    assert "mix" not in text and line_with(text, "def vat").endswith("← examples")
    assert "def mix" in kb_text(tmp_path, {"shop/lab.py": "from samples.a import mix"})


def test_a_class_with_two_bases_is_in_both_families(tmp_path):
    code = "class A: ...\nclass B: ...\nclass C(A): ...\nclass D(A, B): ...\nclass E(B): ..."
    text = kb_text(tmp_path, {"m.py": code})
    assert "`A` (`m.py`) is the base of `C`, `D`." in text and "is the base of `D`, `E`." in text


def test_a_class_shows_what_it_inherits_and_names_what_has_no_room(tmp_path):
    others = "".join(f"    def m{n:02}(self, {'a' * 100}): ...\n" for n in range(20))
    models = f"class _Base:\n    def prompt(self): ...\n{others}class Model(_Base): ..."
    users = {f"u{n}.py": "from m import Model\nModel\nx.prompt()" for n in range(4)}
    text = kb_text(tmp_path, {"m.py": models} | users, budget=500)
    assert "- `class _Base`\n" in text and "  - `def prompt(self)`" in text
    assert "`m19`" in line_with(text, "  - Also: ") and "`prompt`" not in text
