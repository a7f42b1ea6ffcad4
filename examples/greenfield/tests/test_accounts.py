REGISTRATION = {"email": " Carol@Example.com", "name": "Carol", "password": "Quiet-Harbour-77"}


def test_register_then_sign_in(client):
    created = client.post("/auth/register", json=REGISTRATION | {"is_admin": True})
    assert created.status_code == 201
    assert "password" not in created.text
    login = {"email": "CAROL@example.com", "password": REGISTRATION["password"]}
    token = client.post("/auth/login", json=login).json()["access_token"]
    profile = client.get("/me", headers={"Authorization": f"Bearer {token}"}).json()
    assert (profile["email"], profile["is_admin"]) == ("carol@example.com", False)


def test_an_email_registers_once(client, alice):
    response = client.post("/auth/register", json=REGISTRATION | {"email": alice.email.upper()})
    assert response.status_code == 409


def test_a_malformed_email_is_refused(client):
    response = client.post("/auth/register", json=REGISTRATION | {"email": "carol"})
    assert response.status_code == 422
    assert response.json()["detail"][0]["loc"] == ["body", "email"]


def test_wrong_password_and_unknown_email_look_alike(client, alice):
    wrong = alice.login("nope")
    unknown = client.post("/auth/login", json={"email": "who@example.com", "password": "nope"})
    assert wrong.status_code == unknown.status_code == 401
    assert wrong.json()["detail"] == unknown.json()["detail"] == "Wrong email or password"


def test_private_routes_ask_for_a_token(client):
    for url in ("/me", "/projects", "/expenses", "/tags", "/reports/overview", "/admin/stats"):
        response = client.get(url)
        assert response.status_code == 401, url
        assert response.headers["WWW-Authenticate"] == "Bearer"


def test_tokens_expire(alice, clock):
    clock.advance(hours=11, minutes=59)
    assert alice.get("/me").status_code == 200
    clock.advance(minutes=1)
    assert alice.get("/me").status_code == 401


def test_logout_revokes_only_that_token(alice, bob):
    assert alice.post("/auth/logout").status_code == 204
    assert alice.get("/me").status_code == 401
    assert bob.get("/me").status_code == 200


def test_profile_changes_are_kept(alice):
    alice.patch("/me", json={"home_currency": "usd"})
    profile = alice.get("/me").json()
    assert (profile["name"], profile["home_currency"]) == ("Alice", "USD")


def test_changing_the_password_signs_out(alice):
    change = {"current_password": alice.password, "new_password": "Quiet-Harbour-77"}
    assert alice.put("/me/password", json=change).status_code == 204
    assert alice.get("/me").status_code == 401
    assert alice.login().status_code == 401
    assert alice.login("Quiet-Harbour-77").status_code == 200


def test_changing_the_password_needs_the_current_one(alice):
    change = {"current_password": "nope", "new_password": "Quiet-Harbour-77"}
    assert alice.put("/me/password", json=change).status_code == 403


def test_closing_an_account_removes_all_of_its_records_and_no_others(alice, bob, admin):
    projects = [alice.add_project(f"Project {number}") for number in range(21)]
    alice.add_expense(projects[-1], tags=["travel"])
    bob.add_expense(bob.add_project())
    assert alice.delete("/me").status_code == 204
    assert admin.get("/admin/stats").json() == {"users": 2, "projects": 1, "expenses": 1}


def test_an_account_closes_after_its_records_were_deleted(alice):
    project = alice.add_project()
    alice.delete(f"/expenses/{alice.add_expense(project)}")
    alice.delete(f"/projects/{project}")
    assert alice.delete("/me").status_code == 204
    assert alice.login().status_code == 401
