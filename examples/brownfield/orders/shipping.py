from core.remote import RemoteError, post_json
from django.conf import settings


def quote(postcode, goods_cents):
    """Checkout waits on this, so a failing carrier means the flat rate."""
    if goods_cents >= settings.FREE_SHIPPING_FROM_CENTS:
        return 0
    try:
        return post_json(f"{settings.CARRIER_URL}/quotes", {"postcode": postcode})["cents"]
    except RemoteError:
        return settings.FLAT_SHIPPING_CENTS
