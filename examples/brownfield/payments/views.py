from core.http import get_text, json_error, login_required, read_json
from django.conf import settings
from django.http import HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_POST
from orders.utils import get_order, order_to_dict

from payments import gateway
from payments.models import Payment


@require_POST
@login_required
def pay(request, order_id):
    order = get_order(request.user, order_id)
    if order.status != "new" or order.payments.exists():
        return json_error("That order needs no payment", 409)
    result = gateway.charge(get_text(read_json(request), "card"), order.total_cents)
    Payment.objects.create(
        order_id=order.pk,
        reference=result["reference"],
        amount_cents=order.total_cents,
        status=result["status"],
    )
    if result["status"] == "captured":
        order.set_status("paid")
    return JsonResponse(order_to_dict(order))


@require_POST
def webhook(request):
    """The gateway confirms a pending charge. It reads our answer as one plain word."""
    secret = request.headers.get("X-Gateway-Secret", "")
    if not constant_time_compare(secret, settings.GATEWAY_WEBHOOK_SECRET):
        return HttpResponse("DENIED", "text/plain", 403)
    payment = Payment.objects.filter(reference=get_text(read_json(request), "reference")).first()
    if payment is None:
        return HttpResponse("UNKNOWN", "text/plain", 404)
    if payment.status == "pending":
        if payment.order.status == "cancelled":
            gateway.refund(payment.reference)
            payment.status = "refunded"
        else:
            payment.order.set_status("paid")
            payment.status = "captured"
        payment.save()
    return HttpResponse("OK", "text/plain")
