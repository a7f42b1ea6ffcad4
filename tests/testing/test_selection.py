"""Running only what an answer can reach never loses a break, however one test serves another."""

import itertools

import pytest
from support.shop import CART, FIX, edit, on_import

from aspect_ci.testing.audit import is_audited
from aspect_ci.testing.source_change import Surroundings, TooWide, source_change

PARTS = '''
import functools

LIMIT = 3
LIMIT_AT_START = 4
CEILING = 9
SEEN, MEMO, REGISTRY, NOTES = [], {}, {}, {"kept": "yes"}

def register(function):
    REGISTRY[function.__name__] = function
    return function

@register
def first():
    """One."""
    return 1

def slow(): return 10

@functools.cache
def cached(): return slow() + 0

def memo(key):
    if key in MEMO:
        return MEMO[key]
    MEMO[key] = 20
    return 20

def tidy(): return 30

def in_child(): return 40

def in_thread(): return 50

def at_import(): return 60

def unused(): return 70

def limited(n): return n < LIMIT

def limit(): return LIMIT_AT_START

def row(): return 80

@functools.cache
def defaults(): return []

def borrow(): return list(defaults())

def note(key, value): NOTES[key] = value

def noted(): note("x", 1)

below = lambda n: n < CEILING

def counted(): return 90

def held(size=1): return size

START, HOLDER = at_import(), [held]
'''
TESTS = {
    "a": "p.cached(); p.memo(1); p.tidy()",
    "a_borrows": "p.borrow()",
    "a_counts": "p.counted()",
    "a_notes": "p.noted()",
    "b": "p.note('b', 2)",
    "borrowed": "assert p.defaults() == []",
    "c": "p.note('c', 3)",
    "cached": "assert p.cached() == 10",
    "child": "assert subprocess.getoutput(f'{sys.executable} -c \"import shop.parts as p; "
    "print(p.in_child())\"') == '40'",
    "collected": "assert VALUE == 4\nVALUE = p.limit()",
    "docs": "assert all(f.__doc__ for f in p.REGISTRY.values())",
    "holder": "assert p.HOLDER[0].__call__() == 1",
    "import": "assert p.START == 60",
    "kept": "assert getattr(p, 'NO' + 'TES')['kept']",
    "lambda": "assert getattr(p, 'be' + 'low')(8)",
    "limit": "assert p.limited(2)",
    "memo": "assert p.memo(1) == 20",
    "notes": "assert 'TODO' not in pathlib.Path('NOTES.md').read_text()",
    "registry": "assert len(getattr(p, 'REG' + 'ISTRY')) == 1",
    "row": "assert VALUE == 80\nVALUE = p.row()",
    "seen": "assert not p.SEEN",
    "thread": "assert ThreadPoolExecutor().submit(p.in_thread).result() == 50",
}
GROWS = 'def counted(): note("more", 1)'
HEAD = "import pathlib, subprocess, sys\nfrom concurrent.futures import *\nimport shop.parts as p\n"


def change(old, new):
    return edit(old, new, "shop/parts.py")


BREAKS = {
    "borrowed": change(
        "def borrow(): return list(defaults())", "def borrow(): defaults().append(1)"
    ),
    "collected": change("LIMIT_AT_START = 4", "LIMIT_AT_START = 5"),
    "kept": change('def noted(): note("x", 1)', 'def noted(): note("kept", "")'),
    "row": change("def row(): return 80", "def row(): return 81"),
    "cached": change("def slow(): return 10", "def slow(): return 11"),
    "child": change("def in_child(): return 40", "def in_child(): return 41"),
    "docs": change('    """One."""', "    pass"),
    "holder": change("def held(size=1): return size", "def held(size): return size"),
    "import": change("def at_import(): return 60", "def at_import(): return 61"),
    "lambda": change("CEILING = 9", "CEILING = 8"),
    "limit": change("LIMIT = 3", "LIMIT = 2"),
    "memo": change("        return MEMO[key]", "        return None"),
    "notes": edit("Fine.", "TODO", "NOTES.md"),
    "registry": change(
        "def tidy(): return 30", 'def tidy(): return 30\n@register\ndef b(): "Two."'
    ),
    "seen": change("def tidy(): return 30", "def tidy(): SEEN.append(1)"),
    "thread": change("def in_thread(): return 50", "def in_thread(): return 51"),
}


def bystander(log):
    """A slow test that no change reaches, and that logs the answer which it ran with."""
    return (
        "import time\nimport shop.parts\ndef test_it():\n    time.sleep(0.6)\n"
        f"    with open({str(log)!r}, 'a') as file:\n"
        "        print(shop.parts.unused.__code__.co_consts[-1], file=file)\n"
    ).replace("shop.parts.unused", "getattr(shop.parts, 'un' + 'used')")


def marked(name):
    return change("def unused(): return 70", f"def unused(): return {name!r}")


