def test_projects_are_listed_oldest_first(alice):
    assert alice.post("/projects", json={"name": " Trip "}).status_code == 201
    alice.post("/projects", json={"name": "Office"})
    assert [project["name"] for project in alice.get("/projects").json()] == ["Trip", "Office"]


def test_names_are_unique_for_each_owner(alice, bob):
    alice.add_project("Trip")
    assert alice.post("/projects", json={"name": "Trip"}).status_code == 409
    assert bob.post("/projects", json={"name": "Trip"}).status_code == 201


def test_rename(alice):
    alice.add_project("Office")
    url = f"/projects/{alice.add_project('Trip')}"
    assert alice.patch(url, json={"name": "Office"}).status_code == 409
    assert alice.patch(url, json={"name": "Trip"}).status_code == 200
    alice.patch(url, json={"name": "Lisbon"})
    assert alice.get(url).json()["name"] == "Lisbon"


def test_deleting_a_project_takes_its_expenses_and_frees_its_name(alice, admin):
    project = alice.add_project("Trip")
    expense = alice.add_expense(project, tags=["travel"])
    assert alice.delete(f"/projects/{project}").status_code == 204
    assert alice.get(f"/expenses/{expense}").status_code == 404
    assert alice.get("/tags").json() == [{"name": "travel", "expenses": 0}]
    assert admin.get("/admin/stats").json() == {"users": 2, "projects": 0, "expenses": 0}
    assert alice.get("/reports/overview").json()["projects"] == []
    assert alice.post("/projects", json={"name": "Trip"}).status_code == 201


def test_import_reads_amounts_and_tags(alice):
    rows = ["2025-06-02,Ramen,900,JPY,Food; travel", '2025-06-01,"Tea, green",3.50,eur,']
    assert alice.upload_statement(alice.add_project(), *rows).json() == {"imported": 2}
    listed = [(e["description"], e["amount"], e["tags"]) for e in alice.get("/expenses").json()]
    assert listed == [("Ramen", 900, ["food", "travel"]), ("Tea, green", 350, [])]


def test_import_names_the_bad_row(alice):
    rows = ["2025-06-01,Tea,3.50,EUR,", "2025-06-01,Tea,3.505,EUR,"]
    response = alice.upload_statement(alice.add_project(), *rows)
    assert (response.status_code, response.json()["detail"]) == (
        422,
        "Row 2 is not a valid expense",
    )


def test_import_refuses_other_files(alice):
    url = f"/projects/{alice.add_project()}/import"
    for content in (b"when,what\n", b"\xff\xfe"):
        assert alice.post(url, files={"file": ("bank.csv", content)}).status_code == 422
