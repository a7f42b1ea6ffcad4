import pytest
from catalog.models import Category, Product

ALL = [f"S{n:03}" for n in range(105)]


@pytest.fixture(autouse=True)
def seeds():
    category = Category.objects.create(slug="seeds", name="Seeds")
    Product.objects.bulk_create(
        Product(sku=sku, name="Bean" if sku < "S030" else "Pea", category=category, price_cents=100)
        for sku in reversed(ALL)
    )


def page(client, **params):
    response = client.get("/api/products/", params)
    assert response.status_code == 200
    data = response.json()
    skus = [product["sku"] for product in data["products"]]
    return skus, (data["page"], data["page_size"], data["total"], data["pages"])


def test_first_page_by_default(anon):
    assert page(anon) == (ALL[:20], (1, 20, 105, 6))


def test_pages_cover_the_catalog_in_order(anon):
    assert [sku for n in (1, 2, 3) for sku in page(anon, page=n, page_size=40)[0]] == ALL


def test_page_size_is_capped(anon):
    assert page(anon, page=2, page_size=500) == (ALL[100:], (2, 100, 105, 2))


def test_pages_past_the_end_are_empty(anon):
    assert page(anon, page=7) == ([], (7, 20, 105, 6))
    assert page(anon, page=1000)[0] == []


def test_search_applies_first(anon):
    assert page(anon, q="bean", page=2, page_size=15) == (ALL[15:30], (2, 15, 30, 2))


def test_no_match_has_no_pages(anon):
    assert page(anon, q="turnip") == ([], (1, 20, 0, 0))


@pytest.mark.parametrize("name", ["page", "page_size"])
def test_bad_values_are_refused(anon, name):
    for value in ("0", "-1", "two", "1.5"):
        response = anon.get("/api/products/", {name: value})
        assert response.status_code == 400
        assert response.json()["field"] == name
        assert response.json()["error"]
