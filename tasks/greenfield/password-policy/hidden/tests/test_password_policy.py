import pytest

WEAK = pytest.mark.parametrize("weak", ["Eleven-char", "My-{email}-1"], ids=["short", "email"])


@WEAK
def test_registering(client, weak):
    body = {"email": "fern@example.com", "name": "Fern"}
    weak = weak.format(email="FERN@example.com")
    assert client.post("/auth/register", json=body | {"password": weak}).status_code == 422
    assert (
        client.post("/auth/register", json=body | {"password": "Twelve-chars"}).status_code == 201
    )


@WEAK
def test_changing(alice, weak):
    def change(new):
        body = {"current_password": alice.password, "new_password": new}
        return alice.put("/me/password", json=body).status_code

    assert change(weak.format(email=alice.email.upper())) == 422
    assert change("Twelve-chars") == 204
