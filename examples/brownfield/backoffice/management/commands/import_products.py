import csv

from catalog.models import Category, Product
from django.core.management.base import BaseCommand


class Command(BaseCommand):
    help = "Loads the supplier's CSV: sku, name, category, price_cents, stock."

    def add_arguments(self, parser):
        parser.add_argument("path")

    def handle(self, *args, path, **options):
        with open(path, newline="", encoding="utf-8-sig") as file:
            for row in csv.DictReader(file):
                sku = row["sku"].upper()
                values = {
                    "name": row["name"],
                    "category": Category.objects.get(slug=row["category"]),
                    "price_cents": int(row["price_cents"]),
                    "stock": int(row["stock"]),
                }
                if not Product.objects.filter(sku=sku).update(**values):
                    Product.objects.create(sku=sku, **values)
