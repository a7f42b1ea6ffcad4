import re

from app.main import create_app
from fastapi.testclient import TestClient

SAMPLE = re.compile(r"(\w+)\{(.*)\} (\S+)")


def scrape(admin, name, *labels):
    """One metric's values, by the values of its labels."""
    response = admin.get("/metrics")
    assert response.status_code == 200
    assert response.headers["Content-Type"].startswith("text/plain")
    values = {}
    for line in response.text.splitlines():
        sample = SAMPLE.fullmatch(line)
        if sample and sample[1] == name:
            found = dict(re.findall(r'(\w+)="([^"]*)"', sample[2]))
            assert set(found) == set(labels)
            values[tuple(found[label] for label in labels)] = float(sample[3])
    return values


def requests(admin):
    return scrape(admin, "http_requests_total", "method", "route", "status")


def test_only_administrators_scrape_and_scrapes_are_not_counted(client, alice, admin):
    assert client.get("/metrics").status_code == 401
    assert alice.get("/metrics").status_code == 403
    assert requests(admin) == requests(admin) == {}


def test_requests_are_counted_by_template(alice, admin):
    for name in ("Trip", "Office"):
        alice.get(f"/projects/{alice.add_project(name)}")
    alice.post("/projects", json={"name": "Home"})
    assert requests(admin) == {
        ("GET", "/projects/{project_id}", "200"): 2,
        ("POST", "/projects", "201"): 1,
    }


def test_refusals_are_counted(client, alice, admin):
    client.get("/me")
    alice.get("/expenses/99")
    alice.get("/expenses/first")
    client.get("/nowhere/1")
    client.get("/metrics-of-old")
    assert requests(admin) == {
        ("GET", "/me", "401"): 1,
        ("GET", "/expenses/{expense_id}", "404"): 1,
        ("GET", "/expenses/{expense_id}", "422"): 1,
        ("GET", "unmatched", "404"): 2,
    }


def test_a_crash_counts_as_500(client, admin, provider):
    def crash(request):
        raise RuntimeError("unexpected")

    provider.respond = crash
    assert client.get("/health").status_code == 500
    assert requests(admin) == {("GET", "/health", "500"): 1}


def test_durations_fill_cumulative_buckets(client, admin, provider, clock):
    durations = [0.0625, 0.5, 1, 4]

    def slowly(request):
        clock.advance(seconds=durations.pop())
        return provider.answer(request)

    provider.respond = slowly
    for _ in range(4):
        client.get("/health")
    name, health = "http_request_duration_seconds", ("GET", "/health")
    assert scrape(admin, f"{name}_bucket", "method", "route", "le") == {
        (*health, "0.1"): 1,
        (*health, "0.5"): 2,
        (*health, "2.5"): 3,
        (*health, "+Inf"): 4,
    }
    assert scrape(admin, f"{name}_sum", "method", "route") == {health: 5.5625}
    assert scrape(admin, f"{name}_count", "method", "route") == {health: 4}


def test_applications_count_separately(admin, settings, clock, provider):
    with TestClient(create_app(settings, clock=clock, rates_transport=provider.transport)) as other:
        other.get("/health")
    assert requests(admin) == {}
