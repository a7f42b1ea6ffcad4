from datetime import datetime

from orders.models import Order


def ids(client, query):
    response = client.get(f"/api/orders/?{query}")
    assert response.status_code == 200
    return [order["id"] for order in response.json()["orders"]]


def test_status(buyer, place):
    new, paid, cancelled = place(buyer), place(buyer, paid=True), place(buyer)
    buyer.post(f"/api/orders/{cancelled}/cancel/")
    assert ids(buyer, "status=paid") == [paid]
    assert ids(buyer, "status=new,cancelled") == [cancelled, new]


def test_dates_are_inclusive_shop_days(buyer, place, clock):
    placed = []
    for moment in ("05T04:59", "05T05:00", "06T04:59", "06T05:00"):
        clock.time = datetime.fromisoformat(f"2024-03-{moment}+00:00")
        placed.append(place(buyer))
    assert ids(buyer, "from=2024-03-05&to=2024-03-05") == [placed[2], placed[1]]
    assert ids(buyer, "from=2024-03-06") == [placed[3]]
    assert ids(buyer, "to=2024-03-04") == [placed[0]]


def test_sku_lists_an_order_once_and_whole(buyer, place):
    place(buyer, {"SHEARS": 1})
    order = Order.objects.get(pk=place(buyer, {"SPADE": 1, "SHEARS": 1}))
    spade = order.lines.get(product__sku="SPADE").product
    order.lines.create(product=spade, quantity=1, unit_cents=0)
    found = buyer.get("/api/orders/?sku=spade").json()["orders"]
    assert [(row["id"], len(row["lines"])) for row in found] == [(order.pk, 3)]
    assert ids(buyer, "sku=NOPE") == []


def test_staff_filter_by_customer(buyer, other, staff, place):
    mine, _ = place(buyer), place(other)
    assert ids(staff, "customer=BUYER") == [mine]
    assert ids(staff, "customer=buy") == []


def test_filters_never_widen(buyer, other, place):
    place(buyer)
    place(other)
    assert ids(buyer, "customer=other") == []


def test_filters_combine(buyer, other, staff, place):
    wanted = place(buyer, paid=True)
    place(buyer)
    place(buyer, {"SHEARS": 1}, paid=True)
    place(other, paid=True)
    assert ids(staff, "status=paid&sku=SPADE&customer=buyer&from=2024-01-01") == [wanted]


def test_bad_values_are_refused(buyer):
    for name, value in [("status", "paid,lost"), ("from", "yesterday"), ("to", "2024-02-30")]:
        response = buyer.get("/api/orders/", {name: value})
        assert response.status_code == 400
        assert response.json()["field"] == name
