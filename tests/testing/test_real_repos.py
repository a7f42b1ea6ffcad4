"""What the tests of real repos do."""

from support.shop import CART, DROP_OWNERSHIP, FIX, OWN_TESTS, OWNERSHIP, edit, on_import

from aspect_ci.testing.older_tests import source_of

RANDOM_IDS = """
import uuid
import pytest
from shop.cart import can_edit, total

@pytest.mark.parametrize("user", [str(uuid.uuid4()), uuid.uuid4().hex, str(uuid.uuid4())])
def test_any(user):
    assert {}
"""
VAT = on_import("def vat(x):\n    return x / 5")


def test_ids_that_are_random_or_collide_and_a_file_that_skips_itself(shop):
    skips = "import pytest\ntax = pytest.importorskip('shop.tax')\ndef test_tax(): assert tax.RATE"
    shop.task("discount", RANDOM_IDS.format("total([2], 0.5) == 1"))
    shop.task("tax", {"tests/test_tax.py": skips}, solution=None)
    # Outside the folder of its settings, pytest gives both files the id `test_same.py::test_it`.
    same = "import shop.cart\ndef test_it(): assert {}\n"
    shop.configure(repo={"tests": ["tests", "more"], "pytest_args": ["-c", "ci/pytest.ini"]})
    shop.commit(
        {
            "ci/pytest.ini": "[pytest]\naddopts = --import-mode=importlib\n",
            "tests/test_cart.py": RANDOM_IDS.format("not can_edit(user, 'a')"),
            "tests/test_same.py": same.format("not shop.cart.can_edit(1, 2)"),
            "more/test_same.py": same.format("True"),
        }
    )
    shop.score(good=FIX + edit("", "RATE = 1", "shop/tax.py"), bad=DROP_OWNERSHIP)
    assert [(c.status, len(c.fixed), len(c.broken)) for c in shop.last.cells] == [
        ("resolved", 3, 0),
        ("unresolved", 0, 4),
        ("resolved", 1, 0),
        ("unresolved", 0, 4),
    ]
    assert "tests/test_same.py::test_it" in shop.last.cells[1].broken
    assert [task.flaky for task in shop.last.tasks] == [(), ()]


def test_old_tests_in_a_file_that_imports_a_new_name_are_guards_and_not_targets(shop):
    moved = "from shop.cart import total\ndef test_moved(): assert total([]) == 0\n"
    shop.commit({"tests/test_moved.py": moved})
    tests = OWN_TESTS.replace("can_edit, total", "can_edit, total, vat")
    commit = shop.commit(
        {
            "shop/cart.py": CART + "def vat(x):\n    return x / 5\n",
            "shop/sums.py": "total = sum\n",
            "tests/test_moved.py": moved.replace("cart", "sums"),
            "tests/test_cart.py": tests + "def test_vat():\n    assert vat(10) == 2\n",
        }
    )
    shop.git("rm", "-rq", "tasks")
    shop.write({"tasks/shop/vat/task.yaml": f"description: Add vat.\ncommit: {commit}"})
    good = VAT + edit("", "total = sum", "shop/sums.py")
    cells = shop.score(
        good=good, stub=on_import("def vat(x): pass"), trade=DROP_OWNERSHIP + good, half=VAT
    )
    target = ("tests/test_cart.py::test_vat",)
    assert [(c.status, c.fixed, c.broken) for c in cells.values()] == [
        ("resolved", target, ()),
        ("unresolved", (), ()),
        ("unresolved", target, OWNERSHIP),
        ("unresolved", target, ()),
    ]
    assert "test_moved" in min(cells["half"].failures)
    assert (shop.last.tasks[0].targets, shop.last.tasks[0].passing) == (target, 5)


def test_a_test_s_text_is_found_in_any_language():
    python = "@cases(\n  1,\n)\ndef test_a(\n  n,\n):\n  assert n\n\ndef test_ab(): pass\n"
    assert source_of("test_a", python) == ["@cases(1,)deftest_a(n,):assertn"]
    script = 'describe("a", () => {\n  it("adds up", () => {\n    go();\n  });\n  it("b");\n});'
    assert source_of("adds up", script) == ['it("addsup",()=>{go();});']
