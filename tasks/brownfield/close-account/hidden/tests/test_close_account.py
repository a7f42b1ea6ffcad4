from orders.models import Order


def close(client):
    return client.post("/api/account/close/", {"password": client.password})


def statuses():
    return list(Order.objects.order_by("id").values_list("status", flat=True))


def test_a_closed_account_is_shut_out(buyer):
    assert close(buyer).status_code == 204
    assert buyer.get("/api/account/").status_code == 401


def test_closing_takes_the_password(buyer, anon, place):
    place(buyer)
    assert buyer.post("/api/account/close/", {"password": "wrong"}).status_code == 403
    assert anon.post("/api/account/close/", {"password": "wrong"}).status_code == 401
    assert statuses() == ["new"]


def test_only_the_callers_open_orders_are_cancelled(buyer, staff, place):
    place(buyer)
    place(staff)
    staff.post(f"/api/staff/orders/{place(staff, paid=True)}/ship/")
    assert close(staff).status_code == 204
    assert statuses() == ["new", "cancelled", "shipped"]


def test_the_goods_go_back_once(buyer, place, stock_of):
    place(buyer, {"SPADE": 2})
    place(buyer, {"SPADE": 1}, paid=True)
    close(buyer)
    assert stock_of("SPADE") == 10


def test_a_paid_order_is_refunded_once(buyer, place, remote):
    place(buyer, paid=True)
    close(buyer)
    assert [call.body for call in remote.calls["refunds"]] == [{"reference": "ch_1"}]
