import pytest
from catalog.models import Category, Product
from django.core.cache import cache
from django.core.management import call_command

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def read(anon, products, django_assert_num_queries):
    """Reads a product, and checks that a repeat comes from the cache."""

    def get(sku="SHEARS"):
        response = anon.get(f"/api/products/{sku}/")
        assert response.status_code == 200
        with django_assert_num_queries(0):
            assert anon.get(f"/api/products/{sku.lower()}/").json() == response.json()
        return response.json()

    return get


def test_each_caller_gets_their_own_view(read, staff, trader):
    url = "/api/products/SHEARS/"
    for _ in range(2):
        assert trader.get(url).json()["price_cents"] == 1350
        assert staff.get(url).json()["cost_cents"] == 700
        assert read()["price_cents"] == 1500
        assert "cost_cents" not in read()


def test_edits_and_deletion_show(read, staff, anon):
    read()
    staff.patch("/api/products/shears/", {"name": "Snips"})
    assert read()["name"] == "Snips"
    staff.delete("/api/products/SHEARS/")
    assert anon.get("/api/products/SHEARS/").status_code == 404


def test_sales_show_and_leave_others_cached(read, anon, buyer, place, django_assert_num_queries):
    read()
    read("SPADE")
    order_id = place(buyer, {"SHEARS": 10})
    assert read()["stock"] == 0
    buyer.post(f"/api/orders/{order_id}/cancel/")
    assert read()["stock"] == 10
    with django_assert_num_queries(0):
        anon.get("/api/products/SPADE/")


def test_reviews_show(read, buyer):
    read()
    buyer.post("/api/products/SHEARS/review/", {"stars": 4})
    assert read()["rating"] == 4
    buyer.user.reviews.all().delete()
    assert read()["rating"] is None


def test_supplier_import_shows(read, anon, tmp_path):
    read()
    assert anon.get("/api/products/HOE/").status_code == 404
    path = tmp_path / "supplier.csv"
    path.write_text(
        "sku,name,category,price_cents,stock\nSHEARS,Shears,tools,1,4\nHOE,Hoe,tools,900,6\n"
    )
    call_command("import_products", str(path))
    assert (read()["price_cents"], read()["category"], read("HOE")["stock"]) == (1, "Tools", 6)


def test_queryset_changes_show(read, anon):
    read()
    Category.objects.get(slug="cutting").products.filter(stock=10).update(stock=2)
    assert read()["stock"] == 2
    product = Product.objects.get(sku="SHEARS")
    product.stock = 7
    Product.objects.bulk_update([product], ["stock"])
    assert read()["stock"] == 7
    Product.objects.filter(stock=7).delete()
    assert anon.get("/api/products/SHEARS/").status_code == 404


def test_new_sku_retires_the_old_one(read, anon):
    read()
    product = Product.objects.get(sku="SHEARS")
    product.sku = "SNIPS"
    product.save()
    assert read("SNIPS")["name"] == "Shears"
    assert anon.get("/api/products/SHEARS/").status_code == 404


def test_renamed_ancestor_shows_and_spares_other_entries(read):
    read()
    cache.set("unrelated", "kept")
    tools = Category.objects.get(slug="tools")
    tools.name = "Hand tools"
    tools.save()
    assert read()["category"] == "Hand tools > Cutting"
    assert cache.get("unrelated") == "kept"


def test_rolled_back_change_never_shows(read, buyer, place, remote):
    order_id = place(buyer, {"SHEARS": 3}, paid=True)
    read()
    remote.script["refunds"] = [503]
    assert buyer.post(f"/api/orders/{order_id}/cancel/").status_code == 502
    assert read()["stock"] == 7
