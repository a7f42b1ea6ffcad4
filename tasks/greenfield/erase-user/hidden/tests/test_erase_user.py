def test_a_user_goes_with_all_of_their_records_and_no_others(admin, alice, bob):
    for person in (alice, bob):
        person.add_expense(person.add_project(), tags=["travel"])
    assert admin.delete(f"/admin/users/{alice.id}").status_code == 204
    assert alice.get("/me").status_code == 401
    assert admin.get("/admin/stats").json() == {"users": 2, "projects": 1, "expenses": 1}


def test_refusals(admin, alice, bob):
    assert admin.delete(f"/admin/users/{admin.id}").status_code == 409
    assert admin.delete("/admin/users/999").status_code == 404
    assert alice.delete(f"/admin/users/{bob.id}").status_code == 403
