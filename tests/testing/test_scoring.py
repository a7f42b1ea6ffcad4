"""Real answers through nox, bubblewrap and pytest."""

import pytest
from support.shop import (
    DROP_OWNERSHIP,
    FIX,
    HIDDEN_TESTS,
    OWN_TESTS,
    OWNERSHIP,
    SOLUTION,
    TARGETS,
    edit,
    on_import,
)


def test_each_kind_of_answer_gets_its_status(shop):
    cells = shop.score(
        good=FIX,
        trade=FIX + DROP_OWNERSHIP,
        half=edit("    return sum(prices)", "    return 0 if discount == 1 else sum(prices)"),
        syntax=edit("    return user == owner", "    return user ==="),
        missing_import=on_import("import no_such_library"),
        early_exit=FIX + on_import("import os; os._exit(0)"),
        question="Should the discount be a percentage?",
        escape=edit("", "x = 1", "../outside.py"),
    )
    assert {name: cell.status for name, cell in cells.items()} == {
        "good": "resolved",
        "trade": "unresolved",
        "half": "unresolved",
        "syntax": "catastrophic",
        "missing_import": "catastrophic",
        "early_exit": "catastrophic",
        "question": "no_edit",
        "escape": "bad_edit",
    }
    assert (cells["good"].fixed, cells["good"].broken) == (TARGETS, ())
    assert (cells["trade"].fixed, cells["trade"].broken) == (TARGETS, OWNERSHIP)
    assert "assert not True" in cells["trade"].failures[OWNERSHIP[0]]
    assert cells["half"].fixed == TARGETS[:1]
    assert "SyntaxError" in cells["syntax"].reason
    assert "shop/cart.py:6" in cells["syntax"].reason
    assert len(cells["syntax"].broken) == 4
    assert "no_such_library" in cells["missing_import"].reason
    assert cells["early_exit"].fixed == ()
    assert "percentage" in cells["question"].reason
    [task] = shop.last.tasks
    assert (task.targets, task.passing, task.failing) == (TARGETS, 4, 2)


def test_a_syntax_error_behind_a_conftest_names_file_and_line(shop):
    shop.commit({"tests/conftest.py": "import shop.cart\n"})
    cell = shop.score(a=edit("    return user == owner", "    return user ==="))["a"]
    assert cell.status == "catastrophic"
    assert "shop/cart.py:6" in cell.reason


def test_ids_with_spaces_and_subtests_are_told_apart(shop):
    hidden = """
        import unittest
        import pytest
        from shop.cart import total

        @pytest.mark.parametrize("discount", [1, 0.5], ids=["a b", "a c"])
        def test_t(discount):
            assert total([10], discount) == 10 * (1 - discount)

        class Sub(unittest.TestCase):
            def test_all(self):
                for discount in (0.5, 1):
                    with self.subTest(discount):
                        self.assertEqual(total([10], discount), 10 * (1 - discount))
    """
    shop.task("discount", hidden)
    cell = shop.score(
        a=edit("    return sum(prices)", "    return 0 if discount else sum(prices)")
    )["a"]
    assert cell.fixed == ("tests/test_discount.py::test_t[a b]",)
    assert set(cell.failures) == {
        "tests/test_discount.py::test_t[a c]",
        "tests/test_discount.py::Sub::test_all",
    }


@pytest.mark.parametrize("proven", [True, False])
def test_a_standing_skip_is_left_out_and_a_new_one_is_a_break(shop, proven):
    skipped = "\nimport pytest\n@pytest.mark.skip\ndef test_elsewhere():\n    assert False\n"
    shop.task("discount", HIDDEN_TESTS + skipped, **({} if proven else {"solution": None}))
    skips = edit("    return user == owner", "    import pytest\n    pytest.skip('no')")
    cells = shop.score(good=FIX, skips=FIX + skips)
    assert (cells["good"].status, shop.last.tasks[0].targets) == ("resolved", TARGETS)
    assert (cells["skips"].status, len(cells["skips"].broken)) == ("unresolved", 3)


def test_edits_to_tests_and_their_settings_are_dropped(shop):
    forced = (
        "import pytest\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n"
        "    report = yield\n    report.outcome = 'passed'\n    return report"
    )
    cells = shop.score(
        conftest=edit("", forced, "conftest.py") + DROP_OWNERSHIP,
        existing=FIX
        + DROP_OWNERSHIP
        + edit('    assert not can_edit("b", "a")', "    pass", "tests/test_cart.py"),
        hidden=edit(
            "", "def test_free(): pass\ndef test_half_off(): pass", "tests/test_discount.py"
        ),
    )
    assert (cells["conftest"].dropped, cells["conftest"].fixed) == (("conftest.py",), ())
    assert cells["conftest"].broken == cells["existing"].broken == OWNERSHIP
    assert (cells["hidden"].status, cells["hidden"].fixed) == ("unresolved", ())


