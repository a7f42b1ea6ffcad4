from app.main import create_app
from fastapi.testclient import TestClient


def guess(client, email):
    return client.post("/auth/login", json={"email": email, "password": "nope"})


def fail(person, times):
    assert [person.login("nope").status_code for _ in range(times)] == [401] * times


def retry_after(response):
    assert response.status_code == 429
    return response.headers["Retry-After"]


def test_five_failures_block_even_the_right_password(alice, bob):
    fail(alice, 5)
    assert retry_after(alice.login()) == "900"
    assert alice.get("/me").status_code == 200
    assert bob.login().status_code == 200


def test_failures_expire_one_by_one(alice, clock):
    fail(alice, 1)
    clock.advance(minutes=10)
    fail(alice, 4)
    assert retry_after(alice.login()) == "300"
    clock.advance(minutes=5)
    fail(alice, 1)
    assert retry_after(alice.login()) == "600"


def test_refused_attempts_do_not_prolong_the_block(alice, clock):
    fail(alice, 5)
    clock.advance(seconds=899.75)
    assert [retry_after(alice.login("nope")) for _ in range(5)] == ["1"] * 5
    clock.advance(seconds=0.25)
    assert alice.login().status_code == 200


def test_a_success_wipes_only_that_addresses_failures(alice, bob):
    fail(bob, 5)
    fail(alice, 4)
    assert alice.login().status_code == 200
    fail(alice, 5)
    assert alice.login().status_code == bob.login().status_code == 429


def test_spellings_share_a_count(client, alice):
    for email in (alice.email.upper(), f" {alice.email}", f"{alice.email} ", alice.email.title()):
        assert guess(client, email).status_code == 401
    fail(alice, 1)
    assert alice.login().status_code == 429


def test_unknown_addresses_are_limited_too(client):
    statuses = [guess(client, "who@example.com").status_code for _ in range(6)]
    assert statuses == [401] * 5 + [429]


def test_applications_do_not_share_counts(alice, settings, clock, provider):
    fail(alice, 5)
    assert alice.login().status_code == 429
    with TestClient(create_app(settings, clock=clock, rates_transport=provider.transport)) as other:
        assert guess(other, alice.email).status_code == 401
