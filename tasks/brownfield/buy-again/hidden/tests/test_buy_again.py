import pytest

URL = "/api/account/bought/"


@pytest.fixture
def receive(staff, place):
    return lambda client, items: staff.post(
        f"/api/staff/orders/{place(client, items, paid=True)}/ship/"
    )


def test_login_is_needed(anon):
    assert anon.get(URL).status_code == 401


def test_only_what_was_shipped_to_the_caller(buyer, other, place, receive):
    receive(other, {"SHEARS": 1})
    place(buyer, {"SHEARS": 1}, paid=True)
    receive(buyer, {"SPADE": 1})
    receive(buyer, {"SPADE": 2})
    assert [product["sku"] for product in buyer.get(URL).json()["products"]] == ["SPADE"]


@pytest.mark.parametrize("who", ["buyer", "trader", "staff"])
def test_products_look_as_in_the_list(request, receive, who):
    client = request.getfixturevalue(who)
    receive(client, {"SPADE": 1, "SHEARS": 1})
    assert client.get(URL).json() == client.get("/api/products/").json()
