from core.http import ApiError
from django.contrib.auth.models import User

from accounts.models import new_token


def find_user(login):
    """Customers may give their username or their email, in any letter case."""
    field = "email__iexact" if "@" in login else "username__iexact"
    return User.objects.filter(**{field: login}).first()


def check_credentials(login, password):
    user = find_user(login)
    if user and user.is_active and user.check_password(password):
        return user
    return None


def check_new_password(password):
    if len(password) < 6:
        raise ApiError("That password is too short", field="password")


def create_account(username, email, password=None):
    if "@" in username or "@" not in email:
        raise ApiError("Give a plain username and an email address")
    if find_user(username) or find_user(email):
        raise ApiError("That account exists already", 409)
    if password is not None:
        check_new_password(password)
    return User.objects.create_user(username, email, password)


def set_password(user, password):
    """Also logs the user out everywhere."""
    check_new_password(password)
    user.set_password(password)
    user.save()
    user.profile.token = new_token()
    user.profile.save(update_fields=["token"])
