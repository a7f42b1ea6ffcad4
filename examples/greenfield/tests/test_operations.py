def test_admin_routes_refuse_other_users(alice, bob):
    assert alice.get("/admin/users").status_code == 403
    assert alice.get("/admin/stats").status_code == 403
    assert alice.post(f"/admin/users/{bob.id}/deactivate").status_code == 403
    assert alice.post(f"/admin/users/{bob.id}/reset-password").status_code == 403


def test_a_deactivated_user_is_locked_out(admin, alice):
    assert admin.post(f"/admin/users/{alice.id}/deactivate").status_code == 200
    assert admin.post(f"/admin/users/{admin.id}/deactivate").status_code == 409
    assert [user["is_active"] for user in admin.get("/admin/users").json()] == [True, False]
    assert alice.get("/me").status_code == 401
    assert alice.login().status_code == 401


def test_a_reset_gives_a_working_temporary_password(admin, alice):
    response = admin.post(f"/admin/users/{alice.id}/reset-password")
    assert response.status_code == 200
    assert alice.get("/me").status_code == 401
    assert alice.login(response.json()["temporary_password"]).status_code == 200


def test_health_follows_the_provider_at_once(client, provider, clock):
    assert client.get("/health").json() == {"status": "ok", "rates": "up"}
    provider.go_down()
    assert client.get("/health").json() == {"status": "degraded", "rates": "down"}
    assert (len(provider.requests), clock.sleeps) == (2, [])


def test_create_admin_command(run_command, client):
    password = run_command("create-admin", "ops@example.com")
    login = client.post("/auth/login", json={"email": "ops@example.com", "password": password})
    headers = {"Authorization": f"Bearer {login.json()['access_token']}"}
    assert client.get("/admin/stats", headers=headers).status_code == 200


def test_token_command(run_command, alice):
    alice.token = run_command("token", alice.email)
    assert alice.get("/me").json()["id"] == alice.id


def test_total_command(run_command, alice):
    alice.add_expense(alice.add_project(), amount=1000, currency="USD")
    assert run_command("total", alice.email) == "800 EUR"


def test_import_command(run_command, alice, tmp_path):
    statement = tmp_path / "bank.csv"
    statement.write_text("spent_on,description,amount,currency\n2025-06-01,Tea,3.50,EUR\n")
    assert run_command("import", alice.email, alice.add_project(), statement) == "Imported 1"
    assert [expense["amount"] for expense in alice.get("/expenses").json()] == [350]
