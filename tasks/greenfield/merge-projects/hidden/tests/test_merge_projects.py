def merge(person, source, target):
    return person.post(f"/projects/{source}/merge", json={"into": target})


def test_the_expenses_move_and_the_project_goes(alice):
    source, target = alice.add_project("Rome"), alice.add_project("Italy")
    moved = [alice.add_expense(source, tags=["travel"]) for _ in range(3)]
    kept = alice.add_expense(target)
    assert merge(alice, source, target).json()["name"] == "Italy"
    assert [project["id"] for project in alice.get("/projects").json()] == [target]
    listed = alice.get("/expenses", params={"project_id": target}).json()
    assert {e["id"]: e["tags"] for e in listed} == {kept: []} | {n: ["travel"] for n in moved}


def test_refusals(alice, bob):
    own, others = alice.add_project(), bob.add_project()
    assert merge(alice, own, own).status_code == 409
    assert [merge(alice, *pair).status_code for pair in ((own, others), (others, own))] == [404] * 2
