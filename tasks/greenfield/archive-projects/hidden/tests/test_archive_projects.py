import pytest


@pytest.fixture
def archived(alice):
    project = alice.add_project("Old")
    alice.add_expense(project, amount=700)
    alice.post(f"/projects/{project}/archive")
    return project


def names(person, **params):
    return [project["name"] for project in person.get("/projects", params=params).json()]


def test_the_list_is_split(alice, archived):
    alice.add_project("New")
    assert (names(alice), names(alice, archived="true")) == (["New"], ["Old"])


def test_only_the_owner_archives(alice, bob):
    url = f"/projects/{alice.add_project()}/archive"
    assert [person.post(url).status_code for person in (bob, alice)] == [404, 204]


def test_its_spending_still_counts(alice, archived):
    assert alice.get("/reports/overview").json()["total"] == 700


def test_the_account_still_closes(alice, admin, archived):
    assert alice.delete("/me").status_code == 204
    assert admin.get("/admin/stats").json() == {"users": 1, "projects": 0, "expenses": 0}
