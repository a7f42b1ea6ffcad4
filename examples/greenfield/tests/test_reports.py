def test_overview_converts_to_the_home_currency(alice):
    trip, office = alice.add_project("Trip"), alice.add_project("Office")
    alice.add_expense(trip, amount=1000, currency="USD")
    alice.add_expense(trip, amount=1600, currency="JPY")
    assert alice.get("/reports/overview").json() == {
        "currency": "EUR",
        "total": 1800,
        "projects": [
            {"project_id": trip, "name": "Trip", "expenses": 2, "total": 1800},
            {"project_id": office, "name": "Office", "expenses": 0, "total": 0},
        ],
    }


def test_overview_covers_every_project(alice):
    for number in range(21):
        alice.add_project(f"Project {number}")
    assert len(alice.get("/reports/overview").json()["projects"]) == 21


def test_project_report_totals_by_tag(alice):
    project = alice.add_project()
    alice.add_expense(project, amount=1000, currency="GBP", tags=["food", "work"])
    alice.add_expense(project, amount=500, tags=["food"])
    alice.add_expense(alice.add_project("Office"), tags=["food"])
    report = alice.get(f"/reports/projects/{project}").json()
    assert (report["expenses"], report["total"]) == (2, 1750)
    assert report["by_tag"] == {"food": 1750, "work": 1250}


def test_each_expense_is_rounded_and_each_rate_is_fetched_once(alice, provider):
    project = alice.add_project()
    for currency in ("GBP", "GBP", "EUR"):
        alice.add_expense(project, amount=2, currency=currency)
    assert alice.get("/reports/overview").json()["total"] == 3 + 3 + 2
    assert [request.url.params["base"] for request in provider.requests] == ["GBP"]


def test_a_report_is_unavailable_without_rates(alice, provider):
    alice.add_expense(alice.add_project(), currency="USD")
    provider.go_down()
    assert alice.get("/reports/overview").status_code == 503


def test_a_report_is_unavailable_when_a_rate_is_not_quoted(alice):
    alice.add_expense(alice.add_project(), currency="KWD")
    alice.patch("/me", json={"home_currency": "USD"})
    assert alice.get("/reports/overview").status_code == 503
