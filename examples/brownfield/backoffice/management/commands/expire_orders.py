from datetime import timedelta

from core import clock
from django.core.management.base import BaseCommand
from orders.models import Order


class Command(BaseCommand):
    help = "Cancels orders left unpaid for two days."

    def add_arguments(self, parser):
        parser.add_argument("--pause", type=float, default=0.1, help="seconds between orders")

    def handle(self, *args, pause, **options):
        cutoff = clock.now() - timedelta(days=2)
        for order in Order.objects.filter(status="new", created_at__lt=cutoff, payments=None):
            order.set_status("cancelled")
            clock.sleep(pause)
