import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.kb_repos import commit, git, write

from aspect_ci.kb.languages import LANGUAGES
from aspect_ci.kb.references import locate, references_in
from aspect_ci.kb.stale import CODE_SUFFIXES, stale_references

BEFORE = {
    "shop/money.py": """
        def to_cents(text): ...
        def round_up(n): ...
        def moved_away(): ...
        class Price:
            tax_rate = 1
            def total(self): ...
            def as_text(self): ...
        class Child(Price):
            def describe(self): ...
    """,
    "shop/old_tax.py": "RATE = 1\n" * 9,
    "shop/gone.py": "def only_here(): ...",
    "web/é a/cart.ts": "export function addItem(a: number) {}",
    "web/api.ts": "export function fetchAll() {}\nexport const x = externalCall()",
    "legacy/a.txt": "a",
    "legacy/b.txt": "b",
    "scratch/note.txt": "c",
    "built/out.json": "{}",
    "examples/x/setup.py": "",
    "tests/conftest.py": "A = 1",
    "web/conftest.py": "B = 2",
    "tests/test_a.py": "def event_loop(): ...\ndef test_sum(): ...",
}
AFTER = {
    "shop/money.py": """
        from lib import round_up
        # to_cents was its name.
        def to_minor_cents(text): ...
        class Price:
            def total(self): ...
        class Child(Price): ...
    """,
    "shop/other.py": "def moved_away(): ...\ndef as_text(): ...\ndef describe(): ...",
    "shop/tax.py": BEFORE["shop/old_tax.py"],
    "web/api.ts": "export const x = 1",
    "archive/a.txt": "a",
    "archive/b.txt": "b",
    "clean.sh": "rm -r scratch/",
    ".gitignore": "built/",
    "tests/conftest.py": "A = 1",
    "CHANGES.md": "Removed only_here and shop/gone.py.",
}
# Each line of the KB, with what is found on it.
LINES = {
    "Use `to_cents()`.": ("to_cents", "renames it to `to_minor_cents`"),
    "Call only_here first.": ("only_here", "removes it"),
    "`api.fetchAll(x)` or fetchAll": ("api.fetchAll", "removes it"),
    "`Price.tax_rate`": ("Price.tax_rate", "removes it"),
    "`Price.as_text`": ("Price.as_text", "removes it from `Price`"),
    "`shop.money.moved_away`": ("shop.money.moved_away", "removes it from `shop/money.py`"),
    "`shop.gone`": ("shop.gone", "removes it"),
    "See [tax](./shop/old_tax.py).": ("shop/old_tax.py", "renames it to `shop/tax.py`"),
    "`shop/{money,gone}.py`": ("shop/gone.py", "removes it"),
    "`gone.py`": ("gone.py", "removes it"),
    "`legacy/`": ("legacy/", "renames it to `archive/`"),
    "`web/é a/cart.ts`": ("web/é a/cart.ts", "removes it"),
    "Copy `test_sum`, and ask for no `event_loop`.": ("test_sum", "removes it"),
    "`moved_away` and `round_up` still exist.": None,
    "`Child.describe` may be inherited, and `Other.tax_rate` is another's.": None,
    "`money.moved_away()` may be called on a variable.": None,
    "`externalCall` was never ours.": None,
    "`conftest.py`, `setup.py`, `shop/` and https://example.invalid/shop/gone.py": None,
    "Put notes in `scratch/`; `built/out.json` is generated.": None,
}
KB = "\n".join(LINES)


@pytest.fixture(scope="module")
def change(tmp_path_factory):
    root = tmp_path_factory.mktemp("stale")
    base = commit(root, {f"app/{path}": text for path, text in BEFORE.items()} | {"app/A.md": KB})
    git(root, "rm", "-rq", "app")
    after = AFTER | {"A.md": KB + "\n`only_here` is gone."}
    return root / "app", base, commit(root, {f"app/{path}": text for path, text in after.items()})


@pytest.mark.parametrize("working_tree", [False, True])
def test_what_a_change_removes_is_found_and_nothing_else(change, working_tree):
    root, base, head = change
    kb = {"A.md": (root / "A.md").read_text()}
    found = stale_references(kb, root, base, None if working_tree else head)
    expected = [("A.md", n, *what) for n, what in enumerate(LINES.values(), 1) if what]
    assert found == expected


def test_a_file_moved_but_not_yet_added_keeps_its_symbols(tmp_path):
    base = commit(tmp_path, {"a.py": "def to_cents(): ...", "b.py": "def to_euros(): ..."})
    (tmp_path / "a.py").rename(tmp_path / "c.py")
    (tmp_path / "b.py").write_text("")
    found = stale_references({"K.md": "`to_cents`, `to_euros`"}, tmp_path, base)
    assert [stale.name for stale in found] == ["to_euros"]


def test_no_parser_is_loaded_when_no_name_is_lost(change):
    code = (
        "import sys, pathlib; from aspect_ci.kb.stale import stale_references as find\n"
        "print(find({'A.md': '`Price.total`'}, pathlib.Path(sys.argv[1]), *sys.argv[2:]),"
        " 'tree_sitter' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, *map(str, change)]) == b"[] False\n"
    assert set(CODE_SUFFIXES) == {suffix for each in LANGUAGES for suffix in each.grammars}


def test_names_are_located_in_a_tree(tmp_path):
    text = (
        "Run the total in `shop/`, `tax.py`:\n```\nPrice.as_text(x)\n```\n`Gone.total` `shop.tax`"
    )
    assert locate(write(tmp_path, AFTER), references_in(text + " `only_here` `total()`")) == {
        "shop/": ["shop"],
        "tax.py": ["shop/tax.py"],
        "Price.as_text": ["shop/other.py"],
        "Gone.total": [],
        "shop.tax": ["shop/tax.py"],
        "only_here": [],
        "total": ["shop/money.py"],
    }


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text("`a_B./*@(\n ~-", max_size=40))
def test_a_reference_is_on_the_line_that_it_gives(text):
    assert all(name in text.split("\n")[line - 1] for name, _, line in references_in(text))
