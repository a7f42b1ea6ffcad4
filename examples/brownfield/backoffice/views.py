from accounts.utils import set_password
from catalog.models import Product
from catalog.utils import listed_products
from core.http import staff_required
from core.money import format_cents
from django.contrib.auth.models import User
from django.db.models import F, Sum
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.utils.crypto import get_random_string
from django.views.decorators.http import require_GET, require_POST
from orders.utils import get_order, order_to_dict, orders_for


@require_GET
def product_feed(request):
    """Read by price comparison sites."""
    rows = [
        f"{product.sku}\t{product.name}\t{format_cents(product.price_cents)}\n"
        for product in listed_products().filter(stock__gt=0)
    ]
    return HttpResponse("".join(rows), "text/plain; charset=utf-8")


@require_GET
@staff_required
def sales(request):
    rows = (
        Product.objects.filter(order_lines__order__status__in=["paid", "shipped"])
        .values("sku")
        .annotate(
            units=Sum("order_lines__quantity"),
            cents=Sum(F("order_lines__quantity") * F("order_lines__unit_cents")),
        )
        .order_by("-cents", "sku")
    )
    return JsonResponse({"sales": list(rows)})


@require_GET
@staff_required
def packing_queue(request):
    waiting = orders_for(request.user).filter(status="paid").reverse()
    return JsonResponse({"orders": [order_to_dict(order) for order in waiting]})


@require_POST
@staff_required
def ship(request, order_id):
    order = get_order(request.user, order_id)
    order.set_status("shipped")
    return JsonResponse(order_to_dict(order))


@require_POST
@staff_required
def temporary_password(request, username):
    """Eight digits, to be read out over the phone."""
    user = get_object_or_404(User, username=username, is_staff=False)
    password = get_random_string(8, "0123456789")
    set_password(user, password)
    return JsonResponse({"password": password})
