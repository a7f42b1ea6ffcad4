import csv
import io
from datetime import datetime
from email.message import Message

URL = "/api/staff/orders.csv"


def rows(client):
    response = client.get(URL, {"month": "2024-03"})
    assert response.status_code == 200
    return list(csv.reader(io.StringIO(response.getvalue().decode("utf-8-sig"), newline="")))[1:]


def test_staff_only(anon, buyer):
    assert anon.get(URL, {"month": "2024-03"}).status_code == 401
    assert buyer.get(URL, {"month": "2024-03"}).status_code == 403


def test_empty_month_is_an_attachment_with_a_header(staff):
    response = staff.get(URL, {"month": "2023-12"})
    headers = Message()
    for name, value in response.items():
        headers[name] = value
    assert headers.get_content_type() == "text/csv"
    assert headers.get_content_disposition() == "attachment"
    assert headers.get_filename() == "orders-2023-12.csv"
    assert response.getvalue().decode().splitlines() == [
        "\ufeffid,date,customer,status,units,total,paid,note"
    ]


def test_amounts(buyer, staff, place):
    staff.patch("/api/products/SPADE/", {"price_cents": 60001})
    paid = place(buyer, {"SPADE": 2, "SHEARS": 3}, paid=True)
    assert rows(staff) == [
        [str(paid), "2024-03-05", "buyer", "paid", "5", "1245.02", "1245.02", ""]
    ]


def test_refunded_order_has_nothing_paid(buyer, staff, place):
    buyer.post(f"/api/orders/{place(buyer, paid=True)}/cancel/")
    assert [row[3:7] for row in rows(staff)] == [["cancelled", "1", "30.00", "0.00"]]


def test_month_goes_by_shop_time_oldest_first(buyer, staff, place, clock):
    for moment in (
        "2024-04-01T03:59",
        "2024-04-01T04:00",
        "2024-03-01T04:59",
        "2024-03-01T05:00",
        "2023-03-15T12:00",
    ):
        clock.time = datetime.fromisoformat(moment + "+00:00")
        place(buyer)
    assert [row[1] for row in rows(staff)] == ["2024-03-01", "2024-03-31"]


def test_notes_survive(buyer, staff, place):
    note = 'By the "café", please\nGate 2-4'
    place(buyer, note=note)
    assert [row[7] for row in rows(staff)] == [note]


def test_formulas_stay_text(make_client, staff, place, clock):
    customer = make_client("+plus")
    notes = [start + "1+1" for start in "=+-@\t\r"]
    for note in notes:
        clock.advance(minutes=1)
        place(customer, note=note)
    assert [(row[2], row[7]) for row in rows(staff)] == [("'+plus", "'" + note) for note in notes]


def test_bad_month(staff):
    for params in ({}, {"month": "2024-13"}, {"month": "March"}, {"month": "2024-03-05"}):
        response = staff.get(URL, params)
        assert response.status_code == 400
        assert response.json()["field"] == "month"
