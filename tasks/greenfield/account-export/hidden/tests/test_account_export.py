from datetime import datetime


def test_the_export_needs_a_token(client):
    assert client.get("/me/export").status_code == 401


def test_a_new_account_exports_its_profile_and_nothing_of_others(alice, bob, clock):
    bob.add_expense(bob.add_project(), tags=["secret"])
    export = alice.get("/me/export").json()
    assert datetime.fromisoformat(export.pop("exported_at")) == clock.now()
    assert export == {
        "user": {"email": "alice@example.com", "name": "Alice", "home_currency": "EUR"},
        "tags": [],
        "projects": [],
    }


def test_projects_hold_their_expenses(alice):
    alice.add_expense(alice.add_project("Trip"), "Ramen", 900, "JPY", tags=["work", "food"])
    alice.add_project("Empty")
    ramen = {
        "description": "Ramen",
        "amount": 900,
        "currency": "JPY",
        "spent_on": "2025-06-01",
        "tags": ["food", "work"],
    }
    assert alice.get("/me/export").json()["projects"] == [
        {"name": "Trip", "expenses": [ramen]},
        {"name": "Empty", "expenses": []},
    ]


def test_expenses_come_earliest_first(alice):
    project = alice.add_project()
    for description, day in (("second", 2), ("last", 3), ("first", 1), ("next", 2)):
        alice.add_expense(project, description, on=f"2025-06-0{day}")
    expenses = alice.get("/me/export").json()["projects"][0]["expenses"]
    assert [expense["description"] for expense in expenses] == ["first", "second", "next", "last"]


def test_unused_tags_are_included(alice):
    project = alice.add_project()
    alice.add_expense(project, tags=["work"])
    alice.delete(f"/expenses/{alice.add_expense(project, tags=['food'])}")
    assert alice.get("/me/export").json()["tags"] == ["food", "work"]


def test_it_is_a_dated_download(alice, clock):
    clock.advance(days=2)
    alice.login()
    headers = alice.get("/me/export").headers
    assert headers["Content-Disposition"] == 'attachment; filename="tally-2025-06-17.json"'
    assert headers["Cache-Control"] == "no-store"
    assert headers["Content-Type"].startswith("application/json")
