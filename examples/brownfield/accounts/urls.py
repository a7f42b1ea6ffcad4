from django.urls import path

from accounts import views

urlpatterns = [
    path("", views.me),
    path("register/", views.register),
    path("login/", views.login),
    path("password/", views.change_password),
    path("password/forgot/", views.forgot_password),
    path("password/reset/", views.reset_password),
]
