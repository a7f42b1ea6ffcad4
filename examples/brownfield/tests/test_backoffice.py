from catalog.models import Category, Product
from django.contrib.auth.models import User
from django.core.management import call_command
from orders.models import Order


def test_feed_lists_what_is_in_stock(anon, buyer, place):
    place(buyer, {"SHEARS": 10})
    assert anon.get("/feed.txt").content == b"SPADE\tSpade\t$25.00\n"


def test_feed_holds_the_whole_catalog(anon):
    seeds = Category.objects.create(slug="seeds", name="Seeds")
    Product.objects.bulk_create(
        Product(sku=f"S{n}", name="Seed", category=seeds, price_cents=1, stock=1)
        for n in range(120)
    )
    assert len(anon.get("/feed.txt").content.splitlines()) == 120


def test_sales_count_paid_orders(buyer, staff, place):
    place(buyer, {"SPADE": 2}, paid=True)
    place(buyer, {"SHEARS": 1})
    assert staff.get("/api/staff/sales/").json() == {
        "sales": [{"sku": "SPADE", "units": 2, "cents": 5000}]
    }


def test_sales_outlive_an_attempt_to_delete_the_product(buyer, staff, place):
    place(buyer, paid=True)
    staff.delete("/api/products/SPADE/")
    assert [row["sku"] for row in staff.get("/api/staff/sales/").json()["sales"]] == ["SPADE"]


def test_staff_pages_refuse_customers(buyer, anon):
    assert buyer.get("/api/staff/sales/").status_code == 403
    assert anon.get("/api/staff/packing/").status_code == 401


def test_packing_queue_is_oldest_first(buyer, staff, place):
    paid = [place(buyer, paid=True), place(buyer, paid=True)]
    place(buyer)
    queue = staff.get("/api/staff/packing/").json()["orders"]
    assert [order["id"] for order in queue] == paid
    assert queue[0]["lines"][0]["category"] == "Tools"


def test_shipped_orders_cannot_be_cancelled(buyer, staff, place):
    order_id = place(buyer, paid=True)
    assert staff.post(f"/api/staff/orders/{order_id}/ship/").json()["status"] == "shipped"
    assert buyer.post(f"/api/orders/{order_id}/cancel/").status_code == 409


def test_warehouse_is_warned_once(buyer, place, mailoutbox, settings):
    place(buyer, {"SPADE": 7})
    place(buyer)
    warnings = [m.body for m in mailoutbox if m.to == [settings.WAREHOUSE_EMAIL]]
    assert warnings == ["3 left of Spade"]


def test_temporary_password(anon, buyer, staff):
    password = staff.post("/api/staff/customers/buyer/password/").json()["password"]
    body = {"login": "buyer", "password": password}
    assert anon.post("/api/account/login/", body).status_code == 200
    assert buyer.get("/api/account/").status_code == 401


def test_import_products_updates_and_creates(products, tmp_path, stock_of):
    path = tmp_path / "supplier.csv"
    path.write_text(
        "sku,name,category,price_cents,stock\nspade,Spade,tools,2700,4\nHOE,Hoe,tools,900,6\n"
    )
    call_command("import_products", str(path))
    assert (stock_of("SPADE"), stock_of("HOE"), Product.objects.count()) == (4, 6, 3)


def test_import_customers_sets_no_password():
    call_command("import_customers", "nursery@example.com")
    user = User.objects.get(email="nursery@example.com")
    assert user.profile.is_trade
    assert not user.has_usable_password()


def test_stale_orders_expire(buyer, place, clock, stock_of):
    stale = place(buyer)
    place(buyer, paid=True)
    clock.advance(days=3)
    place(buyer)
    call_command("expire_orders")
    assert [order.pk for order in Order.objects.filter(status="cancelled")] == [stale]
    assert stock_of("SPADE") == 8
