import re

from support.fake_models import Fault
from support.shop import DROP_OWNERSHIP, FIX, HIDDEN_TESTS, OWN_TESTS, OWNERSHIP, TARGETS, edit

from aspect_ci.records.run import FirstTry

AGAIN = "Give the whole change again"
MISPLACED = edit("    return nothing", "    return 0")
WRONG = edit("    return sum(prices)", "    return sum(prices) + discount")


def test_a_model_repairs_what_the_repos_own_suite_shows(shop, models):
    replies = {
        "discount": [MISPLACED, FIX + DROP_OWNERSHIP, FIX],
        "wrong": [WRONG],  # only hidden tests fail
        "stubborn": ["Which discount?", DROP_OWNERSHIP, DROP_OWNERSHIP],
        "replaced": [FIX + DROP_OWNERSHIP],  # it breaks tests that a hidden file replaces
        "affected": [FIX + DROP_OWNERSHIP],
        "refused": [DROP_OWNERSHIP, Fault.TOO_LONG],
    }
    for name in ("wrong", "stubborn", "refused"):
        shop.task(name)
    shop.task("replaced", hidden={"tests/test_cart.py": OWN_TESTS + HIDDEN_TESTS})
    shop.task("affected", hidden={"tests/test_discount.py": HIDDEN_TESTS, "tests/conftest.py": ""})
    shop.configure(models=[{"provider": "anthropic", "model": "claude-sonnet-5-6", "turns": 3}])

    def task_of(prompt):
        return re.search(r"discount \((\w+)\)", prompt)[1]

    models.reply = lambda prompt: replies[task_of(prompt)][prompt.count(AGAIN)]

    run = shop.run("--arms", "kb", env=models.env, code=0)

    cells = {cell.task: cell for cell in run.cells}
    assert {name: (cell.status, cell.turns) for name, cell in cells.items()} == {
        "discount": ("resolved", 3),
        "wrong": ("unresolved", 1),
        "stubborn": ("unresolved", 3),
        "replaced": ("unresolved", 1),
        "affected": ("unresolved", 1),
        "refused": ("missing", 1),
    }
    repaired = cells["discount"]
    assert repaired.model == "anthropic:claude-sonnet-5-6 (3 turns)"
    assert repaired.first_try == FirstTry(status="bad_edit", fixed=0, broken=0)
    assert (repaired.fixed, repaired.broken, cells["stubborn"].broken) == (TARGETS, (), OWNERSHIP)
    calls = [call for call in models.requests if task_of(call.prompt) == "discount"]
    assert repaired.tokens.output == sum(call.tokens.output for call in calls)
    rejection, failures = (m["content"] for m in calls[-1].body["messages"][2::2])
    assert "could not be applied" in rejection
    assert all(test in failures for test in OWNERSHIP)
    assert not any(re.search("test_half_off|test_free", call.prompt) for call in models.requests)
    assert "First try → last try in" in (shop.out / "report.md").read_text()
