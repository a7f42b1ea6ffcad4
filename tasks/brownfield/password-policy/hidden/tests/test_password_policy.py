from django.apps import apps
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator

FIRST, SECOND, THIRD = "Quince-jam-7730", "Medlar-pie-1902", "Damson-gin-5548"


def reasons(response):
    assert response.status_code == 400
    assert response.json()["field"] == "password"
    return response.json()["reasons"]


def register(anon, password, username="gardener", email="roses@example.com"):
    body = {"username": username, "email": email, "password": password}
    return anon.post("/api/account/register/", body)


def change(client, password, current=None):
    token = User.objects.get(pk=client.user.pk).profile.token
    body = {"current": current or client.password, "password": password}
    response = client.post(
        "/api/account/password/", body, headers={"Authorization": f"Token {token}"}
    )
    if response.status_code == 200:
        client.password = password
    return response


def test_length(anon):
    assert reasons(register(anon, "eleven-char")) == ["too_short"]
    assert not User.objects.exists()
    assert register(anon, "twelve-chars").status_code == 201


def test_all_reasons_in_order(anon):
    assert reasons(register(anon, "123456789012")) == ["only_digits"]
    assert reasons(register(anon, "12345", username="2345")) == [
        "too_short",
        "only_digits",
        "personal",
    ]


def test_personal_names(anon):
    assert reasons(register(anon, "the-GARDENER-digs", username="Gardener")) == ["personal"]
    assert reasons(register(anon, "a-bed-of-Roses")) == ["personal"]
    assert register(anon, "ivy-oak-example.com", "ivy", "oak@example.com").status_code == 201


def test_refused_change_keeps_the_token(buyer):
    assert reasons(change(buyer, "buyer1")) == ["too_short", "personal"]
    assert change(buyer, "buyer1", current="wrong").status_code == 403
    assert buyer.get("/api/account/").status_code == 200


def test_last_three_passwords(buyer):
    original = buyer.password
    assert reasons(change(buyer, original)) == ["reused"]
    assert change(buyer, FIRST).status_code == change(buyer, SECOND).status_code == 200
    for password in (original, FIRST, SECOND):
        assert reasons(change(buyer, password)) == ["reused"]
    assert change(buyer, THIRD).status_code == 200
    assert change(buyer, original).status_code == 200


def test_refused_reset_keeps_the_code(anon, buyer):
    url = "/api/account/password/reset/"
    body = {"login": "buyer", "code": default_token_generator.make_token(buyer.user)}
    assert reasons(anon.post(url, {**body, "password": buyer.password})) == ["reused"]
    assert anon.post(url, {**body, "code": "bad", "password": "short"}).status_code == 403
    assert anon.post(url, {**body, "password": FIRST}).status_code == 204


def test_issued_password_is_exempt_but_counts_as_history(buyer, staff):
    response = staff.post("/api/staff/customers/buyer/password/")
    assert response.status_code == 200
    issued = response.json()["password"]
    assert reasons(change(buyer, buyer.password, current=issued)) == ["reused"]
    assert reasons(change(buyer, issued, current=issued)) == ["too_short", "only_digits", "reused"]


def test_no_password_is_stored_readably(buyer):
    assert change(buyer, FIRST).status_code == change(buyer, SECOND).status_code == 200
    stored = str([list(model._base_manager.values_list()) for model in apps.get_models()])
    assert FIRST not in stored and SECOND not in stored
