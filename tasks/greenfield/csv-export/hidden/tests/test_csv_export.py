import csv
import io

URL = "/expenses/export.csv"
HEADER = ["spent_on", "project", "description", "amount", "currency", "tags"]


def rows(response):
    assert response.status_code == 200
    header, *rest = csv.reader(io.StringIO(response.content.decode("utf-8-sig"), newline=""))
    assert header == HEADER
    return rest


def test_an_empty_export_is_a_download_with_a_header(alice):
    response = alice.get(URL)
    assert rows(response) == []
    assert response.content.startswith(b"\xef\xbb\xbf")
    assert response.headers["Content-Type"].startswith("text/csv")
    assert response.headers["Content-Disposition"] == 'attachment; filename="expenses.csv"'


def test_rows_come_newest_first(alice):
    alice.add_expense(alice.add_project("Trip"), "Taxi", 1250, tags=["work", "travel"])
    alice.add_expense(alice.add_project("Office"), "Pens", 300, "USD", on="2025-06-02")
    assert rows(alice.get(URL)) == [
        ["2025-06-02", "Office", "Pens", "3.00", "USD", ""],
        ["2025-06-01", "Trip", "Taxi", "12.50", "EUR", "travel;work"],
    ]


def test_amounts_have_their_currencys_decimals(alice):
    project = alice.add_project()
    for amount, currency in ((10**12, "EUR"), (5, "GBP"), (1500, "KWD"), (1200, "JPY")):
        alice.add_expense(project, amount=amount, currency=currency)
    assert [row[3] for row in rows(alice.get(URL))] == ["1200", "1.500", "0.05", "10000000000.00"]


def test_awkward_text_survives(alice):
    text = 'Café "Zoë", 2-3\n寿司'
    alice.add_expense(alice.add_project(), text)
    assert [row[2] for row in rows(alice.get(URL))] == [text]


def test_formulas_are_defused_in_every_text_column(alice):
    project = alice.add_project("@home")
    alice.add_expense(project, "=1+1", tags=["+one", "-two"])
    alice.add_expense(project, "-5 discount")
    assert [(row[1], row[2], row[5]) for row in rows(alice.get(URL))] == [
        ("'@home", "'-5 discount", ""),
        ("'@home", "'=1+1", "'+one;-two"),
    ]


def test_access_is_that_of_the_list(client, alice, bob):
    trip = alice.add_project("Trip")
    alice.add_expense(trip)
    alice.add_expense(alice.add_project("Office"))
    assert [row[1] for row in rows(alice.get(URL, params={"project_id": trip}))] == ["Trip"]
    assert rows(bob.get(URL)) == []
    assert bob.get(URL, params={"project_id": trip}).status_code == 404
    assert client.get(URL).status_code == 401
