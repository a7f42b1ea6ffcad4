from django.contrib.auth.tokens import default_token_generator

NEW = "Quince-jam-7730"


def login(anon, name, password="wrong"):
    return anon.post("/api/account/login/", {"login": name, "password": password})


def fail(anon, name, times):
    assert [login(anon, name).status_code for _ in range(times)] == [401] * times


def wait(response):
    assert response.status_code == 429
    assert response.json()["error"]
    return int(response["Retry-After"])


def test_five_failures_block_only_that_login(anon, buyer, other):
    fail(anon, "buyer", 5)
    assert wait(login(anon, "buyer", buyer.password)) == 900
    assert login(anon, "other", other.password).status_code == 200
    assert buyer.get("/api/account/").status_code == 200


def test_spellings_share_a_count(anon, buyer):
    fail(anon, "BUYER", 2)
    fail(anon, "Buyer@Example.com", 3)
    assert wait(login(anon, "buyer")) == 900


def test_unknown_logins_are_limited_too(anon):
    fail(anon, "Nobody", 5)
    assert wait(login(anon, "nobody")) == 900
    fail(anon, "somebody", 1)


def test_each_failure_expires_on_its_own(anon, buyer, clock):
    fail(anon, "buyer", 1)
    clock.advance(minutes=10)
    fail(anon, "buyer", 4)
    assert wait(login(anon, "buyer")) == 300
    clock.advance(minutes=5)
    fail(anon, "buyer", 1)
    assert wait(login(anon, "buyer")) == 600


def test_refused_attempts_do_not_prolong_the_wait(anon, buyer, clock):
    fail(anon, "buyer", 5)
    clock.advance(seconds=898.75)
    assert [wait(login(anon, "buyer")) for _ in range(6)] == [2] * 6
    clock.advance(seconds=1.25)
    assert login(anon, "buyer", buyer.password).status_code == 200


def test_success_clears_the_count(anon, buyer):
    fail(anon, "buyer", 4)
    assert login(anon, "buyer@example.com", buyer.password).status_code == 200
    fail(anon, "buyer", 5)
    assert wait(login(anon, "buyer")) == 900


def test_password_change_shares_the_limit(anon, buyer):
    url = "/api/account/password/"
    fail(anon, "buyer", 3)
    for _ in range(2):
        assert buyer.post(url, {"current": "wrong", "password": NEW}).status_code == 403
    assert wait(buyer.post(url, {"current": buyer.password, "password": NEW})) == 900
    assert wait(login(anon, "buyer", buyer.password)) == 900


def test_reset_lifts_the_block(anon, buyer):
    fail(anon, "buyer", 5)
    wait(login(anon, "buyer"))
    code = default_token_generator.make_token(buyer.user)
    anon.post("/api/account/password/reset/", {"login": "buyer", "code": code, "password": NEW})
    assert login(anon, "buyer", NEW).status_code == 200


def test_password_from_staff_lifts_the_block(anon, buyer, staff):
    fail(anon, "buyer", 5)
    wait(login(anon, "buyer"))
    password = staff.post("/api/staff/customers/buyer/password/").json()["password"]
    assert login(anon, "buyer", password).status_code == 200
