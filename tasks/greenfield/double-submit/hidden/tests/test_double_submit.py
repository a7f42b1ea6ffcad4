TEA = {"description": "Tea", "amount": 300, "currency": "EUR", "spent_on": "2025-06-01"}


def add(person, project, **change):
    return person.post("/expenses", json=TEA | {"project_id": project} | change).status_code


def test_a_repeat_is_refused_for_a_minute(alice, clock):
    project = alice.add_project()
    assert add(alice, project) == 201
    clock.advance(seconds=59)
    assert add(alice, project) == 409
    clock.advance(seconds=2)
    assert add(alice, project) == 201


def test_any_difference_makes_it_another_expense(alice):
    project = alice.add_project()
    changes = [
        {"description": "Bun"},
        {"amount": 1},
        {"currency": "USD"},
        {"spent_on": "2025-05-01"},
    ]
    assert [add(alice, project, **change) for change in ({}, *changes, {})] == [201] * 5 + [409]
    assert add(alice, alice.add_project("Other")) == 201


def test_a_statement_may_repeat_a_row(alice):
    fares = ["2025-06-01,Bus,2.00,EUR,"] * 2
    assert alice.upload_statement(alice.add_project(), *fares).json() == {"imported": 2}
