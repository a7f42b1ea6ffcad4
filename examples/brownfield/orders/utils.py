from django.shortcuts import get_object_or_404

from orders.models import Order


def orders_for(user):
    return Order.objects.all() if user.is_staff else Order.objects.filter(user=user)


def get_order(user, order_id):
    return get_object_or_404(orders_for(user), pk=order_id)


def order_to_dict(order):
    return {
        "id": order.pk,
        "customer": order.user.username,
        "status": order.status,
        "created_at": order.created_at.isoformat(),
        "postcode": order.postcode,
        "note": order.note,
        "coupon": order.coupon.code if order.coupon else None,
        "lines": [
            {
                "sku": line.product.sku,
                "name": line.product.name,
                "category": line.product.category.path(),
                "quantity": line.quantity,
                "unit_cents": line.unit_cents,
            }
            for line in order.lines.order_by("product__sku", "id")
        ],
        "discount_cents": order.discount_cents,
        "shipping_cents": order.shipping_cents,
        "total_cents": order.total_cents,
        "paid_cents": order.paid_cents(),
    }
