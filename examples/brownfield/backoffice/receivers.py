from catalog.stock import stock_low
from django.conf import settings
from django.core.mail import send_mail
from django.dispatch import receiver


@receiver(stock_low)
def warn_warehouse(product, **kwargs):
    body = f"{product.stock} left of {product.name}"
    send_mail(f"Low stock: {product.sku}", body, None, [settings.WAREHOUSE_EMAIL])
