TEA = {"description": "Tea", "amount": 300, "currency": "eur", "spent_on": "2025-06-15"}


def test_create_and_read(alice):
    body = TEA | {"project_id": alice.add_project(), "tags": ["Work", "food", "work"]}
    created = alice.post("/expenses", json=body)
    assert created.status_code == 201
    expense = alice.get(f"/expenses/{created.json()['id']}").json()
    assert expense == created.json()
    assert (expense["currency"], expense["tags"]) == ("EUR", ["food", "work"])
    assert (expense["project_name"], expense["created_at"]) == ("Trip", "2025-06-15T12:00:00Z")


def test_bad_values_are_refused(alice):
    body = TEA | {"project_id": alice.add_project()}
    for bad in ({"amount": 0}, {"currency": "XXX"}, {"spent_on": "2025-06-16"}):
        assert alice.post("/expenses", json=body | bad).status_code == 422, bad


def test_listed_newest_first_and_by_project(alice):
    trip, office = alice.add_project("Trip"), alice.add_project("Office")
    first = alice.add_expense(trip, on="2025-06-02", tags=["a", "b"])
    older = alice.add_expense(office, on="2025-06-01")
    second = alice.add_expense(trip, on="2025-06-02")
    assert [e["id"] for e in alice.get("/expenses").json()] == [second, first, older]
    assert [e["id"] for e in alice.get(f"/expenses?project_id={office}").json()] == [older]


def test_update_changes_only_what_is_sent(alice):
    office = alice.add_project("Office")
    url = f"/expenses/{alice.add_expense(alice.add_project(), tags=['travel'])}"
    alice.patch(url, json={"amount": 250, "project_id": office})
    expense = alice.get(url).json()
    assert (expense["amount"], expense["project_name"]) == (250, "Office")
    assert (expense["description"], expense["tags"]) == ("Taxi", ["travel"])


def test_tags_are_replaced_and_counted(alice):
    expense = alice.add_expense(alice.add_project(), tags=["travel"])
    alice.patch(f"/expenses/{expense}", json={"tags": ["food"]})
    counts = {tag["name"]: tag["expenses"] for tag in alice.get("/tags").json()}
    assert counts == {"food": 1, "travel": 0}


def test_a_deleted_expense_counts_nowhere(alice, admin):
    url = f"/expenses/{alice.add_expense(alice.add_project(), tags=['travel'])}"
    assert alice.delete(url).status_code == 204
    assert alice.get(url).status_code == 404
    assert alice.get("/reports/overview").json()["total"] == 0
    assert admin.get("/admin/stats").json()["expenses"] == 0
