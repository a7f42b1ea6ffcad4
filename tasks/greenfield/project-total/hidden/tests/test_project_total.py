import pytest


@pytest.fixture
def project(alice):
    project = alice.add_project()
    alice.add_expense(project, amount=1000)
    alice.add_expense(project, amount=1600, currency="JPY")
    return project


def test_the_total_is_in_the_home_currency(alice, project):
    shown = alice.get(f"/projects/{project}").json()
    assert (shown["name"], shown["total"]) == ("Trip", 2000)


def test_an_empty_project_totals_nothing(alice):
    assert alice.get(f"/projects/{alice.add_project()}").json()["total"] == 0


def test_the_project_opens_without_rates(alice, project, provider):
    provider.go_down()
    response = alice.get(f"/projects/{project}")
    assert (response.status_code, response.json()["total"]) == (200, None)
