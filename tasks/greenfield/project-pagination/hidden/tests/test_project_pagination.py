def add_projects(person, count):
    return [person.add_project(f"Project {count - number}") for number in range(count)]


def ids(response):
    return [project["id"] for project in response.json()]


def test_the_default_page_is_the_first_twenty(alice):
    projects = add_projects(alice, 22)
    response = alice.get("/projects")
    assert ids(response) == projects[:20]
    assert response.headers["X-Total-Count"] == "22"


def test_limit_and_offset_select_a_page(alice):
    projects = add_projects(alice, 5)
    assert ids(alice.get("/projects?limit=2&offset=1")) == projects[1:3]
    assert ids(alice.get("/projects?limit=100&offset=4")) == projects[4:]


def test_past_the_end_is_empty_and_still_counted(alice):
    add_projects(alice, 3)
    response = alice.get("/projects?offset=3")
    assert (response.json(), response.headers["X-Total-Count"]) == ([], "3")


def test_other_peoples_projects_are_neither_paged_nor_counted(alice, bob):
    add_projects(bob, 3)
    assert alice.get("/projects").headers["X-Total-Count"] == "0"
    projects = add_projects(alice, 2)
    response = alice.get("/projects?limit=1&offset=1")
    assert (ids(response), response.headers["X-Total-Count"]) == (projects[1:], "2")


def test_values_out_of_range_are_refused(alice):
    for query in ("limit=0", "limit=101", "offset=-1", "limit=many"):
        assert alice.get(f"/projects?{query}").status_code == 422, query