def test_each_way_to_reach_a_test_is_seen_and_the_rest_do_not_run(shop, tmp_path):
    files = {
        f"tests/test_{name}.py": f"{HEAD}def test_it(): {code}\n" for name, code in TESTS.items()
    }
    files |= {"tests/test_zz.py": bystander(tmp_path / "log"), "NOTES.md": "Fine.\n"}
    shop.commit({"shop/parts.py": PARTS, **files})
    shop.task("discount", solution=None)
    answers = {name: answer + marked(name) for name, answer in BREAKS.items()}
    answers["fix"] = FIX + marked("fix") + on_import("def new_function(): pass")
    # Three files add to this table in ways of their own, so one more entry is no cause to run all.
    answers["grows"] = FIX + marked("grows") + change("def counted(): return 90", GROWS)
    cells = shop.score("--no-sandbox", "--jobs", "1", **answers)
    assert cells.pop("grows").status == "resolved"
    assert cells.pop("fix").status == "resolved"
    assert {name: cell.broken for name, cell in cells.items()} == {
        name: (f"tests/test_{name}.py::test_it",) for name in BREAKS
    }
    ran_whole = set((tmp_path / "log").read_text().split()) & answers.keys()
    assert ran_whole == {"borrowed", "cached", "import", "kept", "memo", "registry", "seen"}


@pytest.mark.parametrize("fails_when", ["usual", "apart"])
def test_a_flaky_test_does_not_turn_selection_off(shop, tmp_path, fails_when):
    """It fails the first time that it is traced in that way."""
    flaky = f"""
import builtins, os
COLLECTOR, MARK = os.getpid(), {str(tmp_path / "failed")!r}
def test_it():
    how = "usual" if os.getpid() == COLLECTOR else "apart"
    if how == {fails_when!r} and hasattr(builtins, "__aspect_ci_hits__"):
        assert os.path.exists(MARK) or os.mkdir(MARK)
"""
    files = {"tests/test_flaky.py": flaky, "tests/test_zz.py": bystander(tmp_path / "log")}
    shop.commit({"shop/parts.py": PARTS, **files})
    assert shop.score("--no-sandbox", "--cold", a=FIX + marked("a"))["a"].status == "resolved"
    assert (tmp_path / "failed").exists()
    assert set((tmp_path / "log").read_text().split()) == {"70"}


def test_a_file_left_open_fails_the_later_test_that_collects_it(shop, tmp_path):
    shop.commit(
        {
            "shop/parts.py": PARTS,
            "pytest.ini": "[pytest]\nfilterwarnings = error\n",
            "tests/test_a.py": f"{HEAD}import gc\ndef test_it(): gc.disable(); p.tidy()\n",
            "tests/test_later.py": "import gc\ndef test_it(): gc.collect()\n",
            "tests/test_zz.py": bystander(tmp_path / "log"),
        }
    )
    leak = change("def tidy(): return 30", "def tidy(): a = [open(__file__)]; a.append(a); 1 / 0")
    cell = shop.score("--no-sandbox", a=FIX + leak)["a"]
    assert cell.broken == ("tests/test_a.py::test_it", "tests/test_later.py::test_it")


def test_an_audited_cell_finds_a_miss_and_every_cell_is_scored_again(shop):
    """A library's state is out of a trace's sight, and this code does not name what sets it."""
    names = (f"task{number}" for number in itertools.count())
    name = next(n for n in names if is_audited(f"shop/{n}", 2) and not is_audited(f"shop/{n}", 1))
    shop.git("mv", "tasks/shop/discount", f"tasks/shop/{name}")
    shop.commit(
        {
            "shop/cart.py": "import sys\nLIMIT = getattr(sys, 'setrecursionlimit')\n" + CART,
            "tests/test_z.py": "import sys, time\n"
            "def test_it():\n    time.sleep(0.6)\n    assert sys.getrecursionlimit() != 999\n",
        }
    )
    shop.configure(samples=2)
    answer = FIX.replace("=======\n", "=======\n    LIMIT(999)\n")
    run = shop.run(*shop.record(a=answer))
    assert {cell.broken for cell in run.cells} == {("tests/test_z.py::test_it",)}
    assert any("misjudged tests/test_z.py::test_it" in note for note in run.notes)

    shop.configure(samples=1, repo={"select": False})
    assert shop.score(a=answer)["a"].broken == ("tests/test_z.py::test_it",)


AROUND = Surroundings(packages={"shop"}, loaded={"numpy"}, foreign={"Model"})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "print(1)"),
        ("a = 1\nb = a", "b = a\na = 1"),
        ("", "import gevent"),
        ("", "from shop import *"),
        ("import atexit", "import atexit\n@atexit.register\ndef f(): pass"),
        ("from shop import Model", "from shop import Model\nclass Row(Model): pass"),
        ("import numpy\ndef f(): numpy.seterr()", "import numpy\ndef f(): pass"),
        ("import os\ndef f(): pass", "import os\ndef f(): os.sep = ''"),
        ("f = lambda: 1", "f = lambda: 2"),
        ("", "def __getattr__(name): pass"),
        ("", "def ("),
    ],
)
def test_changes_that_no_trace_can_vouch_for(old, new):
    with pytest.raises(TooWide):
        source_change(old.encode(), new.encode(), AROUND)


def test_what_a_change_is_taken_for():
    old = b"class A:\n def f(s): return 1\n def g(s): pass\ndef h(): pass"
    body = source_change(old, b"# Hello\nimport math\n" + old.replace(b"1", b"2"), AROUND)
    assert (body.functions, body.defined, body.imported) == ({"A.f"}, set(), {"math"})
    generator = source_change(old, old.replace(b"g(s): pass", b"g(s): yield"), AROUND)
    assert (generator.defined, generator.members, generator.only_docs) == ({"A"}, {"g"}, False)
