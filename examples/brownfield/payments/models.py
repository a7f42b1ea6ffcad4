from django.db import models
from orders.models import Order


class Payment(models.Model):
    order = models.ForeignKey(Order, models.PROTECT, related_name="payments")
    reference = models.CharField(max_length=64, unique=True)
    amount_cents = models.PositiveIntegerField()
    status = models.CharField(max_length=10)  # pending, captured or refunded
