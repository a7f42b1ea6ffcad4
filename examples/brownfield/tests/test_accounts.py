NEW = "Quince-jam-7730"


def login(anon, name, password):
    return anon.post("/api/account/login/", {"login": name, "password": password})


def test_register_gives_a_working_token(anon):
    body = {"username": "fresh", "email": "fresh@example.com", "password": NEW}
    token = anon.post("/api/account/register/", body).json()["token"]
    me = anon.get("/api/account/", headers={"Authorization": f"Token {token}"}).json()
    assert (me["username"], me["points"], me["is_trade"]) == ("fresh", 0, False)


def test_register_refuses_a_taken_name(anon, buyer):
    body = {"username": "BUYER", "email": "new@example.com", "password": NEW}
    assert anon.post("/api/account/register/", body).status_code == 409


def test_register_refuses_a_short_password(anon):
    body = {"username": "fresh", "email": "fresh@example.com", "password": "abc"}
    response = anon.post("/api/account/register/", body)
    assert (response.status_code, response.json()["field"]) == (400, "password")


def test_login_by_username_or_email(anon, buyer):
    for name in ("Buyer", "BUYER@example.com"):
        assert login(anon, name, buyer.password).json()["token"] == buyer.user.profile.token


def test_wrong_password(anon, buyer):
    response = login(anon, "buyer", "wrong")
    assert (response.status_code, response.json()["error"]) == (401, "Wrong login or password")


def test_inactive_user_is_shut_out(anon, buyer):
    buyer.user.is_active = False
    buyer.user.save()
    assert login(anon, "buyer", buyer.password).status_code == 401
    assert buyer.get("/api/account/").status_code == 401


def test_changing_the_password_ends_the_old_token(anon, buyer):
    response = buyer.post("/api/account/password/", {"current": buyer.password, "password": NEW})
    assert response.json()["token"] == login(anon, "buyer", NEW).json()["token"]
    assert buyer.get("/api/account/").status_code == 401


def test_changing_the_password_needs_the_current_one(buyer):
    body = {"current": "wrong", "password": NEW}
    assert buyer.post("/api/account/password/", body).status_code == 403


def test_reset_code_works_once(anon, buyer, mailoutbox):
    anon.post("/api/account/password/forgot/", {"login": "buyer"})
    body = {"login": "buyer", "code": mailoutbox[0].body.split()[-1], "password": NEW}
    assert anon.post("/api/account/password/reset/", body).status_code == 204
    assert anon.post("/api/account/password/reset/", body).status_code == 403
    assert login(anon, "buyer", NEW).status_code == 200


def test_malformed_body(anon):
    response = anon.post("/api/account/login/", "{oops")
    assert (response.status_code, response.json()["error"]) == (400, "The body is not JSON")
