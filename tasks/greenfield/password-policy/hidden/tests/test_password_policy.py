def register(client, password, email="carol@example.com"):
    return client.post("/auth/register", json={"email": email, "name": "C", "password": password})


def change(person, new, current=None):
    body = {"current_password": current or person.password, "new_password": new}
    return person.put("/me/password", json=body)


def problems(response):
    assert response.status_code == 422
    assert response.json()["detail"] == "Password is too weak"
    return response.json()["problems"]


def test_twelve_characters_are_enough_and_a_refusal_registers_nobody(client):
    assert problems(register(client, "abcdefghij1")) == ["too_short"]
    assert register(client, "abcdefghijk1").status_code == 201


def test_a_letter_of_any_alphabet_and_a_digit_are_needed(client):
    assert problems(register(client, "1234-5678-9012")) == ["no_letter"]
    assert problems(register(client, "only-some-words")) == ["no_digit"]
    assert register(client, "пароль-надёжный-7").status_code == 201


def test_every_broken_rule_is_listed_in_order(client):
    assert problems(register(client, "!")) == ["too_short", "no_letter", "no_digit"]
    assert problems(register(client, "carol")) == ["too_short", "no_digit", "contains_email"]


def test_the_email_is_found_in_any_case_unless_it_is_short(client):
    assert problems(register(client, "hello-aNN-2291", " Ann@example.com")) == ["contains_email"]
    assert register(client, "hello-jo-example-1", "jo@example.com").status_code == 201


def test_a_refused_change_leaves_the_password_and_the_session(alice):
    assert problems(change(alice, "I-am-ALICE-2291")) == ["contains_email"]
    assert alice.get("/me").status_code == 200
    assert alice.login().status_code == 200


def test_an_empty_password_is_weak_like_any_other(client, alice):
    for response in (register(client, ""), change(alice, "")):
        assert problems(response) == ["too_short", "no_letter", "no_digit"]


def test_the_current_password_is_checked_first(alice):
    assert change(alice, "weak", current="nope").status_code == 403
