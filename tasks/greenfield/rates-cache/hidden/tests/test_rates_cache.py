import httpx
import pytest
from app.main import create_app
from fastapi.testclient import TestClient


@pytest.fixture
def project(alice):
    project = alice.add_project()
    alice.add_expense(project, amount=1000, currency="USD")
    return project


def total(person):
    response = person.get("/reports/overview")
    assert response.status_code == 200
    return response.json()["total"]


def test_an_answer_is_reused_for_ten_minutes(alice, project, provider, clock):
    assert total(alice) == 800
    provider.rates["USD"]["EUR"] = 0.9
    clock.advance(seconds=599)
    assert alice.get(f"/reports/projects/{project}").json()["total"] == 800
    clock.advance(seconds=1)
    assert total(alice) == total(alice) == 900
    assert len(provider.requests) == 2


def test_users_and_target_currencies_share_an_answer(alice, bob, project, provider):
    bob.add_expense(bob.add_project(), amount=1000, currency="USD")
    bob.patch("/me", json={"home_currency": "GBP"})
    assert (total(alice), total(bob), len(provider.requests)) == (800, 640, 1)


def test_each_base_currency_ages_by_itself(alice, project, provider, clock):
    total(alice)
    clock.advance(minutes=6)
    alice.add_expense(project, amount=1000, currency="GBP")
    total(alice)
    clock.advance(minutes=6)
    assert total(alice) == 2050
    assert [request.url.params["base"] for request in provider.requests] == ["USD", "GBP", "USD"]


def test_an_old_answer_covers_an_outage_for_a_day(alice, project, provider, clock):
    total(alice)
    provider.go_down()
    clock.advance(hours=23, minutes=59)
    alice.login()
    assert total(alice) == 800
    clock.advance(minutes=1)
    assert alice.get("/reports/overview").status_code == 503


def test_a_failure_is_not_remembered(alice, project, provider, clock):
    total(alice)
    clock.advance(minutes=10)
    provider.respond = lambda request: httpx.Response(200, text="<html>")
    assert total(alice) == 800
    provider.come_back()
    provider.rates["USD"]["EUR"] = 0.9
    assert total(alice) == 900


def test_health_sees_an_outage_that_reports_do_not(client, alice, provider):
    alice.add_expense(alice.add_project(), amount=1000, currency="EUR")
    alice.patch("/me", json={"home_currency": "USD"})
    total(alice)
    provider.go_down()
    assert total(alice) == 1250
    assert client.get("/health").json()["rates"] == "down"


def test_applications_do_not_share_a_cache(alice, project, settings, clock, engine, provider):
    total(alice)
    provider.rates["USD"]["EUR"] = 0.9
    assert total(alice) == 800
    other = create_app(settings, clock=clock, engine=engine, rates_transport=provider.transport)
    with TestClient(other) as alice.client:
        assert total(alice) == 900
