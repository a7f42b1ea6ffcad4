from catalog import stock
from core.money import format_cents
from django.core.mail import send_mail
from django.dispatch import receiver

from orders.signals import order_placed, status_changed


@receiver(order_placed)
def send_confirmation(order, **kwargs):
    rows = [f"{line.quantity} x {line.product.name}" for line in order.lines.order_by("id")]
    body = "\n".join([*rows, f"Total: {format_cents(order.total_cents)}"])
    send_mail(f"Order {order.pk}", body, None, [order.user.email])


@receiver(status_changed)
def restock(order, **kwargs):
    if order.status == "cancelled":
        for line in order.lines.all():
            stock.give_back(line.product_id, line.quantity)
