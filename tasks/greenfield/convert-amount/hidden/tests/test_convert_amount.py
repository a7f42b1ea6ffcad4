import pytest


def convert(person, amount, currency):
    return person.get("/reports/convert", params={"amount": amount, "currency": currency})


@pytest.mark.parametrize(
    ("amount", "currency", "cents"),
    [(1000, "usd", 800), (2, "GBP", 3), (1600, "JPY", 1000), (1000, "KWD", 300), (5, "EUR", 5)],
)
def test_the_amount_is_as_a_report_counts_it(alice, amount, currency, cents):
    assert convert(alice, amount, currency).json() == {"amount": cents, "currency": "EUR"}


def test_the_home_currency_is_the_callers(alice):
    alice.patch("/me", json={"home_currency": "JPY"})
    assert convert(alice, 1000, "EUR").json() == {"amount": 1600, "currency": "JPY"}


@pytest.mark.parametrize(("amount", "currency"), [(0, "EUR"), (100, "CHF")])
def test_it_accepts_what_an_expense_does(alice, amount, currency):
    assert convert(alice, amount, currency).status_code == 422


def test_it_is_private(client):
    assert client.get("/reports/convert?amount=1&currency=EUR").status_code == 401
