"""Tests that flip. Here they run unsandboxed, so that they can count their own runs."""

import pytest
from support.shop import (
    CART,
    DROP_OWNERSHIP,
    FIX,
    HIDDEN_TESTS,
    OWN_TESTS,
    OWNERSHIP,
    TARGETS,
    edit,
    on_import,
)

USES_NEW = "import shop.cart\ndef test_new(): assert shop.cart.NEW\n"


def counting(tmp_path, name, condition):
    """A test that passes when `condition` holds. `run` counts its runs, apart for each answer."""
    return f"""

def test_{name}():
    import shop.cart
    answer = getattr(shop.cart, "ANSWER", "untouched")
    with open({str(tmp_path)!r} + "/{name}-" + answer, "a") as file:
        file.write("x")
        run = file.tell()
    assert {condition}
"""


def test_a_break_counts_only_once_it_repeats(shop, tmp_path):
    once = counting(tmp_path, "once", "answer == 'untouched' or run > 1")
    shop.commit({"tests/test_cart.py": OWN_TESTS + once})
    shop.task("discount", solution=None)
    cell = shop.score("--no-sandbox", a=FIX + DROP_OWNERSHIP + on_import("ANSWER = 'a'"))["a"]
    assert cell.broken == OWNERSHIP


def test_with_no_solution_a_fix_has_to_repeat(shop, tmp_path):
    lucky = counting(tmp_path, "lucky", "answer == 'a' and run == 1")
    shop.task("discount", HIDDEN_TESTS + lucky, solution=None)
    cell = shop.score("--no-sandbox", a=FIX + on_import("ANSWER = 'a'"))["a"]
    assert (cell.status, cell.fixed) == ("unresolved", TARGETS)


def test_a_test_that_varies_untouched_is_left_out_and_listed(shop, tmp_path):
    own = counting(tmp_path, "own", "answer == 'untouched' and run != 3")
    hidden = counting(tmp_path, "hidden", "answer == 'a' or run > 1")
    shop.commit({"tests/test_cart.py": OWN_TESTS + own})
    shop.task("discount", HIDDEN_TESTS + hidden, solution=None)
    cell = shop.score("--no-sandbox", "--cold", a=FIX + on_import("ANSWER = 'a'"))["a"]
    assert (cell.status, cell.fixed, cell.broken) == ("resolved", TARGETS, ())
    assert shop.last.tasks[0].flaky == (
        "tests/test_cart.py::test_own",
        "tests/test_discount.py::test_hidden",
    )


@pytest.mark.parametrize("steady", [True, False])
def test_of_many_with_one_cause_a_few_are_repeated_in_full_unless_one_varies(
    shop, tmp_path, steady
):
    many = "".join(
        counting(
            tmp_path, name, f"shop.cart.can_edit(1, 1) and (run != 4 or {steady or name > 'a'})"
        )
        for name in "abcde"
    )
    shop.commit({"tests/test_cart.py": None, "tests/test_many.py": many})
    commit = shop.commit({"shop/cart.py": CART + "NEW = 1\n", "tests/test_new.py": USES_NEW})
    shop.git("rm", "-rq", "tasks")
    shop.write({"tasks/shop/new/task.yaml": f"description: Add NEW.\ncommit: {commit}"})
    shop.configure(repo={"select": False})
    raises = edit("    return user == owner", "    raise TypeError\nANSWER = 'a'")
    cell = shop.score("--no-sandbox", "--cold", "--jobs", "1", a=raises)["a"]
    runs = [(tmp_path / f"{name}-untouched").stat().st_size for name in "abcde"]
    assert (len(cell.broken), runs[-1] <= 3) == ((5, True) if steady else (4, False))
    assert runs[0] >= 6


def test_a_test_that_fails_under_parallel_load_is_neither_broken_nor_fixed(shop, tmp_path):
    (tmp_path / "busy").mkdir()
    crowded = f"""

def test_needs_the_machine():
    import os, time
    mine = {str(tmp_path / "busy")!r} + f"/{{os.getpid()}}"
    open(mine, "w").close()
    most = 0
    for _ in range(20):
        most = max(most, len(os.listdir(os.path.dirname(mine))))
        time.sleep(0.02)
    os.unlink(mine)
    open({str(tmp_path / "crowds")!r}, "a").write(str(most))
    assert most == 1
"""
    shop.commit({"tests/test_cart.py": OWN_TESTS + crowded})
    shop.task("discount", HIDDEN_TESTS + crowded, solution=None)
    answers = {f"a{number}": FIX + on_import(f"N = {number}") for number in range(3)}
    cells = shop.score("--no-sandbox", "--jobs", "4", **answers)
    assert set((tmp_path / "crowds").read_text()) > {"1"}
    assert all(cell.broken == () and cell.fixed == TARGETS for cell in cells.values())


@pytest.mark.parametrize("second_file", [False, True])
def test_a_break_that_needs_an_earlier_test_still_counts(shop, second_file):
    first = "import shop.cart\ndef test_a():\n    shop.cart.total([1])\n"
    last = "import shop.cart\ndef test_z():\n    assert not getattr(shop.cart, 'seen', 0)\n"
    files = {"tests/test_a.py": first, "tests/test_z.py": last}
    shop.commit(
        {"tests/test_cart.py": None} | (files if second_file else {"tests/test_z.py": first + last})
    )
    leaky = FIX.replace("=======\n", "=======\n    global seen\n    seen = 1\n")
    assert shop.score(a=leaky)["a"].broken == ("tests/test_z.py::test_z",)
