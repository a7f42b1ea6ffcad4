from catalog.models import Product
from core import clock
from core.http import ApiError
from django.contrib.auth.models import User
from django.db import models, transaction

from orders.signals import status_changed

NEXT_STATUSES = {
    "new": ("paid", "cancelled"),
    "paid": ("shipped", "cancelled"),
    "shipped": (),
    "cancelled": (),
}


class Coupon(models.Model):
    code = models.CharField(max_length=20, unique=True)
    percent = models.PositiveSmallIntegerField()
    uses_left = models.PositiveIntegerField(default=1)


class Order(models.Model):
    user = models.ForeignKey(User, models.PROTECT, related_name="orders")
    status = models.CharField(max_length=10, default="new")
    created_at = models.DateTimeField(default=clock.now)
    postcode = models.CharField(max_length=12)
    note = models.TextField(blank=True)
    coupon = models.ForeignKey(Coupon, models.PROTECT, null=True)
    subtotal_cents = models.PositiveIntegerField(default=0)
    discount_cents = models.PositiveIntegerField(default=0)
    shipping_cents = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["-created_at", "-id"]

    @property
    def total_cents(self):
        return self.subtotal_cents - self.discount_cents + self.shipping_cents

    def paid_cents(self):
        captured = self.payments.filter(status="captured")
        return captured.aggregate(total=models.Sum("amount_cents"))["total"] or 0

    @transaction.atomic
    def set_status(self, status):
        old = self.status
        if status not in NEXT_STATUSES[old]:
            raise ApiError(f"A {old} order cannot become {status}", 409)
        self.status = status
        self.save(update_fields=["status"])
        status_changed.send(Order, order=self, old=old)


class OrderLine(models.Model):
    order = models.ForeignKey(Order, models.CASCADE, related_name="lines")
    product = models.ForeignKey(Product, models.PROTECT, related_name="order_lines")
    quantity = models.PositiveIntegerField()
    unit_cents = models.PositiveIntegerField()
