from contextlib import suppress

import pytest
from core.http import ApiError
from django.db import transaction
from orders.models import Coupon, Order


@pytest.fixture
def service(products, django_capture_on_commit_callbacks):
    def call(*args, **kwargs):
        from orders.services import place_order

        with django_capture_on_commit_callbacks(execute=True):
            return place_order(*args, **kwargs)

    return call


@pytest.fixture
def state(products, stock_of, mailoutbox):
    coupon = Coupon.objects.create(code="TEN", percent=10)

    def read():
        coupon.refresh_from_db()
        stock = stock_of("SPADE"), stock_of("SHEARS")
        return Order.objects.count(), stock, coupon.uses_left, len(mailoutbox)

    return read


UNTOUCHED = (0, (10, 10), 1, 0)


def test_places_a_priced_order(service, trader, state, mailoutbox):
    order = service(trader.user, [("spade", 2), ("SHEARS", 1)], "10001", note="Hi", coupon="ten")
    for seen in (order, Order.objects.get()):
        assert (seen.user, seen.note, seen.postcode) == (trader.user, "Hi", "10001")
        assert (seen.subtotal_cents, seen.discount_cents, seen.total_cents) == (5850, 585, 5765)
    assert state() == (1, (8, 9), 0, 1)
    assert mailoutbox[0].body.endswith("Total: $57.65")


def test_repeats_become_one_line_and_emails_go_out(service, buyer, mailoutbox):
    order = service(buyer.user, [("SPADE", 4), ("spade", 4)], "10001")
    assert [line.quantity for line in order.lines.all()] == [8]
    assert sorted(m.body for m in mailoutbox) == ["2 left of Spade", "8 x Spade\nTotal: $200.00"]


def test_refusals(service, buyer, state):
    for items, coupon, status, extra in [
        ([], "TEN", 400, {}),
        ([("SPADE", 2), ("SPADE", -1)], "TEN", 400, {}),
        ([("SPADE", 0)], "TEN", 400, {}),
        ([("SPADE", 1)], "NOPE", 400, {"field": "coupon"}),
        ([("SPADE", 1), ("nope", 1)], "TEN", 404, {"sku": "nope"}),
        ([("SPADE", 8), ("SHEARS", 6), ("SHEARS", 6)], "TEN", 409, {"sku": "SHEARS"}),
    ]:
        with pytest.raises(ApiError) as caught:
            service(buyer.user, items, "10001", coupon=coupon)
        assert caught.value.status == status
        assert extra.items() <= caught.value.extra.items()
        assert state() == UNTOUCHED


def test_unexpected_failure_leaves_nothing(service, buyer, state, remote):
    remote.script["quotes"] = [ZeroDivisionError()]
    Coupon.objects.update(percent=50)
    with pytest.raises(ZeroDivisionError):
        service(buyer.user, [("SHEARS", 8)], "10001", coupon="TEN")
    assert state() == UNTOUCHED


def test_callers_rollback_leaves_nothing(buyer, state, django_capture_on_commit_callbacks):
    from orders.services import place_order

    with (
        django_capture_on_commit_callbacks(execute=True),
        suppress(InterruptedError),
        transaction.atomic(),
    ):
        place_order(buyer.user, [("SPADE", 8)], "10001", coupon="TEN")
        raise InterruptedError
    assert state() == UNTOUCHED


def test_failed_checkout_leaves_nothing(buyer, checkout, state):
    assert checkout(buyer, {"SPADE": 8, "SHEARS": 11}, coupon="TEN").status_code == 409
    assert state() == UNTOUCHED


def test_checkout_merges_lines(buyer, checkout):
    lines = checkout(buyer, {"SPADE": 1, "spade": 2}).json()["lines"]
    assert [(line["sku"], line["quantity"]) for line in lines] == [("SPADE", 3)]


def test_failed_reorder_leaves_nothing(buyer, place, state):
    order_id = place(buyer, {"SPADE": 4, "SHEARS": 6})
    before = state()
    response = buyer.post(f"/api/orders/{order_id}/reorder/")
    assert (response.status_code, response.json()["sku"]) == (409, "SHEARS")
    assert state() == before
