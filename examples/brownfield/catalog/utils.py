from core.money import percent_of
from django.conf import settings
from django.shortcuts import get_object_or_404

from catalog.models import Product


def listed_products():
    return Product.objects.select_related("category").order_by("name")


def get_product(sku):
    return get_object_or_404(Product, sku=sku.upper())


def price_for(user, list_price):
    if user.is_authenticated and user.profile.is_trade:
        return list_price - percent_of(list_price, settings.TRADE_DISCOUNT_PERCENT)
    return list_price


def product_to_dict(product, user):
    data = {
        "sku": product.sku,
        "name": product.name,
        "category": product.category.path(),
        "price_cents": price_for(user, product.price_cents),
        "stock": product.stock,
        "rating": product.rating,
    }
    if user.is_staff:
        data["cost_cents"] = product.cost_cents
    return data
