import pytest


@pytest.fixture
def project(alice):
    return alice.add_project()


def found(person, **params):
    response = person.get("/expenses", params=params)
    assert response.status_code == 200
    return [expense["id"] for expense in response.json()]


def test_dates_are_inclusive(alice, project):
    first, second, third = (alice.add_expense(project, on=f"2025-06-0{day}") for day in (1, 2, 3))
    assert found(alice, spent_from="2025-06-02") == [third, second]
    assert found(alice, spent_to="2025-06-02") == [second, first]
    assert found(alice, spent_from="2025-06-02", spent_to="2025-06-02") == [second]


def test_currency_in_any_case(alice, project):
    alice.add_expense(project)
    dollars = alice.add_expense(project, currency="USD")
    assert found(alice, currency="usd") == [dollars]


def test_every_tag_asked_for_must_be_there(alice, project):
    food = alice.add_expense(project, tags=["food"])
    both = alice.add_expense(project, tags=["food", "work"])
    alice.add_expense(project, tags=["work"])
    assert found(alice, tag=["Food", "WORK"]) == [both]
    assert found(alice, tag=["food", "Food"]) == [both, food]
    assert found(alice, tag=["food", "unknown"]) == []


def test_a_match_keeps_its_other_tags(alice, project):
    alice.add_expense(project)
    alice.add_expense(project, tags=["food", "work"])
    assert [e["tags"] for e in alice.get("/expenses?tag=food").json()] == [["food", "work"]]


def test_text_is_matched_literally(alice, project):
    texts = ("Hotel 50% off", "Hotel 500", "room_1", "room 1", "a\\b")
    sale, full, underscore, _, backslash = (alice.add_expense(project, text) for text in texts)
    assert found(alice, q="OTEL") == [full, sale]
    assert found(alice, q="50%") == [sale]
    assert found(alice, q="m_1") == [underscore]
    assert found(alice, q="\\") == [backslash]


def test_filters_combine_within_the_callers_records(alice, bob, project):
    match = alice.add_expense(project, "Lunch", tags=["food"])
    alice.add_expense(project, "Dinner", tags=["food"])
    elsewhere = alice.add_expense(alice.add_project("Office"), "Lunch", tags=["food"])
    bob.add_expense(bob.add_project(), "Lunch", tags=["food"])
    assert found(alice, q="lunch", tag="food") == [elsewhere, match]
    assert found(alice, q="lunch", tag="food", project_id=project) == [match]


def test_bad_filters_are_refused(alice):
    for query in ("spent_from=2025-06-02&spent_to=2025-06-01", "currency=XXX", "spent_to=soon"):
        assert alice.get(f"/expenses?{query}").status_code == 422, query
