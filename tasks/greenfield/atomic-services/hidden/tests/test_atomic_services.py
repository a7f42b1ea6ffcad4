from contextlib import contextmanager

import pytest
from app.db import make_engine, make_sessions
from app.errors import Conflict, Invalid, NotFound
from app.models import User
from app.schemas.expenses import ExpenseChange, ExpenseIn
from app.services.expenses import ExpenseService
from app.services.projects import ProjectService

TEA = {"description": "Tea", "amount": 300, "currency": "EUR", "spent_on": "2025-06-01"}


class Abandon(Exception):
    pass


def atomic(session):
    from app.db import atomic

    return atomic(session)


@contextmanager
def abandoned(session):
    """A block that ends in an exception, which has to come through."""
    with pytest.raises(Abandon), atomic(session):
        yield
        raise Abandon


@pytest.fixture
def services(app, alice, clock):
    @contextmanager
    def open_session():
        with app.state.sessions() as session:
            user = session.get(User, alice.id)
            yield session, user, ProjectService(session, clock), ExpenseService(session, clock)

    return open_session


def names(person):
    return [project["name"] for project in person.get("/projects").json()]


def test_a_bad_row_undoes_the_whole_import(alice):
    project = alice.add_project()
    good = "2025-06-01,Tea,3.00,EUR,food"
    for bad in ("2025-06-01,Tea,lots,EUR,", "2030-01-01,Tea,3.00,EUR,"):
        response = alice.upload_statement(project, good, good, bad)
        assert response.json()["detail"] == "Row 3 is not a valid expense"
        assert alice.get("/expenses").json() == alice.get("/tags").json() == []


def test_the_import_command_is_all_or_nothing_too(alice, run_command, tmp_path):
    statement = tmp_path / "bank.csv"
    statement.write_text("spent_on,description,amount,currency\n2025-06-01,Tea,3,EUR\nsoon,,,\n")
    with pytest.raises(Invalid):
        run_command("import", alice.email, alice.add_project(), statement)
    assert alice.get("/expenses").json() == []


def test_every_write_shares_the_blocks_fate(alice, services):
    trip, office = alice.add_project("Trip"), alice.add_project("Office")
    changed, deleted = alice.add_expense(trip), alice.add_expense(trip)
    urls = ("/projects", "/expenses", "/tags")
    before = [alice.get(url).json() for url in urls]
    with services() as (session, user, projects, expenses):
        with abandoned(session):
            projects.create(user, "New")
            projects.rename(user, trip, "Lisbon")
            projects.delete(user, office)
            expenses.create(user, ExpenseIn(project_id=trip, tags=["food"], **TEA))
            expenses.update(user, changed, ExpenseChange(amount=1))
            expenses.delete(user, deleted)
        session.commit()
    assert [alice.get(url).json() for url in urls] == before


def test_an_inner_failure_undoes_only_the_inner_work(alice, services):
    with services() as (session, user, projects, _), atomic(session):
        projects.create(user, "Before")
        with abandoned(session):
            projects.create(user, "Inner")
            with atomic(session):
                projects.create(user, "Innermost")
        with pytest.raises(Conflict):
            projects.create(user, "Before")
        projects.create(user, "After")
    assert names(alice) == ["Before", "After"]


def test_a_session_is_usable_after_either_ending(alice, services):
    with services() as (session, user, projects, _):
        with atomic(session):
            projects.create(user, "First")
        with abandoned(session):
            projects.create(user, "Lost")
        projects.create(user, "Alone")
    assert names(alice) == ["First", "Alone"]


def test_a_failed_method_leaves_nothing_half_made(alice, services, monkeypatch):
    trip, office = alice.add_project("Trip"), alice.add_project("Office")
    expense = alice.add_expense(trip)

    def refuse(*args, **kwargs):
        raise NotFound("No tags today")

    monkeypatch.setattr("app.repositories.tags.TagRepository.ensure", refuse)
    with services() as (_, user, projects, expenses):
        with pytest.raises(NotFound):
            expenses.update(user, expense, ExpenseChange(project_id=office, tags=["food"]))
        projects.create(user, "Next")
    assert alice.get(f"/expenses/{expense}").json()["project_name"] == "Trip"


def test_sessions_are_independent_and_files_behave_alike(alice, services, clock, tmp_path):
    engine = make_engine(f"sqlite:///{tmp_path / 'tally.db'}")
    sessions = make_sessions(engine)
    owner = User(email="dan@example.com", name="Dan", password_hash="", created_at=clock.now())
    with sessions() as session:
        session.add(owner)
        session.commit()
    with sessions() as session, abandoned(session):
        ProjectService(session, clock).create(owner, "Lost")
        with services() as (_, user, projects, _):
            projects.create(user, "Elsewhere")
    with sessions() as session:
        assert ProjectService(session, clock).list_for(owner) == []
    engine.dispose()
    assert names(alice) == ["Elsewhere"]
