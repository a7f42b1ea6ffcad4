import pytest
from django.contrib.auth.models import Group
from orders.models import Order


def join(client, name="support"):
    client.user.groups.add(Group.objects.get_or_create(name=name)[0])
    return client


@pytest.fixture
def agent(make_client):
    return join(make_client("agent"))


def test_lists_every_order(agent, buyer, other, place):
    placed = [place(buyer), place(agent), place(other)]
    assert [order["id"] for order in agent.get("/api/orders/").json()["orders"]] == placed[::-1]


def test_reads_an_order_until_leaving_the_group(agent, buyer, place):
    url = f"/api/orders/{place(buyer)}/"
    join(agent, "newsletter")
    response = agent.get(url)
    assert response.status_code == 200
    assert response.json() == buyer.get(url).json()
    agent.user.groups.remove(Group.objects.get(name="support"))
    assert agent.get(url).status_code == 404


def test_cancels_a_new_order(agent, buyer, place, stock_of):
    assert agent.post(f"/api/orders/{place(buyer)}/cancel/").status_code == 200
    assert (Order.objects.get().status, stock_of("SPADE")) == ("cancelled", 10)


@pytest.mark.parametrize("status", ["paid", "shipped", "cancelled"])
def test_cannot_cancel_later(agent, buyer, place, remote, status):
    order_id = place(buyer, paid=True)
    Order.objects.update(status=status)
    assert agent.post(f"/api/orders/{order_id}/cancel/").status_code == 403
    assert (Order.objects.get().status, remote.calls["refunds"]) == (status, [])


def test_seeing_an_order_allows_nothing_else(agent, buyer, place, remote):
    order_id = place(buyer)
    url = f"/api/orders/{order_id}/"
    assert agent.get(url).status_code == 200
    assert agent.post(url + "pay/", {"card": "tok"}).status_code == 404
    assert agent.post(url + "reorder/").status_code == 404
    assert agent.post(f"/api/staff/orders/{order_id}/ship/").status_code == 403
    assert (Order.objects.count(), remote.calls["charges"]) == (1, [])


def test_keeps_a_customers_rights(agent, place):
    url = f"/api/orders/{place(agent, paid=True)}/"
    assert agent.post(url + "reorder/").status_code == 201
    assert agent.post(url + "cancel/").status_code == 200


def test_staff_in_the_group_lose_nothing(staff, buyer, place):
    assert join(staff).post(f"/api/orders/{place(buyer, paid=True)}/cancel/").status_code == 200
