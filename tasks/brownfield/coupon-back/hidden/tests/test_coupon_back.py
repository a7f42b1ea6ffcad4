import pytest
from django.core.management import call_command
from orders.models import Coupon


@pytest.fixture
def uses_left():
    Coupon.objects.create(code="SPRING", percent=10, uses_left=1)
    return lambda: Coupon.objects.get().uses_left


@pytest.mark.parametrize("paid", [False, True])
def test_cancelling_gives_the_use_back_once(buyer, place, uses_left, paid):
    url = f"/api/orders/{place(buyer, paid=paid, coupon='SPRING')}/cancel/"
    assert uses_left() == 0
    assert [buyer.post(url).status_code for _ in range(2)] == [200, 409]
    assert uses_left() == 1


def test_an_order_that_expires_gives_it_back(buyer, place, uses_left, clock):
    place(buyer, coupon="SPRING")
    clock.advance(days=3)
    call_command("expire_orders")
    assert uses_left() == 1
