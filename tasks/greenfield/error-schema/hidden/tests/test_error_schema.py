def assert_error(response, status, code, message):
    assert response.status_code == status
    assert response.json() == {
        "detail": message,
        "error": {"code": code, "message": message, "fields": []},
    }


def bad_fields(response):
    assert response.status_code == 422
    error = response.json()["error"]
    assert (error["code"], error["message"]) == ("invalid", "Request is not valid")
    assert all(set(field) == {"field", "message"} and field["message"] for field in error["fields"])
    return sorted(field["field"] for field in error["fields"])


def test_our_errors_have_codes(alice, provider):
    project = alice.add_project("Trip")
    expense = alice.add_expense(project, currency="USD")
    provider.go_down()
    assert_error(alice.get("/projects/99"), 404, "not_found", "Project not found")
    assert_error(alice.get("/admin/stats"), 403, "forbidden", "Administrators only")
    taken = alice.post("/projects", json={"name": "Trip"})
    assert_error(taken, 409, "conflict", "You already have a project of that name")
    future = alice.patch(f"/expenses/{expense}", json={"spent_on": "2030-01-01"})
    assert_error(future, 422, "invalid", "An expense cannot be dated in the future")
    report = alice.get("/reports/overview")
    assert_error(report, 503, "unavailable", "Exchange rates are unavailable")


def test_the_sign_in_challenge_is_kept(client):
    response = client.get("/me")
    assert_error(response, 401, "unauthenticated", "Sign in first")
    assert response.headers["WWW-Authenticate"] == "Bearer"


def test_routing_errors(client):
    assert_error(client.get("/nowhere"), 404, "not_found", "Not Found")
    response = client.delete("/health")
    assert_error(response, 405, "method_not_allowed", "Method Not Allowed")
    assert "GET" in response.headers["Allow"]


def test_other_statuses(app, client):
    from fastapi import HTTPException

    @app.get("/refuse/{status}")
    def refuse(status: int):
        raise HTTPException(status, "No")

    assert_error(client.get("/refuse/400"), 400, "bad_request", "No")
    assert_error(client.get("/refuse/418"), 418, "error", "No")


def test_validation_names_each_field(alice):
    body = {"project_id": 1, "amount": 0, "currency": "XXX", "spent_on": "2025-06-01"}
    response = alice.post("/expenses", json=body | {"tags": ["fine", ""]})
    assert bad_fields(response) == ["amount", "currency", "description", "tags.1"]


def test_validation_outside_the_bodys_fields(alice):
    assert bad_fields(alice.get("/expenses?project_id=first")) == ["project_id"]
    assert bad_fields(alice.get("/expenses/first")) == ["expense_id"]
    assert bad_fields(alice.post("/projects")) == [""]


def test_validation_does_not_echo_the_input(client):
    response = client.post("/auth/login", json={"password": "Quiet-Harbour-77"})
    assert "Quiet-Harbour-77" not in response.text
    assert response.json()["detail"] == [
        {"loc": ["body", "email"], "msg": "Field required", "type": "missing"}
    ]


def test_a_crash_reveals_nothing(app, client):
    @app.get("/crash")
    def crash():
        raise RuntimeError("secret")

    assert_error(client.get("/crash"), 500, "internal", "Internal server error")
