import os
from pathlib import Path

BASE_DIR = Path(__file__).resolve().parent.parent

SECRET_KEY = os.environ.get("SHOP_SECRET_KEY", "development-only")
ALLOWED_HOSTS = ["localhost", "127.0.0.1"]
ROOT_URLCONF = "shop.urls"
APPEND_SLASH = False

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "accounts",
    "catalog",
    "orders",
    "payments",
    "backoffice",
]

MIDDLEWARE = [
    "accounts.middleware.TokenMiddleware",
    "core.middleware.ApiErrorMiddleware",
]

DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": BASE_DIR / "db.sqlite3"}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
MEDIA_ROOT = BASE_DIR / "media"

USE_TZ = True
TIME_ZONE = "America/New_York"

EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
DEFAULT_FROM_EMAIL = "shop@shop.invalid"
WAREHOUSE_EMAIL = "warehouse@shop.invalid"

CLOCK = "core.clock.SystemClock"
HTTP_OPENER = "urllib.request.urlopen"
GATEWAY_URL = "https://gateway.invalid"
GATEWAY_WEBHOOK_SECRET = os.environ.get("SHOP_WEBHOOK_SECRET", "development-only")
CARRIER_URL = "https://carrier.invalid"

LOW_STOCK = 3
TRADE_DISCOUNT_PERCENT = 10
FREE_SHIPPING_FROM_CENTS = 10000
FLAT_SHIPPING_CENTS = 900
