from catalog import stock
from catalog.utils import get_product, price_for
from core.http import get_int, get_text, json_error, login_required, read_json
from core.money import percent_of
from django.http import JsonResponse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from orders import shipping
from orders.models import Coupon, Order
from orders.signals import order_placed
from orders.utils import get_order, order_to_dict, orders_for


@require_http_methods(["GET", "POST"])
@login_required
def order_list(request):
    if request.method == "POST":
        return checkout(request)
    return JsonResponse({"orders": [order_to_dict(order) for order in orders_for(request.user)]})


def checkout(request):
    data = read_json(request)
    items = data.get("items")
    if not items or not isinstance(items, list) or not all(isinstance(i, dict) for i in items):
        return json_error("items must be a list of products", field="items")
    wanted = [(get_product(get_text(i, "sku")), get_int(i, "quantity", 1, 999)) for i in items]
    order = Order(
        user=request.user, postcode=get_text(data, "postcode"), note=get_text(data, "note", "")
    )
    code = get_text(data, "coupon", "")
    if code:
        order.coupon = Coupon.objects.filter(code__iexact=code, uses_left__gt=0).first()
        if order.coupon is None:
            return json_error("That coupon is not valid", field="coupon")
        order.coupon.uses_left -= 1
        order.coupon.save()
    for product, quantity in wanted:
        stock.take(product, quantity)
    order.save()
    for product, quantity in wanted:
        unit = price_for(request.user, product.price_cents)
        order.lines.create(product=product, quantity=quantity, unit_cents=unit)
        order.subtotal_cents += unit * quantity
    if order.coupon:
        order.discount_cents = percent_of(order.subtotal_cents, order.coupon.percent)
    goods = order.subtotal_cents - order.discount_cents
    order.shipping_cents = shipping.quote(order.postcode, goods)
    order.save()
    order_placed.send(Order, order=order)
    return JsonResponse(order_to_dict(order), status=201)


@require_GET
@login_required
def order_detail(request, order_id):
    return JsonResponse(order_to_dict(get_order(request.user, order_id)))


@require_POST
@login_required
def cancel(request, order_id):
    order = get_order(request.user, order_id)
    order.set_status("cancelled")
    return JsonResponse(order_to_dict(order))


@require_POST
@login_required
def reorder(request, order_id):
    old = get_order(request.user, order_id)
    order = Order.objects.create(user=old.user, postcode=old.postcode)
    for line in old.lines.order_by("id"):
        stock.take(line.product, line.quantity)
        unit = price_for(old.user, line.product.price_cents)
        order.lines.create(product=line.product, quantity=line.quantity, unit_cents=unit)
        order.subtotal_cents += unit * line.quantity
    order.shipping_cents = shipping.quote(order.postcode, order.subtotal_cents)
    order.save()
    order_placed.send(Order, order=order)
    return JsonResponse(order_to_dict(order), status=201)
