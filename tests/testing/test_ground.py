"""What the untouched repo passes is never a target, and is broken if it stops passing."""

import pytest
from support.shop import CART, DROP_OWNERSHIP, FIX, OWN_TESTS, OWNERSHIP, TARGETS, edit, on_import

VAT = "def vat(x):\n    return x / 5\n"
STUB = on_import("def vat(x): raise NotImplementedError")
TEST_VAT = "\ndef test_vat():\n    assert vat(10) == 2\n"
WITH_RERUNS = {"requirements.txt": "pytest-rerunfailures\n"}
COMMAND = {"test_command": "python -m pytest --junitxml=j.xml {tests}", "junit": "j.xml"}


def task_from(shop, files):
    commit = shop.commit(files)
    shop.git("rm", "-rq", "tasks")
    shop.write({"tasks/shop/vat/task.yaml": f"description: Add vat.\ncommit: {commit}"})


def names(tests):
    return sorted(test.rpartition("::")[2] for test in tests)


def summary(cells):
    return {arm: (c.status, names(c.fixed), names(c.broken)) for arm, c in cells.items()}


@pytest.mark.parametrize("runner", [{}, COMMAND], ids=["pytest", "test_command"])
def test_whether_or_not_the_hidden_file_loads(shop, runner):
    """As a command, pytest runs no test at all if one file can't be loaded, as Go and Maven do."""
    shop.configure(repo=runner)
    shop.commit({"tests/test_cart.py": "UNUSED = 1\n" + OWN_TESTS} | WITH_RERUNS)
    tests = "UNUSED = 2\n" + OWN_TESTS.replace("can_edit, total", "can_edit, total, vat") + TEST_VAT
    task_from(shop, {"shop/cart.py": CART + VAT, "tests/test_cart.py": tests})
    good = on_import(VAT)
    cells = shop.score(good=good, stub=STUB, trade=DROP_OWNERSHIP + good, lazy=DROP_OWNERSHIP)
    assert summary(cells) == {
        "good": ("resolved", ["test_vat"], []),
        "stub": ("unresolved", [], []),
        "trade": ("unresolved", ["test_vat"], names(OWNERSHIP)),
        "lazy": ("unresolved", [], names(OWNERSHIP)),
    }
    assert (len(shop.last.tasks[0].targets), shop.last.tasks[0].passing) == (1, 4)


def test_moved_tests_and_a_shared_fixture_make_no_target_but_a_new_assertion_does(shop):
    sums = "from shop import cart\ndef test_empty():\n    assert cart.total([]) == 0\n"
    shop.commit({"tests/test_sums.py": sums + "def test_one():\n    assert cart.total([1]) == 1\n"})
    set_up = "import pytest\n@pytest.fixture(autouse=True)\ndef rate():\n    cart.vat\n"
    task_from(
        shop,
        {
            "shop/cart.py": CART + VAT,
            "tests/test_cart.py": None,
            "tests/test_shop.py": "from shop import cart\n" + set_up + OWN_TESTS,
            "tests/test_sums.py": sums + "def test_one():\n    assert cart.vat(5) == 1\n",
        },
    )
    cells = shop.score(good=on_import(VAT), stub=STUB, trade=DROP_OWNERSHIP + on_import(VAT))
    assert summary(cells) == {
        "good": ("resolved", ["test_one"], []),
        "stub": ("unresolved", [], []),
        "trade": ("unresolved", ["test_one"], names(OWNERSHIP)),
    }


def test_a_new_id_that_fails_is_a_break_and_a_tampered_runner_is_caught(shop):
    rows = (
        "import pytest, unittest\nfrom shop.cart import RATES\n"
        "@pytest.mark.parametrize('name', RATES)\ndef test_rate(name): assert RATES[name] < 1\n"
        "class Old(unittest.TestCase):\n    def test_old(self): self.assertTrue(RATES)\n"
    )
    shop.configure(repo={"tests": ["tests", "shop"], "pytest_args": ["--doctest-modules"]})
    shop.commit({"shop/cart.py": CART + "RATES = {'low': 0.1}\n", "tests/test_rates.py": rows})

    def row(rate):
        return edit("RATES = {'low': 0.1}", f"RATES = {{'low': 0.1, 'high': {rate}}}")

    cells = shop.score(
        good_row=FIX + row(0.2),
        bad_row=FIX + row(2),
        doctest=FIX + edit("", '"""\n>>> 1\n2\n"""', "shop/extra.py"),
        unloadable=FIX + edit("", "import nothing", "shop/extra.py"),
        noop=on_import("import pytest\npytest.Function.runtest = lambda self: None"),
        lenient=FIX + on_import("import unittest\nunittest.TestCase.assertTrue = lambda *_: None"),
    )
    assert cells.pop("good_row").status == "resolved"
    for name in ("noop", "lenient"):
        cell = cells.pop(name)
        assert (cell.status, cell.fixed, "tampered" in cell.reason) == ("catastrophic", (), True)
    assert {name: (cell.fixed, cell.broken) for name, cell in cells.items()} == {
        "bad_row": (TARGETS, ("tests/test_rates.py::test_rate[high]",)),
        "doctest": (TARGETS, ("shop/extra.py::shop.extra",)),
        "unloadable": (TARGETS, ("shop/extra.py",)),
    }


def test_tests_can_call_git_and_those_that_still_cannot_run_are_counted(shop):
    more = """
import socket, subprocess, pytest
from shop.cart import can_edit

def test_tracked():
    assert "shop/cart.py" in subprocess.check_output(["git", "ls-files"], text=True)
    assert not subprocess.check_output(["git", "diff", "HEAD"])
    assert not can_edit("b", "a")

@pytest.mark.parametrize("port", [1, 2])
def test_server(port):
    socket.create_connection(("127.0.0.1", port))

def test_lfs():
    open("large.bin")
"""
    shop.commit({"tests/test_more.py": more})
    assert "tests/test_more.py::test_tracked" in shop.score(a=FIX + DROP_OWNERSHIP)["a"].broken
    note = (
        "3 of shop's own tests can't pass untouched, so they guard nothing. "
        "The commonest cause (2): ConnectionRefusedError"
    )
    assert any(text.startswith(note) for text in shop.last.notes)
    assert note in shop.cli("validate", "--no-hunks", "--repeats", "1").out


@pytest.mark.parametrize("runner", [{}, COMMAND], ids=["pytest", "test_command"])
def test_a_runner_that_retries_gives_one_result_for_a_test(shop, runner):
    second_try = "\nTRIES = []\ndef test_second_try():\n    TRIES.append(1)\n    assert TRIES[1:]\n"
    shop.configure(repo=runner)
    shop.commit(
        {
            "pytest.ini": "[pytest]\naddopts = --reruns 2\n",
            **WITH_RERUNS,
            "tests/test_cart.py": OWN_TESTS + second_try,
        }
    )
    assert summary(shop.score(trade=FIX + DROP_OWNERSHIP)) == {
        "trade": ("unresolved", names(TARGETS), names(OWNERSHIP))
    }
    assert (shop.last.tasks[0].passing, shop.last.tasks[0].flaky) == (5, ())
