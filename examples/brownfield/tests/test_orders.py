from orders.models import Coupon


def test_checkout_totals_and_stock(buyer, checkout, stock_of):
    order = checkout(buyer, {"SPADE": 2, "shears": 1}).json()
    assert (order["status"], order["total_cents"], order["paid_cents"]) == ("new", 7000, 0)
    assert [(line["sku"], line["category"]) for line in order["lines"]] == [
        ("SHEARS", "Tools > Cutting"),
        ("SPADE", "Tools"),
    ]
    assert (stock_of("SPADE"), stock_of("SHEARS")) == (8, 9)


def test_confirmation_email(buyer, place, mailoutbox):
    place(buyer, {"SPADE": 2})
    assert [(m.to, m.body) for m in mailoutbox] == [
        (["buyer@example.com"], "2 x Spade\nTotal: $55.00")
    ]


def test_coupon_is_used_up(trader, checkout):
    Coupon.objects.create(code="SPRING", percent=15)
    order = checkout(trader, coupon="spring").json()
    assert (order["coupon"], order["discount_cents"], order["total_cents"]) == ("SPRING", 338, 2412)
    again = checkout(trader, coupon="spring")
    assert (again.status_code, again.json()["field"]) == (400, "coupon")


def test_free_shipping_counts_the_discount(buyer, checkout):
    Coupon.objects.create(code="TEN", percent=10)
    assert checkout(buyer, {"SPADE": 4}).json()["shipping_cents"] == 0
    assert checkout(buyer, {"SPADE": 4}, coupon="TEN").json()["shipping_cents"] == 500


def test_failing_carrier_means_the_flat_rate_at_once(buyer, checkout, remote, clock):
    remote.script["quotes"] = [503]
    assert checkout(buyer).json()["shipping_cents"] == 900
    assert (len(remote.calls["quotes"]), clock.sleeps) == (1, [])


def test_short_stock_names_the_product(buyer, checkout):
    response = checkout(buyer, {"SPADE": 11})
    assert (response.status_code, response.json()["sku"]) == (409, "SPADE")


def test_bad_baskets(buyer, checkout):
    assert checkout(buyer, {"NOPE": 1}).status_code == 404
    assert checkout(buyer, {"SPADE": 0}).status_code == 400
    assert buyer.post("/api/orders/", {"items": [], "postcode": "1"}).status_code == 400


def test_list_holds_own_orders_newest_first(buyer, other, staff, place):
    first, theirs, last = place(buyer), place(other), place(buyer)
    assert [o["id"] for o in buyer.get("/api/orders/").json()["orders"]] == [last, first]
    assert [o["id"] for o in staff.get("/api/orders/").json()["orders"]] == [last, theirs, first]


def test_other_peoples_orders_are_hidden(buyer, other, place):
    url = f"/api/orders/{place(buyer)}/"
    assert other.get(url).status_code == 404
    assert other.post(url + "cancel/").status_code == 404
    assert other.post(url + "reorder/").status_code == 404


def test_cancelling_restocks_once(buyer, place, stock_of):
    url = f"/api/orders/{place(buyer, {'SPADE': 3})}/cancel/"
    assert buyer.post(url).json()["status"] == "cancelled"
    assert buyer.post(url).status_code == 409
    assert stock_of("SPADE") == 10


def test_staff_reorder_for_the_customer_at_todays_price(trader, staff, place, stock_of):
    order_id = place(trader, note="Ring twice")
    staff.patch("/api/products/SPADE/", {"price_cents": 3000})
    order = staff.post(f"/api/orders/{order_id}/reorder/").json()
    assert (order["customer"], order["note"], order["total_cents"]) == ("trader", "", 3200)
    assert stock_of("SPADE") == 8