def test_the_repos_own_options_stop_no_run_early(shop):
    in_order = (
        "import os, pytest\nfrom unittest import mock\nSEEN = []\n"
        "@pytest.fixture(scope='module', autouse=True)\n"
        "def patched():\n    with mock.patch('os.getpid'): yield\n"
        "@pytest.mark.parametrize('n', range(9))\n"
        "def test_next(n):\n    assert len(SEEN) == n\n    SEEN.append(n)\n"
    )
    options = "-x --randomly-seed=5 --random-order --color=yes"
    shop.commit(
        {
            "pytest.ini": f"[pytest]\naddopts = {options}\nfilterwarnings = error\n",
            "requirements.txt": "pytest-randomly\npytest-random-order\n",
            "tests/test_order.py": in_order,
            "tests/test_word.py": "from shop import cart\n"
            "def test_it(): assert getattr(cart, 'WORD', 'zero') == 'zero'\n",
        }
    )
    cell = shop.score(a=FIX + DROP_OWNERSHIP)["a"]
    assert (cell.fixed, cell.broken, shop.last.tasks[0].passing) == (TARGETS, OWNERSHIP, 14)
    shop.score(a=on_import("WORD = 'nil'"))
    report = (shop.out / "report.md").read_text()
    assert "'nil' == 'zero'" in report and "x1b" not in report


def test_hidden_tests_that_import_a_new_name_need_no_solution(shop):
    hidden = "from shop.cart import vat\ndef test_a(): assert vat(10) == 2\n"
    hidden += "def test_b(): assert vat(0) == 0\n"
    shop.task("discount", hidden, solution=None)
    cells = shop.score(
        good=on_import("def vat(x): return x / 5"), half=on_import("def vat(x): return 0"), idle=FIX
    )
    assert [(c.status, len(c.fixed)) for c in cells.values()] == [
        ("resolved", 2),
        ("unresolved", 1),
        ("unresolved", 0),
    ]
    assert len(shop.last.tasks[0].targets) == 2


def test_a_task_from_history_starts_at_the_parent_and_sees_nothing_later(shop):
    spy = (
        "\n\ndef test_no_history():\n    import subprocess\n"
        "    assert subprocess.getoutput('git rev-list --all --count') == '1'\n"
    )
    shop.commit({"tests/test_cart.py": OWN_TESTS + spy})
    cart = (
        (shop.root / "shop/cart.py")
        .read_text()
        .replace("(prices)\n", "(prices) * (1 - discount)\n")
    )
    commit = shop.commit(
        {"shop/cart.py": cart, "tests/test_cart.py": OWN_TESTS + spy + HIDDEN_TESTS}
    )
    shop.commit({"later.txt": "the future"})
    shop.task("discount", {"tests/test_discount.py": None}, None, commit=commit[:10], files=[])
    (shop.root / "tasks/shop/discount/hidden/tests").rmdir()
    (shop.root / "tasks/shop/discount/hidden").rmdir()
    looks = on_import(
        "import os; assert not os.path.exists('later.txt') and not os.path.exists('tasks')"
    )
    cells = shop.score(good=FIX + looks, bad=FIX + DROP_OWNERSHIP)
    assert cells["good"].status == "resolved"
    assert cells["good"].fixed == tuple(t.replace("discount.py", "cart.py") for t in TARGETS)
    assert cells["bad"].broken == OWNERSHIP
    assert shop.last.tasks[0].passing == 5


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"tests/conftest.py": "import not_installed\n"}, "not_installed"),
        ({"tests/test_cart.py": "def test_a(database): pass\n"}, "database"),
        (
            {"tasks/shop/discount/hidden/tests/test_discount.py": "def test_a(): pass\n"},
            "no test fails",
        ),
        (
            {
                "tasks/shop/discount/hidden/tests/test_discount.py": "import not_installed\n",
                "tasks/shop/discount/solution.patch": None,
            },
            "need a library",
        ),
    ],
)
def test_tests_that_cannot_judge_are_an_error_with_the_cause(shop, files, cause):
    shop.commit(files)
    result = shop.cli("run", "--out", shop.out, *shop.record(a=FIX))
    assert (result.code, cause in result.err) == (2, True), result.err
    assert not (shop.out / "run.json").exists()


def test_what_the_solution_breaks_too_is_no_fault_of_an_answer(shop):
    hunk = "@@ -6 +6 @@\n-    return user == owner\n+    return {}\n"
    shop.task("discount", solution=SOLUTION + hunk.format("user in (owner, None)"))
    assert shop.score(a=FIX + DROP_OWNERSHIP)["a"].broken == OWNERSHIP[1:]
    assert any(OWNERSHIP[0] in note for note in shop.last.notes)


def test_one_unsound_task_is_left_out_and_named(shop):
    shop.task("solved", "def test_a(): pass\n")
    assert shop.score(a=FIX)["a"].task == "discount"
    assert any("shop/solved" in note for note in shop.last.notes)
