from backoffice.views import product_feed
from django.urls import include, path
from payments.views import pay, webhook

urlpatterns = [
    path("api/account/", include("accounts.urls")),
    path("api/", include("catalog.urls")),
    path("api/orders/", include("orders.urls")),
    path("api/orders/<int:order_id>/pay/", pay),
    path("api/staff/", include("backoffice.urls")),
    path("hooks/gateway/", webhook),
    path("feed.txt", product_feed),
]
