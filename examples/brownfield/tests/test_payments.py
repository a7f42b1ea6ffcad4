import pytest


@pytest.fixture
def notify(anon, settings):
    def post(reference, secret=settings.GATEWAY_WEBHOOK_SECRET):
        headers = {"X-Gateway-Secret": secret}
        response = anon.post("/hooks/gateway/", {"reference": reference}, headers=headers)
        return response.status_code, response.content

    return post


def pay(client, order_id):
    return client.post(f"/api/orders/{order_id}/pay/", {"card": "tok"})


def points(client):
    return client.get("/api/account/").json()["points"]


def test_paying_shows_in_the_answer(buyer, place, remote):
    order = pay(buyer, place(buyer)).json()
    assert (order["status"], order["paid_cents"], points(buyer)) == ("paid", 3000, 30)
    assert [call.body for call in remote.calls["charges"]] == [{"card": "tok", "amount": 3000}]


def test_nobody_pays_twice(buyer, place):
    assert pay(buyer, place(buyer, paid=True)).status_code == 409


def test_strangers_cannot_pay_but_staff_can(buyer, other, staff, place):
    order_id = place(buyer)
    assert pay(other, order_id).status_code == 404
    assert pay(staff, order_id).status_code == 200


def test_declined_card(buyer, place, remote):
    remote.script["charges"] = [402]
    assert pay(buyer, place(buyer)).status_code == 402
    assert len(remote.calls["charges"]) == 1


def test_cancelling_refunds_and_takes_points_back(buyer, place, remote):
    order = buyer.post(f"/api/orders/{place(buyer, paid=True)}/cancel/").json()
    assert (order["paid_cents"], points(buyer)) == (0, 0)
    assert [call.body for call in remote.calls["refunds"]] == [{"reference": "ch_1"}]


def test_failed_refund_undoes_the_cancellation(buyer, place, remote, stock_of):
    url = f"/api/orders/{place(buyer, paid=True)}/"
    remote.script["refunds"] = [503] * 10
    assert buyer.post(url + "cancel/").status_code == 502
    assert (buyer.get(url).json()["status"], stock_of("SPADE"), points(buyer)) == ("paid", 9, 30)


def test_webhook_captures_once(buyer, place, remote, notify):
    remote.script["charges"] = [{"reference": "slow", "status": "pending"}]
    assert pay(buyer, place(buyer)).json()["paid_cents"] == 0
    assert notify("slow") == notify("slow") == (200, b"OK")
    assert points(buyer) == 30


def test_webhook_refunds_a_cancelled_order(buyer, place, remote, notify):
    remote.script["charges"] = [{"reference": "slow", "status": "pending"}]
    buyer.post(f"/api/orders/{place(buyer, paid=True)}/cancel/")
    assert notify("slow") == (200, b"OK")
    assert (len(remote.calls["refunds"]), points(buyer)) == (1, 0)


def test_webhook_refuses_in_plain_words(notify):
    assert notify("any", secret="wrong") == (403, b"DENIED")
    assert notify("any") == (404, b"UNKNOWN")
