import pytest
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator


@pytest.fixture(params=["register", "change", "reset"])
def choose(request, anon, buyer):
    code = default_token_generator.make_token(User.objects.get(username="buyer"))
    client, path, body = {
        "register": (anon, "register", {"username": "fern", "email": "fern@example.com"}),
        "change": (buyer, "password", {"current": buyer.password}),
        "reset": (anon, "password/reset", {"login": "buyer", "code": code}),
    }[request.param]
    return lambda password: client.post(f"/api/account/{path}/", body | {"password": password})


def test_weak_passwords_are_refused(choose):
    for weak in ("Eleven-char", "123456789012"):
        response = choose(weak)
        assert (response.status_code, response.json()["field"]) == (400, "password")
    assert choose("Twelve-chars").status_code < 300
