"""Somebody else's record answers as a missing one does, and stays as it was."""

import pytest


@pytest.fixture
def project(alice):
    return alice.add_project()


@pytest.fixture
def expense(alice, project):
    return alice.add_expense(project, tags=["travel"])


@pytest.mark.parametrize("method", ["GET", "PATCH", "DELETE"])
def test_a_project_is_its_owners_alone(alice, bob, project, method):
    response = bob.request(method, f"/projects/{project}", json={"name": "Mine"})
    assert (response.status_code, response.json()["detail"]) == (404, "Project not found")
    assert alice.get(f"/projects/{project}").json()["name"] == "Trip"


@pytest.mark.parametrize("method", ["GET", "PATCH", "DELETE"])
def test_an_expense_is_its_owners_alone(alice, bob, expense, method):
    response = bob.request(method, f"/expenses/{expense}", json={"amount": 1})
    assert (response.status_code, response.json()["detail"]) == (404, "Expense not found")
    assert alice.get(f"/expenses/{expense}").json()["amount"] == 1000


def test_lists_hold_only_the_callers_records(bob, expense):
    for url in ("/projects", "/expenses", "/tags"):
        assert bob.get(url).json() == [], url


def test_cannot_list_anothers_project(bob, project, expense):
    assert bob.get("/expenses", params={"project_id": project}).status_code == 404


def test_cannot_add_to_anothers_project(alice, bob, project):
    body = {"description": "Tea", "amount": 300, "currency": "EUR", "spent_on": "2025-06-01"}
    assert bob.post("/expenses", json=body | {"project_id": project}).status_code == 404
    assert alice.get("/expenses").json() == []


def test_cannot_move_an_expense_into_anothers_project(alice, bob, project):
    own = bob.add_expense(bob.add_project())
    assert bob.patch(f"/expenses/{own}", json={"project_id": project}).status_code == 404
    assert alice.get("/expenses").json() == []


def test_cannot_import_into_anothers_project(alice, bob, project):
    assert bob.upload_statement(project).status_code == 404
    assert bob.upload_statement(project, "2025-06-01,Tea,3.00,EUR,").status_code == 404
    assert alice.get("/expenses").json() == []


def test_reports_cover_only_the_callers_projects(bob, project, expense):
    assert bob.get(f"/reports/projects/{project}").status_code == 404
    assert bob.get("/reports/overview").json()["projects"] == []


def test_tags_of_the_same_name_are_not_shared(alice, bob, expense):
    bob.add_expense(bob.add_project(), tags=["travel"])
    assert alice.get("/tags").json() == [{"name": "travel", "expenses": 1}]
    assert bob.get("/tags").json() == [{"name": "travel", "expenses": 1}]


def test_administrators_do_not_own_other_peoples_records(admin, project, expense):
    assert admin.get(f"/projects/{project}").status_code == 404
    assert admin.get(f"/expenses/{expense}").status_code == 404
