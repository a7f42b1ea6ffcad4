from django.urls import path

from backoffice import views

urlpatterns = [
    path("sales/", views.sales),
    path("packing/", views.packing_queue),
    path("orders/<int:order_id>/ship/", views.ship),
    path("customers/<str:username>/password/", views.temporary_password),
]
