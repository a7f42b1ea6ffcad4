import pytest

TEA = {"description": "Tea", "amount": 300, "currency": "EUR", "spent_on": "2025-06-01"}
ROW = "2025-06-01,Tea,3.00,EUR,"


@pytest.fixture
def project(alice):
    return alice.add_project()


def put_member(owner, project, email, role):
    return owner.put(f"/projects/{project}/members", json={"email": email, "role": role})


def share(owner, project, person, role):
    assert put_member(owner, project, person.email, role).status_code == 200


def test_the_owner_manages_members(alice, bob, sign_up, project):
    carol = sign_up("carol")
    members = f"/projects/{project}/members"
    added = put_member(alice, project, carol.email, "viewer").json()
    assert added == {"user_id": carol.id, "email": carol.email, "role": "viewer"}
    share(alice, project, bob, "viewer")
    share(alice, project, bob, "editor")
    listed = [{"user_id": bob.id, "email": bob.email, "role": "editor"}, added]
    assert alice.get(members).json() == carol.get(members).json() == listed
    assert put_member(alice, project, "who@example.com", "viewer").status_code == 404
    assert put_member(alice, project, alice.email, "viewer").status_code == 409
    assert put_member(alice, project, bob.email, "owner").status_code == 422
    assert alice.delete(f"{members}/{bob.id}").status_code == 204
    assert alice.delete(f"{members}/{bob.id}").status_code == 404
    assert bob.get(f"/projects/{project}").status_code == 404


def test_a_viewer_reads_and_cannot_write(alice, bob, project):
    expense = alice.add_expense(project)
    share(alice, project, bob, "viewer")
    assert bob.get(f"/projects/{project}").json()["name"] == "Trip"
    assert bob.get(f"/expenses/{expense}").json()["amount"] == 1000
    assert [e["id"] for e in bob.get(f"/expenses?project_id={project}").json()] == [expense]
    assert bob.get(f"/reports/projects/{project}").json()["total"] == 1000
    assert bob.post("/expenses", json=TEA | {"project_id": project}).status_code == 403
    assert bob.patch(f"/expenses/{expense}", json={"amount": 1}).status_code == 403
    assert bob.delete(f"/expenses/{expense}").status_code == 403
    assert bob.upload_statement(project, ROW).status_code == 403
    assert bob.upload_statement(project).status_code == 403
    assert [e["amount"] for e in alice.get("/expenses").json()] == [1000]


def test_an_editor_writes_expenses_with_the_owners_tags(alice, bob, project):
    changed, deleted = alice.add_expense(project, tags=["food"]), alice.add_expense(project)
    share(alice, project, bob, "editor")
    body = TEA | {"project_id": project, "tags": ["food"]}
    assert bob.post("/expenses", json=body).status_code == 201
    assert bob.upload_statement(project, ROW + "bank").status_code == 201
    assert bob.patch(f"/expenses/{changed}", json={"tags": ["food", "work"]}).status_code == 200
    assert bob.delete(f"/expenses/{deleted}").status_code == 204
    counts = {tag["name"]: tag["expenses"] for tag in alice.get("/tags").json()}
    assert counts == {"bank": 1, "food": 2, "work": 1}
    assert bob.get("/tags").json() == []


def test_an_editor_cannot_manage_the_project_but_anyone_may_leave(alice, bob, sign_up, project):
    carol = sign_up("carol")
    share(alice, project, bob, "editor")
    share(alice, project, carol, "viewer")
    assert bob.patch(f"/projects/{project}", json={"name": "Mine"}).status_code == 403
    assert bob.delete(f"/projects/{project}").status_code == 403
    assert put_member(bob, project, carol.email, "editor").status_code == 403
    assert bob.delete(f"/projects/{project}/members/{carol.id}").status_code == 403
    assert carol.delete(f"/projects/{project}/members/{carol.id}").status_code == 204
    assert carol.get("/projects").json() == []


def test_membership_opens_one_project_only(alice, bob, project):
    private = alice.add_project("Private")
    expense = alice.add_expense(private)
    share(alice, project, bob, "editor")
    assert bob.get(f"/expenses/{expense}").json()["detail"] == "Expense not found"
    assert bob.get(f"/expenses?project_id={project}").json() == []
    assert bob.get(f"/projects/{private}/members").status_code == 404
    assert put_member(bob, private, bob.email, "editor").status_code == 404
    assert bob.delete(f"/projects/{private}/members/{bob.id}").status_code == 404


def test_shared_projects_are_listed_once_but_are_not_mine(alice, bob, sign_up, project):
    own = bob.add_project("Own")
    alice.add_expense(project)
    share(alice, project, bob, "editor")
    share(alice, project, sign_up("carol"), "viewer")
    assert [p["id"] for p in bob.get("/projects").json()] == [project, own]
    assert [p["id"] for p in alice.get("/projects").json()] == [project]
    assert bob.get("/expenses").json() == []
    assert [p["project_id"] for p in bob.get("/reports/overview").json()["projects"]] == [own]


def test_moving_an_expense(alice, bob, project):
    url = f"/expenses/{alice.add_expense(project)}"
    office = alice.add_project("Office")
    share(alice, project, bob, "editor")
    assert bob.patch(url, json={"project_id": bob.add_project("Own")}).status_code == 409
    assert bob.patch(url, json={"project_id": office}).status_code == 404
    share(alice, office, bob, "viewer")
    assert bob.patch(url, json={"project_id": office}).status_code == 403
    share(alice, office, bob, "editor")
    assert bob.patch(url, json={"project_id": office}).json()["project_name"] == "Office"


def test_a_member_closes_their_account(alice, bob, project):
    share(alice, project, bob, "editor")
    bob.post("/expenses", json=TEA | {"project_id": project, "tags": ["food"]})
    assert bob.delete("/me").status_code == 204
    assert alice.get(f"/projects/{project}/members").json() == []
    assert [expense["tags"] for expense in alice.get("/expenses").json()] == [["food"]]


def test_memberships_end_with_the_project_or_its_owner(alice, bob, project):
    share(alice, project, bob, "viewer")
    assert alice.delete(f"/projects/{project}").status_code == 204
    successor = alice.add_project("Private")
    assert bob.get(f"/projects/{successor}").status_code == 404
    share(alice, successor, bob, "viewer")
    assert alice.delete("/me").status_code == 204
    assert bob.get("/projects").json() == []
