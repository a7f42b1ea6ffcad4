from django.urls import path

from orders import views

urlpatterns = [
    path("", views.order_list),
    path("<int:order_id>/", views.order_detail),
    path("<int:order_id>/cancel/", views.cancel),
    path("<int:order_id>/reorder/", views.reorder),
]
