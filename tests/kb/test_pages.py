import hashlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.kb_repos import SHOP, codebase, kb_text, line_with, write

from aspect_ci.common.errors import InputError
from aspect_ci.kb import GENERATOR_VERSION, generate
from aspect_ci.kb.pages import size

LAYERS = {
    "models.py": """
        from sqlalchemy.orm import DeclarativeBase
        class Order(DeclarativeBase):
            __tablename__ = "orders"
            __table_args__ = (
                Unique("id"),
            )
            id: int
            def mark_paid(self): ...
    """,
    "store.py": """
        from models import Order
        class Store:
            def add(self): return Order()
    """,
    "service.py": """
        from store import Store
        class Service:
            def __init__(self):
                self.store = Store()
            def place(self, order):
                order.mark_paid()
                self.store.add()
    """,
    "api.py": """
        from fastapi import Depends, FastAPI
        from service import Service
        Injected = Annotated[Service, Depends()]
        app = FastAPI()
        @app.post("/orders")
        def create(service: Injected): service.place()
    """,
}


def test_a_symbol_has_its_signature_summary_and_users(tmp_path):
    text = kb_text(tmp_path, SHOP)
    assert line_with(text, "def cents") == (
        "- `def cents(amount: str, *, exact: bool = False) -> int` Money is kept in whole cents. "
        "← `shop/cart.py`, `shop/tax.py`"
    )
    assert "- `shop/money.py`: 2 dependents" in text


@pytest.mark.parametrize(
    ("user", "counts"),
    [
        ("import shop\nshop.cents(1)", True),
        ("from shop import *\ncents(1)", True),
        ("import shop.money as m\nx = f'{m.cents(1)}'", True),
        ("HOOKS = ['shop.money.cents']", True),
        ("import shop\ndef f(shop):\n    shop.cents()", False),
        ("import shop\nother.shop.cents()\nf(shop=1)  # shop.cents", False),
        ("def cents(): ...\ncents()", False),
    ],
)
def test_users_are_followed_through_re_exports_and_not_guessed(tmp_path, user, counts):
    tree = SHOP | {"shop/__init__.py": "from .money import cents", "user.py": user}
    assert ("user.py" in line_with(kb_text(tmp_path, tree), "def cents(amount")) == counts


def test_users_are_followed_through_a_typescript_barrel(tmp_path):
    tree = {
        "lib/a.ts": "/** Adds. */\nexport function add(\n  a: number, // first\n): number {}",
        "lib/index.ts": "export * from './a'",
        "use.ts": "import * as lib from './lib'; lib.add(1)",
        "not.ts": "import * as lib from './lib'; const f = (lib) => lib.add(1)",
    }
    expected = "- `function add(a: number): number` Adds. ← `use.ts`"
    assert line_with(kb_text(tmp_path, tree), "function add") == expected


def test_a_django_setting_has_its_readers(tmp_path):
    tree = {
        "site/settings.py": 'ROOT_URLCONF = "urls"\nLOW_STOCK = 5',
        "stock.py": "from django.conf import settings\nprint(settings.LOW_STOCK)",
    }
    assert "- `LOW_STOCK = 5` ← `stock.py`" in kb_text(tmp_path, tree)


def test_a_method_called_on_a_new_instance_has_that_user(tmp_path):
    text = kb_text(tmp_path, LAYERS | {"cli.py": "from store import Store\nStore(f(1)).add()"})
    assert line_with(text, "def add(") == "  - `def add(self)` ← `cli.py`, `service.py`"


def test_a_request_is_followed_to_storage(tmp_path):
    text = kb_text(tmp_path, LAYERS)
    assert (
        "- `POST /orders`: `create` (`api.py`) → `Service.place` (`service.py`) → "
        "`Store.add` (`store.py`) → `Order` (`models.py`)\n"
    ) in text
    assert '`__table_args__ = (Unique("id"),)`, `id: int`' in text
    assert "`def mark_paid(self)` (the name is also in `service.py`)" in text
    assert "- Database: `sqlalchemy`, imported by `models.py`" in text


def test_a_habit_is_stated_only_if_it_holds(tmp_path):
    def modules(prefix, module):
        return {f"shop/{prefix}{n}.py": f"from {module} import cents" for n in range(9)}

    text = kb_text(tmp_path, SHOP | modules("a", ".money"))
    assert "most imports of the repo's own modules are relative" in text
    assert "own modules" not in kb_text(tmp_path, modules("b", "shop.money"))
    assert "snake_case" not in text
    starred = SHOP | modules("a", "shop.money") | {"shop/all.py": "from .money import *"}
    assert "most imports of the repo's own modules are absolute" in kb_text(tmp_path, starred)


def test_credentials_are_not_copied(tmp_path):
    tree = {
        "s.py": 'SECRET_KEY = "hunter2"\nURL = "postgres://me:hunter2@db/x"\nLIMIT = 5',
        "a.py": "from s import SECRET_KEY, URL, LIMIT",
    }
    text = kb_text(tmp_path, tree)
    assert "hunter2" not in text
    assert "`LIMIT = 5`" in text


def test_text_from_code_stays_text(tmp_path):
    tree = {"a`b.py": 'def f(x="`<b>"):\n    """<img src=x> ![i](u) ` \x1b"""'}
    html = MarkdownIt().render(kb_text(tmp_path, tree))
    assert "<code>a`b.py</code>" in html
    assert not any(part in html for part in ("<img", "<b>", "\x1b"))


