import pytest


@pytest.fixture
def paid(buyer, place):
    return place(buyer, paid=True)


def act(client, order_id, action):
    return client.post(f"/api/staff/orders/{order_id}/{action}/")


def test_a_held_order_goes_nowhere(buyer, staff, paid):
    assert act(staff, paid, "hold").json()["status"] == "held"
    assert staff.get("/api/staff/packing/").json()["orders"] == []
    assert act(staff, paid, "ship").status_code == 409
    assert buyer.post(f"/api/orders/{paid}/cancel/").status_code == 409


def test_a_held_order_is_still_a_sale(staff, paid):
    assert act(staff, paid, "hold").status_code == 200
    assert [row["units"] for row in staff.get("/api/staff/sales/").json()["sales"]] == [1]


def test_a_released_order_ships(staff, paid):
    act(staff, paid, "hold")
    assert act(staff, paid, "release").json()["status"] == "paid"
    assert act(staff, paid, "ship").status_code == 200


def test_refusals(buyer, staff, paid, place):
    unpaid = place(buyer)
    assert [act(staff, unpaid, action).status_code for action in ("hold", "release")] == [409, 409]
    assert act(buyer, paid, "hold").status_code == 403


def test_an_order_earns_its_points_once(buyer, staff, paid):
    assert [act(staff, paid, action).status_code for action in ("hold", "release")] == [200, 200]
    assert buyer.get("/api/account/").json()["points"] == 30
