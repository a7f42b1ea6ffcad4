import pytest
from catalog.models import Product

pytestmark = pytest.mark.usefixtures("products")


def skus(response):
    return [product["sku"] for product in response.json()["products"]]


def test_list_is_sorted_by_name(anon):
    assert skus(anon.get("/api/products/")) == ["SHEARS", "SPADE"]


def test_search(anon):
    assert skus(anon.get("/api/products/?q=pad")) == ["SPADE"]


def test_detail_takes_any_letter_case(anon):
    data = anon.get("/api/products/shears/").json()
    assert (data["sku"], data["category"], data["stock"]) == ("SHEARS", "Tools > Cutting", 10)


def test_only_staff_see_costs(staff, buyer):
    assert staff.get("/api/products/SPADE/").json()["cost_cents"] == 700
    assert "cost_cents" not in buyer.get("/api/products/SPADE/").json()


def test_trade_prices(trader, anon):
    assert trader.get("/api/products/SPADE/").json()["price_cents"] == 2250
    assert anon.get("/api/products/SPADE/").json()["price_cents"] == 2500


def test_categories_count_their_products(anon):
    assert anon.get("/api/categories/").json()["categories"] == [
        {"slug": "cutting", "path": "Tools > Cutting", "products": 1},
        {"slug": "tools", "path": "Tools", "products": 1},
    ]


def test_staff_edit_a_product(staff, anon):
    anon.get("/api/products/SPADE/")
    assert staff.patch("/api/products/SPADE/", {"price_cents": 2600}).status_code == 200
    assert anon.get("/api/products/SPADE/").json()["price_cents"] == 2600


def test_customers_cannot_change_products(buyer, anon):
    assert buyer.patch("/api/products/SPADE/", {"stock": 0}).status_code == 403
    assert buyer.delete("/api/products/SPADE/").status_code == 403
    assert anon.delete("/api/products/SPADE/").status_code == 401


def test_deleted_product_is_gone(staff, anon):
    assert staff.delete("/api/products/SPADE/").status_code == 204
    assert anon.get("/api/products/SPADE/").status_code == 404
    assert skus(anon.get("/api/products/")) == ["SHEARS"]


def test_rating_follows_reviews(buyer, other):
    assert buyer.post("/api/products/SPADE/review/", {"stars": 1}).status_code == 201
    assert buyer.post("/api/products/SPADE/review/", {"stars": 5}).status_code == 200
    other.post("/api/products/SPADE/review/", {"stars": 4})
    assert Product.objects.get(sku="SPADE").rating == 4.5
    buyer.user.reviews.get().delete()
    assert Product.objects.get(sku="SPADE").rating == 4
