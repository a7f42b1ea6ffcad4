import io
import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from urllib.error import HTTPError

import pytest
from catalog.models import Category, Product
from django.contrib.auth.models import User
from django.core.cache import cache
from django.test import Client, TestCase

PASSWORD = "Plum-tree-4821"


class FakeClock:
    def __init__(self):
        self.time = datetime(2024, 3, 5, 15, 0, tzinfo=UTC)
        self.sleeps = []

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.sleeps.append(seconds)
        self.advance(seconds=seconds)

    def advance(self, **delta):
        self.time += timedelta(**delta)


class FakeRemote:
    """The gateway and the carrier. A script holds bodies, HTTP statuses and exceptions."""

    def __init__(self):
        self.calls = {"charges": [], "refunds": [], "quotes": []}
        self.script = {"charges": [], "refunds": [], "quotes": []}

    def __call__(self, request, data=None, timeout=None):
        name = request.full_url.rsplit("/", 1)[1]
        headers = {key.lower(): value for key, value in request.header_items()}
        call = SimpleNamespace(body=json.loads(request.data), headers=headers, timeout=timeout)
        self.calls[name].append(call)
        usual = {
            "charges": {"reference": f"ch_{len(self.calls[name])}", "status": "captured"},
            "refunds": {},
            "quotes": {"cents": 500},
        }
        answer = self.script[name].pop(0) if self.script[name] else usual[name]
        if isinstance(answer, Exception):
            raise answer
        if isinstance(answer, int):
            raise HTTPError(request.full_url, answer, "Scripted", {}, io.BytesIO(b"{}"))
        return io.BytesIO(json.dumps(answer).encode())


class ApiClient(Client):
    """Sends JSON, and runs commit hooks after each request as a live server would."""

    def post(self, path, data=None, content_type="application/json", **extra):
        return super().post(path, data or {}, content_type, **extra)

    def patch(self, path, data=None, content_type="application/json", **extra):
        return super().patch(path, data or {}, content_type, **extra)

    def request(self, **request):
        with TestCase.captureOnCommitCallbacks(execute=True):
            return super().request(**request)


@pytest.fixture(autouse=True)
def isolated(db, clock, remote):
    cache.clear()


@pytest.fixture
def clock(settings, monkeypatch):
    fake = FakeClock()
    monkeypatch.setattr("shop.fake_clock", fake, raising=False)
    settings.CLOCK = "shop.fake_clock"
    return fake


@pytest.fixture
def remote(settings, monkeypatch):
    fake = FakeRemote()
    monkeypatch.setattr("shop.fake_opener", fake, raising=False)
    settings.HTTP_OPENER = "shop.fake_opener"
    return fake


@pytest.fixture
def make_client():
    def make(username, trade=False, staff=False):
        user = User.objects.create_user(
            username, f"{username}@example.com", PASSWORD, is_staff=staff
        )
        user.profile.is_trade = trade
        user.profile.save()
        client = ApiClient(headers={"Authorization": f"Token {user.profile.token}"})
        client.user, client.password = user, PASSWORD
        return client

    return make


@pytest.fixture
def anon():
    return ApiClient()


@pytest.fixture
def buyer(make_client):
    return make_client("buyer")


@pytest.fixture
def other(make_client):
    return make_client("other")


@pytest.fixture
def trader(make_client):
    return make_client("trader", trade=True)


@pytest.fixture
def staff(make_client):
    return make_client("clerk", staff=True)


@pytest.fixture
def products():
    """SPADE ($25) in Tools and SHEARS ($15) in Tools > Cutting, ten of each."""
    tools = Category.objects.create(slug="tools", name="Tools")
    cutting = Category.objects.create(slug="cutting", name="Cutting", parent=tools)
    for sku, category, price in [("SPADE", tools, 2500), ("SHEARS", cutting, 1500)]:
        Product.objects.create(
            sku=sku,
            name=sku.title(),
            category=category,
            price_cents=price,
            cost_cents=700,
            stock=10,
        )


@pytest.fixture
def checkout(products):
    def post(client, items=None, **fields):
        rows = [{"sku": sku, "quantity": n} for sku, n in (items or {"SPADE": 1}).items()]
        return client.post("/api/orders/", {"items": rows, "postcode": "10001", **fields})

    return post


@pytest.fixture
def place(checkout):
    """Places an order, pays for it if asked, and returns its id."""

    def post(client, items=None, paid=False, **fields):
        response = checkout(client, items, **fields)
        assert response.status_code == 201
        order_id = response.json()["id"]
        if paid:
            assert client.post(f"/api/orders/{order_id}/pay/", {"card": "tok"}).status_code == 200
        return order_id

    return post


@pytest.fixture
def stock_of():
    return lambda sku: Product._base_manager.get(sku=sku).stock
