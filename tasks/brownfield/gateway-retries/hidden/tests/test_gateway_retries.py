import io
from email.message import Message
from http.client import IncompleteRead
from urllib.error import HTTPError, URLError

import pytest


@pytest.fixture
def pay(buyer, place, remote, clock):
    """Pays for a new order against a script; gives the status, the attempts and the waits."""

    def post(*script):
        order_id = place(buyer)
        before = len(remote.calls["charges"])
        remote.script["charges"] = list(script)
        clock.sleeps.clear()
        status = buyer.post(f"/api/orders/{order_id}/pay/", {"card": "tok"}).status_code
        return status, len(remote.calls["charges"]) - before, [s for s in clock.sleeps if s]

    return post


def busy(retry_after):
    headers = Message()
    headers["Retry-After"] = retry_after
    return HTTPError("https://gateway.invalid/charges", 429, "Busy", headers, io.BytesIO(b"{}"))


def test_carrier_gets_one_short_attempt(buyer, checkout, remote, clock):
    remote.script["quotes"] = [TimeoutError(), IncompleteRead(b"")]
    assert [checkout(buyer).json()["shipping_cents"] for _ in range(2)] == [900, 900]
    assert ([call.timeout for call in remote.calls["quotes"]], clock.sleeps) == ([3, 3], [])


def test_brief_faults_are_retried(pay, remote):
    assert pay(502, 503, 504) == (200, 4, [0.5, 1, 2])
    assert pay(429, ConnectionResetError(), IncompleteRead(b"")) == (200, 4, [0.5, 1, 2])
    assert {call.timeout for call in remote.calls["charges"]} == {10}


def test_four_attempts_and_only_for_brief_faults(pay):
    assert pay(*[503] * 5) == (502, 4, [0.5, 1, 2])
    assert pay(500) == pay(400) == (502, 1, [])
    assert pay(503, 402) == (402, 2, [0.5])


def test_last_attempt_decides_the_status(pay):
    assert pay(503, 503, 503, TimeoutError())[0] == 504
    assert pay(503, 503, 503, URLError(TimeoutError()))[0] == 504
    assert pay(TimeoutError(), 503, 503, URLError(ConnectionRefusedError()))[0] == 502
    assert pay(TimeoutError(), 503, 503, 504)[0] == 502


def test_one_key_for_each_operation(pay, remote):
    pay(TimeoutError())
    pay(503)
    keys = [call.headers.get("idempotency-key") for call in remote.calls["charges"]]
    assert len(keys) == 4 and all(keys)
    assert keys[0] == keys[1] != keys[2] == keys[3]
    assert {call.headers["content-type"] for call in remote.calls["charges"]} == {
        "application/json"
    }


def test_retry_after_replaces_one_wait(pay):
    assert pay(busy("4"), 503, busy("0")) == (200, 4, [4, 1])
    assert pay(busy("Tue, 05 Mar 2024 15:01:00 GMT"), busy("-3")) == (200, 3, [0.5, 1])


def test_no_wait_that_would_use_up_the_budget(pay):
    assert pay(busy("25")) == (502, 1, [])
    assert pay(busy("20"), busy("5")) == (502, 2, [20])


def test_attempts_share_the_budget(pay, remote, clock, monkeypatch):
    def silent(request, data=None, timeout=None):
        try:
            return remote(request, data, timeout)
        except TimeoutError:
            clock.advance(seconds=timeout or 0)
            raise

    monkeypatch.setattr("shop.fake_opener", silent)
    assert pay(*[TimeoutError()] * 4) == (504, 3, [0.5, 1])
    assert [call.timeout for call in remote.calls["charges"]] == pytest.approx([10, 10, 3.5])


def test_refunds_are_retried(buyer, place, remote):
    remote.script["refunds"] = [503]
    assert buyer.post(f"/api/orders/{place(buyer, paid=True)}/cancel/").status_code == 200
    first, second = (call.headers["idempotency-key"] for call in remote.calls["refunds"])
    assert first == second != remote.calls["charges"][0].headers["idempotency-key"]
