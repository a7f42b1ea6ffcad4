from django.contrib.auth.models import User
from django.db.models import F
from django.db.models.signals import post_save
from django.dispatch import receiver
from orders.signals import status_changed

from accounts.models import Profile


@receiver(post_save, sender=User)
def create_profile(instance, created, **kwargs):
    if created:
        Profile.objects.create(user=instance)


@receiver(status_changed)
def update_points(order, old, **kwargs):
    """A point per dollar paid, taken back on cancellation."""
    profile = Profile.objects.filter(user_id=order.user_id)
    if order.status == "paid":
        profile.update(points=F("points") + order.total_cents // 100)
    elif order.status == "cancelled" and old == "paid":
        profile.update(points=F("points") - order.total_cents // 100)
