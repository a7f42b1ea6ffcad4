"""Warm workers have to give what a cold pytest gives, and outcomes are stored by content."""

from support.shop import FIX, OWN_TESTS, TARGETS, edit, on_import

# `colorsys` is imported by the repo's tests alone, so a process that has it at the start is warm.
TELLS = "import sys\nWARM = 'colorsys' in sys.modules\nimport colorsys\n"
SAYS_HOW = on_import("import conftest; raise ValueError('warm' if conftest.WARM else 'cold')")


def test_cells_run_warm_and_never_with_the_repos_code_loaded(shop):
    shop.commit({"conftest.py": TELLS + "assert 'shop' not in sys.modules\n"})
    assert "ValueError: warm" in shop.score(a=SAYS_HOW)["a"].reason
    assert "ValueError: cold" in shop.score("--cold", a=SAYS_HOW)["a"].reason


def test_a_repo_whose_tests_notice_the_difference_runs_cold(shop):
    notices = "\ndef test_cold():\n    import conftest\n    assert not conftest.WARM\n"
    shop.commit({"conftest.py": TELLS, "tests/test_cart.py": OWN_TESTS + notices})
    assert "ValueError: cold" in shop.score(a=SAYS_HOW)["a"].reason
    assert shop.last.tasks[0].passing == 5


def test_a_later_task_whose_tests_notice_runs_cold_by_itself(shop):
    shop.commit({"conftest.py": TELLS})
    hidden = (
        "import conftest\nfrom shop.cart import total\n"
        "def test_a():\n    assert total([2], 0.5) == 1 and not conftest.WARM\n"
    )
    shop.task("later", hidden)
    shop.score(a=FIX)
    assert [cell.status for cell in shop.last.cells] == ["resolved", "resolved"]


def test_a_library_that_reads_settings_when_imported_is_not_loaded_ahead(shop):
    site = "$(python -c 'import site; print(site.getsitepackages()[0])')"
    install = [
        f"echo 'import os; MODE = os.environ.get(\"SHOP_MODE\")' > {site}/configured.py",
        f"echo 'import os; SIZE = os.environ.get(\"SHOP_SIZE\")' > {site}/sized.py",
    ]
    shop.configure(repo={"install": install})
    conftest = TELLS + (
        "import os\nos.environ['SHOP_MODE'] = 'test'\nimport shop.cart, configured, sized\n"
        "assert configured.MODE == 'test'\n"
    )
    shop.commit({"conftest.py": conftest})
    cells = shop.score(
        how=SAYS_HOW,
        sets=FIX
        + on_import(
            "import os; os.environ['SHOP_SIZE'] = 'xl'\nimport sized; assert sized.SIZE == 'xl'"
        ),
        shadows=FIX + edit("", "OURS = 1", "colorsys.py") + on_import("from colorsys import OURS"),
    )
    assert "ValueError: warm" in cells["how"].reason
    assert (cells["sets"].fixed, cells["shadows"].fixed) == (TARGETS, TARGETS)


def test_an_edit_of_the_same_size_is_not_hidden_by_stored_bytecode(shop):
    cell = shop.score(a=edit("    return user == owner", "    return user != owner"))["a"]
    assert len(cell.broken) == 3


def test_equal_edits_are_tested_once_and_never_again(shop, tmp_path):
    log = tmp_path / "runs"
    answer = FIX + on_import(f"open({str(log)!r}, 'a').write('x')")
    shop.configure(repo={"tests": []})
    for _ in range(2):
        cells = shop.score("--no-sandbox", a=answer, b=f"Here it is.\n\n{answer}")
        assert [cell.status for cell in cells.values()] == ["resolved", "resolved"]
        assert log.read_text() == "x"
