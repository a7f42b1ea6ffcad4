import pytest


def take_back(client, order_id):
    return client.post(f"/api/staff/orders/{order_id}/return/")


@pytest.fixture
def shipped(buyer, staff, place):
    order_id = place(buyer, {"SPADE": 2}, paid=True)
    staff.post(f"/api/staff/orders/{order_id}/ship/")
    return order_id


def test_a_shipped_order_is_returned_once(staff, shipped):
    assert take_back(staff, shipped).json()["status"] == "returned"
    assert take_back(staff, shipped).status_code == 409


def test_only_staff_and_only_after_shipping(buyer, staff, shipped, place):
    assert take_back(buyer, shipped).status_code == 403
    assert take_back(staff, place(buyer, paid=True)).status_code == 409


def test_the_goods_go_back(staff, shipped, stock_of):
    take_back(staff, shipped)
    assert stock_of("SPADE") == 10


def test_the_money_goes_back(staff, shipped, remote):
    assert take_back(staff, shipped).json()["paid_cents"] == 0
    assert [call.body for call in remote.calls["refunds"]] == [{"reference": "ch_1"}]


def test_the_points_go_back(buyer, staff, shipped):
    take_back(staff, shipped)
    assert buyer.get("/api/account/").json()["points"] == 0
