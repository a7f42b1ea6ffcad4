from django.urls import path

from catalog import views

urlpatterns = [
    path("categories/", views.category_list),
    path("products/", views.product_list),
    path("products/<str:sku>/", views.product_detail),
    path("products/<str:sku>/review/", views.review),
]
