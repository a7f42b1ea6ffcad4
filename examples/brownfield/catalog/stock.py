from core.http import ApiError
from django.conf import settings
from django.db.models import F
from django.dispatch import Signal

from catalog.models import Product

stock_low = Signal()  # product


def take(product, quantity):
    enough = Product.objects.filter(pk=product.pk, stock__gte=quantity)
    if not enough.update(stock=F("stock") - quantity):
        raise ApiError("Not enough in stock", 409, sku=product.sku)
    product.refresh_from_db(fields=["stock"])
    if product.stock <= settings.LOW_STOCK < product.stock + quantity:
        stock_low.send(Product, product=product)


def give_back(product_id, quantity):
    Product.objects.filter(pk=product_id).update(stock=F("stock") + quantity)
