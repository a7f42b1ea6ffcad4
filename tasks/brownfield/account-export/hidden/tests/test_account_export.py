import json
from datetime import datetime
from email.message import Message

URL = "/api/account/export/"


def export(client):
    response = client.get(URL)
    assert response.status_code == 200
    return json.loads(response.getvalue())


def test_needs_a_login_and_get(anon, buyer):
    assert anon.get(URL).status_code == 401
    assert buyer.post(URL).status_code == 405


def test_is_a_json_attachment(buyer):
    headers = Message()
    for name, value in buyer.get(URL).items():
        headers[name] = value
    assert headers.get_content_type() == "application/json"
    assert headers.get_content_disposition() == "attachment"
    assert headers.get_filename() == f"account-{buyer.user.pk}.json"


def test_new_account_holds_nothing_more(trader, clock):
    data = export(trader)
    assert datetime.fromisoformat(data.pop("exported_at")) == clock.now()
    account = {"username": "trader", "email": "trader@example.com", "is_trade": True, "points": 0}
    assert data == {"account": account, "orders": [], "reviews": []}


def test_orders_are_oldest_first(buyer, other, place, clock):
    first = place(buyer, {"SPADE": 2}, paid=True)
    place(other)
    clock.advance(days=1)
    second = place(buyer, note="Side gate")
    assert export(buyer)["orders"] == [
        buyer.get(f"/api/orders/{n}/").json() for n in (first, second)
    ]


def test_reviews_are_sorted_by_sku(buyer, other, products):
    buyer.post("/api/products/SPADE/review/", {"stars": 5, "text": "Très solide"})
    buyer.post("/api/products/SHEARS/review/", {"stars": 2})
    other.post("/api/products/SPADE/review/", {"stars": 1})
    assert export(buyer)["reviews"] == [
        {"sku": "SHEARS", "stars": 2, "text": ""},
        {"sku": "SPADE", "stars": 5, "text": "Très solide"},
    ]


def test_staff_get_only_their_own_orders(buyer, staff, place):
    place(buyer)
    own = place(staff)
    assert [order["id"] for order in export(staff)["orders"]] == [own]
