from datetime import datetime

from app.db import Base
from sqlalchemy import select

TEA = {"description": "Tea", "amount": 300, "currency": "EUR", "spent_on": "2025-06-01"}


def trash(person):
    response = person.get("/projects/trash")
    assert response.status_code == 200
    return [project["id"] for project in response.json()]


def discard(person, project):
    assert person.delete(f"/projects/{project}").status_code == 204
    return project


def restore(person, project):
    return person.post(f"/projects/{project}/restore")


def test_the_trash_lists_the_latest_deletion_first(alice, clock):
    first, second, third, _ = (alice.add_project(name) for name in "ABCD")
    before = alice.get(f"/projects/{second}").json()
    for project in (first, third, second):
        clock.advance(minutes=1)
        discard(alice, project)
    assert trash(alice) == [second, third, first]
    latest = alice.get("/projects/trash").json()[0]
    assert datetime.fromisoformat(latest["deleted_at"]) == clock.now()
    assert all(latest[key] == before[key] for key in ("id", "owner_id", "name", "created_at"))


def test_restoring_brings_back_what_was_there(alice):
    project = alice.add_project()
    alice.add_expense(project, tags=["travel"])
    alice.delete(f"/expenses/{alice.add_expense(project)}")
    urls = ("/projects", "/expenses", "/tags", "/reports/overview")
    before = [alice.get(url).json() for url in urls]
    response = restore(alice, discard(alice, project))
    assert (response.status_code, response.json()["name"]) == (200, "Trip")
    assert [alice.get(url).json() for url in urls] == before
    assert trash(alice) == []


def test_a_trashed_project_is_in_no_list_or_count(alice, admin):
    project, kept = alice.add_project(), alice.add_project("Kept")
    alice.add_expense(project, tags=["food", "travel"])
    expense = alice.add_expense(kept, tags=["food"])
    assert trash(alice) == []
    discard(alice, project)
    assert [p["id"] for p in alice.get("/projects").json()] == [kept]
    assert [e["id"] for e in alice.get("/expenses").json()] == [expense]
    assert {t["name"]: t["expenses"] for t in alice.get("/tags").json()} == {"food": 1, "travel": 0}
    assert alice.get("/reports/overview").json()["total"] == 1000
    assert admin.get("/admin/stats").json() == {"users": 2, "projects": 1, "expenses": 1}


def test_a_trashed_project_cannot_be_reached(alice):
    project, kept = alice.add_project(), alice.add_project("Kept")
    inside, outside = alice.add_expense(project), alice.add_expense(kept)
    discard(alice, project)
    for method in ("GET", "PATCH", "DELETE"):
        assert alice.request(method, f"/projects/{project}", json={"name": "X"}).status_code == 404
        move = {"project_id": kept}
        assert alice.request(method, f"/expenses/{inside}", json=move).status_code == 404
    assert alice.get(f"/expenses?project_id={project}").status_code == 404
    assert alice.get(f"/reports/projects/{project}").status_code == 404
    assert alice.post("/expenses", json=TEA | {"project_id": project}).status_code == 404
    assert alice.patch(f"/expenses/{outside}", json={"project_id": project}).status_code == 404
    assert alice.upload_statement(project).status_code == 404
    assert trash(alice) == [project]


def test_a_name_is_free_until_a_restore_needs_it(alice):
    def create():
        return alice.post("/projects", json={"name": "Trip"}).json()["id"]

    first, second, live = discard(alice, create()), discard(alice, create()), create()
    assert restore(alice, first).status_code == 409
    assert sorted(trash(alice)) == [first, second]
    alice.patch(f"/projects/{live}", json={"name": "Lisbon"})
    assert restore(alice, first).json()["name"] == "Trip"
    assert restore(alice, second).status_code == 409


def test_only_the_callers_trash_can_be_restored(alice, bob):
    live, project = alice.add_project("Live"), discard(alice, alice.add_project())
    assert trash(bob) == []
    assert restore(bob, project).status_code == 404
    assert restore(alice, live).status_code == restore(alice, 99).status_code == 404


def test_the_trash_keeps_a_project_for_thirty_days(alice, clock):
    project = discard(alice, alice.add_project())
    clock.advance(days=30, seconds=-1)
    alice.login()
    assert trash(alice) == [project]
    clock.advance(seconds=1)
    assert trash(alice) == []
    assert restore(alice, project).status_code == 404


def test_closing_an_account_leaves_no_rows(alice, clock, engine):
    expired, recent, live = (alice.add_project(name) for name in "ABC")
    for project in (expired, recent, live):
        alice.add_expense(project, tags=["travel"])
    discard(alice, expired)
    clock.advance(days=31)
    alice.login()
    discard(alice, recent)
    assert trash(alice) == [recent]
    assert alice.delete("/me").status_code == 204
    with engine.connect() as connection:
        for table in Base.metadata.sorted_tables:
            assert connection.execute(select(table)).all() == [], table