@pytest.mark.parametrize(
    "path",
    [
        "node_modules/x/a.js",
        "vendor/a.py",
        "dist/a.js",
        "env/lib/a.py",
        "ignored/a.py",
        "shop/local.py",
        "marked/a.py",
        "tasks/shop/one/hidden/helper.py",
        "tasks/shop/one/notes.py",
        "tasks/shop/two/Hidden/helper.py",
    ],
)
def test_what_is_left_out(tmp_path, path):
    around = {
        ".gitignore": "ignored/\n!\n",
        "shop/.gitignore": "/local.py\r\n",
        ".gitattributes": "marked/** linguist-generated=true\n",
        "env/pyvenv.cfg": "",
        "tasks/shop/one/task.yaml": "",
        "tasks/shop/one/solution.patch": "",
        "tasks/shop/two/Task.yml": "",
    }
    before = kb_text(tmp_path, SHOP | around)
    code = (
        "export function leak() {}" if path.endswith(".js") else "import shop.tax\ndef leak(): ..."
    )
    assert kb_text(tmp_path, {path: code}) == before
    assert "leak" in kb_text(tmp_path, {"shop/hidden/" + path[-4:]: code})


def test_a_generated_file_is_only_named(tmp_path):
    leak = "import shop.tax\ndef leak(): ..."
    text = kb_text(tmp_path, SHOP | {"api_pb2.py": leak, "b.py": f"# Generated by gen.sh\n{leak}"})
    assert "- `api_pb2.py`\n- `b.py`: Generated by gen.sh\n" in text
    assert "leak" not in text and text.count("api_pb2") == 1


def test_a_generated_header_and_a_link_are_left_out(tmp_path):
    outside = write(tmp_path / "outside", {"a.py": "def leak(): ..."})
    root = write(tmp_path / "repo", SHOP | {"b.py": "# Generated by a tool.\ndef leak(): ..."})
    (root / "link.py").symlink_to(outside / "a.py")
    (root / "linked").symlink_to(outside)
    assert "leak" not in kb_text(root, {})


def test_a_file_that_does_not_parse_is_named(tmp_path):
    text = kb_text(tmp_path, SHOP | {"bad.py": "def f(:", "big.js": "x;" * 1_100_000})
    assert "- `bad.py` does not parse\n- `big.js` is over 2 MB\n" in text
    assert "def cents" in text
    deep = kb_text(tmp_path, {"deep.py": "x = " + "f(" * 5000 + ")" * 5000})
    assert "- `deep.py` is nested over 500 deep" in deep


def test_junk_that_takes_quadratic_time_is_given_up(tmp_path):
    text = kb_text(tmp_path, SHOP | {"junk.cs": "a<" * 30_000})
    assert "- `junk.cs` would take too long to parse" in text and "def cents" in text


def test_a_long_file_is_read_whole_whatever_falls_between_its_chunks(tmp_path):
    code = f"/* {'é€' * 5000} */\n" + "".join(f"const é{n} = 'ü';\n" for n in range(5000))
    text = kb_text(tmp_path, {"a.js": code + "export function läst() {}"})
    assert "`function läst()`" in text


def test_syntax_newer_than_the_interpreter_is_read(tmp_path):
    assert "`def f[T](x: T)`" in kb_text(tmp_path, {"a.py": "type A = int\ndef f[T](x: T): ..."})


def test_the_way_a_file_is_saved_changes_nothing(tmp_path):
    plain = write(tmp_path / "plain", LAYERS)
    saved = {p: b"\xef\xbb\xbf" + (plain / p).read_bytes().replace(b"\n", b"\r\n") for p in LAYERS}
    assert generate(write(tmp_path / "é dossier", saved)) == generate(plain)


@pytest.mark.parametrize("budget", [500, 1500, 6000])
def test_the_budget_holds_and_goes_to_what_is_used(tmp_path, budget):
    tree = {f"m{n}.py": f"import zz\ndef f{n}(first, second): zz.core()" for n in range(600)}
    text = kb_text(tmp_path, tree | {"zz.py": "def core(): ..."}, budget=budget)
    assert 0.7 * size(budget) < len(text.encode()) <= size(budget)
    assert "def core()" in text


def test_bad_input_is_refused(tmp_path):
    with pytest.raises(InputError, match="500 or more"):
        generate(tmp_path, budget=10)
    with pytest.raises(InputError, match="not a folder"):
        generate(tmp_path / "absent")


def test_a_new_function_adds_one_line(tmp_path):
    before = kb_text(tmp_path, SHOP).splitlines()
    after = kb_text(tmp_path, {"shop/tax.py": SHOP["shop/tax.py"] + "def rate(): ...\n"})
    assert [line for line in after.splitlines() if line != "- `def rate()`"] == before


def test_the_version_changes_with_the_output(tmp_path):
    """Cached KBs are keyed by the version. If this fails, raise it and record the new hash."""
    digest = hashlib.sha256(kb_text(tmp_path, SHOP | LAYERS).encode()).hexdigest()[:12]
    assert (GENERATOR_VERSION, digest) == (2, "b7856068b927")


WORDS = (
    "import from export default class def function const type interface namespace using package "
    "enum record new throw raise require self this a b.c A<T> 'a' \"./a\" ( ) () { } {} [ ] = => "
    "; : , . * @a.get('/') module.exports urlpatterns /**/ #"
)


@settings(
    derandomize=True,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.sampled_from([*WORDS.split(), "\n", "\n    "]), max_size=7).map(" ".join))
def test_any_file_is_read_or_named(tmp_path, code):
    tree = {f"a.{suffix}": code.encode() for suffix in ("py", "ts", "tsx", "js", "java", "cs")}
    found = codebase(tmp_path, tree | {"tsconfig.json": code.encode()})
    assert found.sources.keys() | found.skipped.keys() >= tree.keys()
