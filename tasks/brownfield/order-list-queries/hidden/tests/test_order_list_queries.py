import pytest
from catalog.models import Category, Product
from django.contrib.auth.models import User
from orders.models import Coupon, Order


@pytest.fixture
def fetch(django_assert_max_num_queries):
    def get(client, url="/api/orders/"):
        with django_assert_max_num_queries(10):
            return client.get(url).json()["orders"]

    return get


@pytest.fixture
def busy(products, buyer, clock):
    """Twenty-four paid orders, newest first; every second one is the buyer's."""
    placed = []
    goods = [Product.objects.get(sku=sku) for sku in ("SPADE", "SHEARS")]
    for n in range(24):
        clock.advance(hours=-1)
        order = Order.objects.create(
            user=buyer.user if n % 2 else User.objects.create(username=f"user{n}"),
            coupon=Coupon.objects.create(code=f"C{n}", percent=0),
            status="paid",
            postcode="10001",
        )
        for product in goods:
            order.lines.create(product=product, quantity=n + 1, unit_cents=100)
        for k, status in enumerate(["captured", "captured", "refunded", "pending"]):
            order.payments.create(reference=f"{n}-{k}", amount_cents=100 + n, status=status)
        placed.append(order.pk)
    return placed


def test_customer_list(busy, buyer, fetch):
    orders = fetch(buyer)
    assert [order["id"] for order in orders] == busy[1::2]
    assert orders[0] == buyer.get(f"/api/orders/{busy[1]}/").json()


def test_staff_list_keeps_its_values(busy, staff, fetch):
    orders = fetch(staff)
    assert [(o["id"], o["coupon"], o["paid_cents"]) for o in orders] == [
        (pk, f"C{n}", 2 * (100 + n)) for n, pk in enumerate(busy)
    ]
    assert [(line["sku"], line["category"], line["quantity"]) for line in orders[2]["lines"]] == [
        ("SHEARS", "Tools > Cutting", 3),
        ("SPADE", "Tools", 3),
    ]


def test_packing_queue(busy, staff, fetch):
    Order.objects.filter(pk=busy[0]).update(status="shipped")
    assert [order["id"] for order in fetch(staff, "/api/staff/packing/")] == busy[:0:-1]


def test_deep_categories(buyer, staff, place, fetch):
    names = [f"Level {n}" for n in range(25)]
    parent = None
    for n, name in enumerate(names):
        parent = Category.objects.create(slug=f"level-{n}", name=name, parent=parent)
    Product.objects.filter(sku="SPADE").update(category=parent)
    place(buyer, paid=True)
    for url in ("/api/orders/", "/api/staff/packing/"):
        assert fetch(staff, url)[0]["lines"][0]["category"] == " > ".join(names)


def test_lists_stay_current(busy, staff, fetch):
    fetch(staff)
    Category.objects.filter(slug="tools").update(name="Hand tools")
    Order.objects.get(pk=busy[0]).payments.update(status="refunded")
    order = fetch(staff)[0]
    assert (order["lines"][0]["category"], order["paid_cents"]) == ("Hand tools > Cutting", 0)


def test_actions_answer_with_current_data(buyer, place):
    url = f"/api/orders/{place(buyer)}/"
    assert buyer.post(url + "pay/", {"card": "tok"}).json()["paid_cents"] == 3000
    assert buyer.post(url + "cancel/").json()["paid_cents"] == 0
