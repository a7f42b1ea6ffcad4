from support.shop import HIDDEN_TESTS, SOLUTION

NEW_LINE = "return sum(prices) * (1 - discount)"
SECOND_HUNK = (
    "@@ -5,2 +5,2 @@\n def can_edit(user, owner):\n-    return user == owner\n+    return {}\n"
)


def test_each_fault_is_named_in_one_table(shop):
    shop.task("no-solution", solution=None)
    shop.task("no-file", files=["shop/kart.py"])
    shop.task("already-passes", "def test_a(): pass\n")
    shop.task("stale-patch", solution=SOLUTION.replace("-    return sum", "-    return max"))
    shop.task("breaks", solution=SOLUTION + SECOND_HUNK.format("True"))
    shop.task("falls-short", HIDDEN_TESTS + "\ndef test_more():\n    assert total([]) == 1\n")
    shop.task("told", description=f"Write `{NEW_LINE}`.")
    random = (
        "\nimport pytest, random\n@pytest.mark.parametrize('n', range(30))\n"
        "def test_luck(n):\n    assert random.random() < 0.5\n"
    )
    shop.task("varies", HIDDEN_TESTS + random)
    result = shop.cli("validate")
    assert result.code == 1
    assert "1 sound, 1 unproven, 7 unsound." in result.out
    table = " ".join(result.out.split())
    for expected in (
        "shop/discount sound 0/2/0 2 1/1",
        "shop/no-solution unproven",
        'Did you mean "shop/cart.py"?',
        "No test fails untouched",
        "Its solution.patch can't be applied",
        "Its solution breaks tests/test_cart.py::test_guest_cannot_edit and 1 more",
        "test_more still fails",
        "Its solution shows in the request",
        "changes from run to run",
    ):
        assert expected in table


def test_an_idle_hunk_is_reported_and_a_kb_that_holds_the_solution_is_unsound(shop):
    shop.task(
        "discount", solution=SOLUTION + "--- /dev/null\n+++ b/shop/idle.py\n@@ -0,0 +1 @@\n+X = 1\n"
    )
    result = shop.cli("validate")
    assert (result.code, "1/2" in result.out, "No test notices shop/idle.py:1" in result.out) == (
        0,
        True,
        True,
    )
    shop.write({"AGENTS.md": f"For example:\n\n    {NEW_LINE}\n"})
    result = shop.cli("validate")
    assert (result.code, "Its solution shows in AGENTS.md" in result.out) == (1, True)
