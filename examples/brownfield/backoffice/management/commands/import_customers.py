from accounts.utils import create_account, find_user
from django.core.management.base import BaseCommand


class Command(BaseCommand):
    help = "Opens trade accounts. Their owners choose a password through the reset email."

    def add_arguments(self, parser):
        parser.add_argument("emails", nargs="+")

    def handle(self, *args, emails, **options):
        for email in emails:
            user = find_user(email) or create_account(email.replace("@", "."), email)
            user.profile.is_trade = True
            user.profile.save()
