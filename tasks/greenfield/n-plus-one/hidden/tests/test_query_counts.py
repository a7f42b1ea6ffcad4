import pytest


@pytest.fixture
def measure(alice, statements):
    def get(url):
        statements.clear()
        response = alice.get(url)
        assert response.status_code == 200
        return len(statements), response.json()

    return get


@pytest.fixture
def project(alice):
    project = alice.add_project()
    alice.add_expense(project, tags=["work"])
    return project


def test_the_expense_list(alice, project, measure):
    few, _ = measure("/expenses")
    for number in range(12):
        alice.add_expense(alice.add_project(f"P{number}"), tags=[f"t{number}", "work"])
    alice.add_expense(project)
    many, expenses = measure("/expenses")
    assert many <= few
    assert [(expense["project_name"], expense["tags"]) for expense in expenses] == [
        ("Trip", []),
        *((f"P{number}", [f"t{number}", "work"]) for number in reversed(range(12))),
        ("Trip", ["work"]),
    ]


def test_the_expense_list_of_one_project(alice, project, measure):
    few, _ = measure(f"/expenses?project_id={project}")
    for number in range(12):
        alice.add_expense(project, tags=[f"t{number}", "work"])
    many, expenses = measure(f"/expenses?project_id={project}")
    assert many <= few
    assert len(expenses) == 13


def test_the_overview(alice, project, measure):
    few, _ = measure("/reports/overview")
    for number in range(12):
        alice.add_expense(alice.add_project(f"P{number}"), currency="USD", tags=["a", "b"])
    alice.add_project("Empty")
    many, overview = measure("/reports/overview")
    assert many <= few
    lines = [(line["expenses"], line["total"]) for line in overview["projects"]]
    assert lines == [(1, 1000), *[(1, 800)] * 12, (0, 0)]


def test_the_project_report(alice, project, measure):
    few, _ = measure(f"/reports/projects/{project}")
    for number in range(12):
        alice.add_expense(project, tags=[f"t{number}", "work"])
    many, report = measure(f"/reports/projects/{project}")
    assert many <= few
    assert (report["total"], report["by_tag"]["work"], len(report["by_tag"])) == (13000, 13000, 13)


def test_reading_projects_leaves_expenses_alone(project, measure, statements):
    for url in ("/projects", f"/projects/{project}"):
        measure(url)
        assert [statement for statement in statements if "expenses" in statement] == []
