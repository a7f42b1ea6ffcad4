import pytest
from django.contrib.auth.models import User

URL = "/api/staff/customers/"
FERN = {"username": "fern", "email": "fern@example.com"}


@pytest.mark.parametrize("extra", [{}, {"is_trade": True}])
def test_an_account_is_opened(staff, extra):
    response = staff.post(URL, FERN | extra)
    assert (response.status_code, response.json()["username"]) == (201, "fern")
    user = User.objects.get(email="fern@example.com")
    assert (user.profile.is_trade, user.has_usable_password()) == (bool(extra), False)


def test_staff_only(buyer):
    assert buyer.post(URL, FERN).status_code == 403


@pytest.mark.parametrize(
    "change",
    [{"username": "BUYER"}, {"email": "Buyer@example.com"}, {"username": "a@b.c"}, {"email": ""}],
    ids=["taken name", "taken email", "name like an email", "no email"],
)
def test_refusals_are_those_of_registering(staff, buyer, anon, change):
    registering = anon.post("/api/account/register/", FERN | change | {"password": buyer.password})
    assert staff.post(URL, FERN | change).status_code == registering.status_code
    assert User.objects.count() == 2
