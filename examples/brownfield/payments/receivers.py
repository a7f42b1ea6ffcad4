from django.dispatch import receiver
from orders.signals import status_changed

from payments import gateway


@receiver(status_changed)
def refund_cancelled(order, **kwargs):
    if order.status == "cancelled":
        for payment in order.payments.filter(status="captured"):
            gateway.refund(payment.reference)
            payment.status = "refunded"
            payment.save()
