import re
from contextlib import suppress

import pytest
from django.core.management import call_command
from django.db import transaction
from orders.models import Order

URL = "/api/staff/metrics/"


def scrape(staff):
    response = staff.get(URL)
    assert response.status_code == 200
    assert response["Content-Type"].startswith("text/plain")
    samples = {}
    for name, labels, value in re.findall(
        r"^(\w+)\{(.*)\} (\S+)$", response.getvalue().decode(), re.M
    ):
        pairs = sorted(re.findall(r'(\w+)="([^"]*)"', labels))
        samples[name, " ".join(text for _, text in pairs)] = float(value)
    return samples


@pytest.fixture
def growth(staff):
    """How a counter has grown since the test began, keyed by label values in label order."""
    before = scrape(staff)

    def read(name):
        grown = {key: value - before.get(key, 0) for key, value in scrape(staff).items()}
        return {key[1]: value for key, value in grown.items() if key[0] == name and value}

    return read


def test_staff_only(anon, buyer):
    assert (anon.get(URL).status_code, buyer.get(URL).status_code) == (401, 403)


def test_requests_are_counted_by_pattern(growth, anon, products):
    for url in ("/api/products/SPADE/", "/api/products/SHEARS/", "/api/products/X/", "/feed.txt"):
        anon.get(url)
    assert growth("shop_requests_total") == {
        "GET api/products/<str:sku>/ 200": 2,
        "GET api/products/<str:sku>/ 404": 1,
        "GET feed.txt 200": 1,
    }


def test_failures_are_counted(growth, anon, buyer, checkout, remote):
    anon.get("/one/")
    anon.get("/api/two/")
    checkout(buyer, {"SPADE": 11})
    buyer.raise_request_exception = False
    remote.script["quotes"] = [RuntimeError("broken")]
    checkout(buyer)
    assert growth("shop_requests_total") == {
        "GET unmatched 404": 2,
        "POST api/orders/ 409": 1,
        "POST api/orders/ 500": 1,
    }


def test_the_page_leaves_itself_out(growth, anon):
    anon.get(URL)
    assert growth("shop_requests_total") == {}


def test_seconds_go_by_the_site_clock(growth, buyer, place, remote, clock, monkeypatch):
    def slow(*args, **kwargs):
        clock.advance(seconds=1.25)
        return remote(*args, **kwargs)

    monkeypatch.setattr("shop.fake_opener", slow)
    place(buyer)
    clock.advance(minutes=1)
    place(buyer)
    assert growth("shop_request_seconds_total") == {"api/orders/": pytest.approx(2.5)}


def test_orders_are_counted_from_everywhere(
    growth, buyer, staff, place, clock, django_capture_on_commit_callbacks
):
    order_id = place(buyer, paid=True)
    staff.post(f"/api/staff/orders/{order_id}/ship/")
    buyer.post(f"/api/orders/{order_id}/reorder/")
    clock.advance(days=3)
    with django_capture_on_commit_callbacks(execute=True):
        call_command("expire_orders")
    assert growth("shop_orders_total") == {"new": 2, "paid": 1, "shipped": 1, "cancelled": 1}


def test_failed_cancellation_does_not_count(growth, buyer, place, remote):
    remote.script["refunds"] = [503]
    assert buyer.post(f"/api/orders/{place(buyer, paid=True)}/cancel/").status_code == 502
    assert growth("shop_orders_total") == {"new": 1, "paid": 1}


def test_later_rollback_does_not_count(growth, buyer, place, django_capture_on_commit_callbacks):
    order = Order.objects.get(pk=place(buyer))
    with django_capture_on_commit_callbacks(execute=True), suppress(KeyError), transaction.atomic():
        order.set_status("cancelled")
        raise KeyError
    assert growth("shop_orders_total") == {"new": 1}
