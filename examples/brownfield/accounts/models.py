import secrets

from django.contrib.auth.models import User
from django.db import models


def new_token():
    return secrets.token_hex(20)


class Profile(models.Model):
    user = models.OneToOneField(User, models.CASCADE, related_name="profile")
    token = models.CharField(max_length=40, unique=True, default=new_token)
    is_trade = models.BooleanField(default=False)
    points = models.IntegerField(default=0)
    staff_notes = models.TextField(blank=True)
