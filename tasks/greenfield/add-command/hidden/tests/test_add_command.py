import pytest
from app.errors import AppError


@pytest.mark.parametrize(
    ("amount", "currency", "stored"), [("12.50", "EUR", 1250), ("900", "JPY", 900)]
)
def test_an_expense_is_added(run_command, alice, amount, currency, stored):
    printed = run_command("add", alice.email, alice.add_project(), amount, currency, "Tea")
    [expense] = alice.get("/expenses").json()
    assert printed == f"Added {expense['id']}"
    assert (expense["amount"], expense["currency"]) == (stored, currency)
    assert (expense["description"], expense["spent_on"]) == ("Tea", "2025-06-15")


@pytest.mark.parametrize(
    ("amount", "currency"), [("ten", "EUR"), ("0", "EUR"), ("1.005", "EUR"), ("5", "CHF")]
)
def test_bad_input_is_refused(run_command, alice, amount, currency):
    with pytest.raises(AppError):
        run_command("add", alice.email, alice.add_project(), amount, currency, "Tea")
    assert alice.get("/expenses").json() == []


def test_the_project_must_be_the_users(run_command, alice, bob):
    with pytest.raises(AppError):
        run_command("add", bob.email, alice.add_project(), "5", "EUR", "Tea")
