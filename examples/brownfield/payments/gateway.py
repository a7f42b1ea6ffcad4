from core.http import ApiError
from core.remote import RemoteError, post_json
from django.conf import settings


def call(path, payload):
    try:
        return post_json(f"{settings.GATEWAY_URL}/{path}", payload)
    except RemoteError as error:
        if error.status == 402:
            raise ApiError("The card was declined", 402) from error
        raise ApiError("The payment gateway failed", 502) from error


def charge(card, amount_cents):
    """Returns {'reference': ..., 'status': 'captured' or 'pending'}."""
    return call("charges", {"card": card, "amount": amount_cents})


def refund(reference):
    call("refunds", {"reference": reference})
