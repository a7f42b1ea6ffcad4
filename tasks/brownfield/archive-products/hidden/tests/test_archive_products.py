from datetime import datetime

import pytest
from django.core.management import call_command
from orders.models import Order

pytestmark = pytest.mark.usefixtures("products")
URL = "/api/products/SPADE/"


def archive(staff, sku="SPADE"):
    assert staff.delete(f"/api/products/{sku}/").status_code == 204


def test_leaves_every_listing(staff, buyer, anon, place):
    place(buyer)
    archive(staff)
    assert [p["sku"] for p in staff.get("/api/products/").json()["products"]] == ["SHEARS"]
    assert anon.get("/api/products/?q=spade").json()["products"] == []
    counts = {c["slug"]: c["products"] for c in anon.get("/api/categories/").json()["categories"]}
    assert counts == {"cutting": 1, "tools": 0}
    assert b"SPADE" not in anon.get("/feed.txt").content


def test_is_off_sale(staff, buyer, place, checkout):
    place(buyer)
    archive(staff)
    responses = [
        staff.get(URL),
        staff.patch(URL, {"stock": 1}),
        staff.delete(URL),
        buyer.post(URL + "review/", {"stars": 3}),
        checkout(buyer),
    ]
    assert [response.status_code for response in responses] == [404] * 5


def test_orders_and_reports_keep_it(staff, buyer, place):
    urls = [f"/api/orders/{place(buyer, paid=True)}/", "/api/staff/sales/", "/api/staff/packing/"]
    before = [staff.get(url).json() for url in urls]
    archive(staff)
    assert [staff.get(url).json() for url in urls] == before


def test_cancelling_still_restocks(staff, buyer, place, stock_of):
    order_id = place(buyer, {"SPADE": 4})
    archive(staff)
    assert buyer.post(f"/api/orders/{order_id}/cancel/").status_code == 200
    assert stock_of("SPADE") == 10


def test_reorder_is_refused_whole(staff, buyer, place, stock_of):
    order_id = place(buyer, {"SHEARS": 1, "SPADE": 1})
    archive(staff)
    response = buyer.post(f"/api/orders/{order_id}/reorder/")
    assert (response.status_code, response.json()["sku"]) == (409, "SPADE")
    assert (Order.objects.count(), stock_of("SHEARS"), stock_of("SPADE")) == (1, 9, 9)


def test_import_updates_without_reviving(staff, tmp_path):
    archive(staff)
    path = tmp_path / "supplier.csv"
    path.write_text("sku,name,category,price_cents,stock\nSPADE,Spade,tools,2700,4\n")
    call_command("import_products", str(path))
    assert staff.get(URL).status_code == 404
    assert staff.post(URL + "restore/").json()["price_cents"] == 2700


def test_archive_lists_the_latest_first(staff, clock):
    assert staff.get("/api/archived-products/").json() == {"products": []}
    expected = []
    for sku in ("SPADE", "SHEARS"):
        clock.advance(hours=1)
        expected.insert(0, (sku, 700, clock.now()))
        archive(staff, sku)
    rows = staff.get("/api/archived-products/").json()["products"]
    assert [
        (p["sku"], p["cost_cents"], datetime.fromisoformat(p["archived_at"])) for p in rows
    ] == expected


def test_restore_brings_back_reviews(staff, buyer, checkout):
    buyer.post(URL + "review/", {"stars": 4})
    archive(staff)
    response = staff.post("/api/products/spade/restore/")
    assert response.status_code == 200
    assert (response.json()["rating"], buyer.user.reviews.count()) == (4, 1)
    assert checkout(buyer).status_code == 201


def test_restore_and_the_archive_are_guarded(staff, buyer, anon):
    assert staff.post(URL + "restore/").status_code == 409
    assert staff.post("/api/products/NOPE/restore/").status_code == 404
    archive(staff)
    for client, status in [(anon, 401), (buyer, 403)]:
        assert client.post(URL + "restore/").status_code == status
        assert client.get("/api/archived-products/").status_code == status
