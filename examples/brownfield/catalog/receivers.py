from django.db.models import Avg
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from catalog.models import Product, Review


@receiver([post_save, post_delete], sender=Review)
def update_rating(instance, **kwargs):
    reviews = Review.objects.filter(product_id=instance.product_id)
    rating = reviews.aggregate(stars=Avg("stars"))["stars"]
    Product.objects.filter(pk=instance.product_id).update(rating=rating)
