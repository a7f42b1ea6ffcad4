from datetime import UTC, date, datetime, timedelta

import httpx
import pytest
from app import cli
from app.clock import Clock
from app.config import Settings
from app.db import make_engine
from app.main import create_app
from app.models import Expense, Project
from app.repositories.tags import TagRepository
from app.services.auth import AuthService
from app.services.users import UserService
from fastapi.testclient import TestClient
from sqlalchemy import event

PASSWORD = "Plum-Orchard-2291"


class FakeClock(Clock):
    def __init__(self):
        self.time = datetime(2025, 6, 15, 12, tzinfo=UTC)
        self.sleeps = []

    def now(self):
        return self.time

    def advance(self, **duration):
        self.time += timedelta(**duration)

    def sleep(self, seconds):
        self.sleeps.append(seconds)
        self.advance(seconds=seconds)


class FakeProvider:
    """The exchange rate provider. Replace `respond` to make it misbehave."""

    def __init__(self):
        self.rates = {
            "EUR": {"USD": 1.25, "GBP": 0.8, "JPY": 160},
            "USD": {"EUR": 0.8, "GBP": 0.64, "JPY": 128},
            "GBP": {"EUR": 1.25, "USD": 1.5625, "JPY": 200},
            "JPY": {"EUR": 0.00625, "USD": 0.0078125, "GBP": 0.005},
            "KWD": {"EUR": 3},
        }
        self.requests = []
        self.respond = self.answer
        self.transport = httpx.MockTransport(self.handle)

    def handle(self, request):
        self.requests.append(request)
        return self.respond(request)

    def answer(self, request):
        return httpx.Response(200, json={"rates": self.rates[request.url.params["base"]]})

    def go_down(self):
        self.respond = lambda request: httpx.Response(503)

    def come_back(self):
        self.respond = self.answer


class Person:
    """A signed-in user. Its HTTP methods call the API; the `add_` ones fill the database."""

    def __init__(self, client, name, is_admin):
        self.client = client
        self.state = state = client.app.state
        self.email = f"{name}@example.com"
        self.password = PASSWORD
        with state.sessions() as session:
            users = UserService(session, state.clock, state.settings)
            user = users.register(self.email, name.title(), PASSWORD, is_admin=is_admin)
            self.id = user.id
            self.token = AuthService(session, state.clock, state.settings).issue_token(user)

    def request(self, method, url, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.client.request(method, url, headers=headers, **options)

    def get(self, url, **options):
        return self.request("GET", url, **options)

    def post(self, url, **options):
        return self.request("POST", url, **options)

    def put(self, url, **options):
        return self.request("PUT", url, **options)

    def patch(self, url, **options):
        return self.request("PATCH", url, **options)

    def delete(self, url, **options):
        return self.request("DELETE", url, **options)

    def login(self, password=PASSWORD):
        response = self.client.post("/auth/login", json={"email": self.email, "password": password})
        if response.status_code == 200:
            self.token = response.json()["access_token"]
        return response

    def upload_statement(self, project, *rows):
        content = "\n".join(["spent_on,description,amount,currency,tags", *rows]).encode()
        return self.post(f"/projects/{project}/import", files={"file": ("bank.csv", content)})

    def add_project(self, name="Trip"):
        with self.state.sessions() as session:
            project = Project(owner_id=self.id, name=name, created_at=self.state.clock.now())
            session.add(project)
            session.commit()
            return project.id

    def add_expense(
        self, project, description="Taxi", amount=1000, currency="EUR", on="2025-06-01", tags=()
    ):
        with self.state.sessions() as session:
            expense = Expense(
                project_id=project,
                description=description,
                amount=amount,
                currency=currency,
                spent_on=date.fromisoformat(on),
                tags=TagRepository(session).ensure(self.id, list(tags)),
                created_at=self.state.clock.now(),
            )
            session.add(expense)
            session.commit()
            return expense.id


@pytest.fixture(scope="session")
def shared_engine():
    """One engine for the whole run, so that each statement is compiled once."""
    return make_engine("sqlite://")


@pytest.fixture
def engine(shared_engine):
    yield shared_engine
    shared_engine.dispose()  # The in-memory database goes with its connection.


@pytest.fixture
def settings():
    return Settings(database_url="sqlite://", rates_url="http://rates.test", password_iterations=1)


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def provider():
    return FakeProvider()


@pytest.fixture
def app(settings, clock, engine, provider):
    return create_app(settings, clock=clock, engine=engine, rates_transport=provider.transport)


@pytest.fixture
def client(app):
    with TestClient(app, raise_server_exceptions=False) as client:
        yield client


@pytest.fixture
def sign_up(client):
    return lambda name, is_admin=False: Person(client, name, is_admin)


@pytest.fixture
def alice(sign_up):
    return sign_up("alice")


@pytest.fixture
def bob(sign_up):
    return sign_up("bob")


@pytest.fixture
def admin(sign_up):
    return sign_up("root", is_admin=True)


@pytest.fixture
def run_command(app, clock, settings, provider):
    def run(*argv):
        with app.state.sessions() as session:
            return cli.run([str(arg) for arg in argv], session, clock, settings, provider.transport)

    return run


@pytest.fixture
def statements(engine):
    """Every SQL statement sent to the database."""
    sent = []

    def record(connection, cursor, statement, *rest):
        sent.append(statement)

    event.listen(engine, "before_cursor_execute", record)
    yield sent
    event.remove(engine, "before_cursor_execute", record)
