from core.http import ApiError


def check(response, status, code):
    assert response.status_code == status
    assert response["Content-Type"].startswith("application/json")
    body = response.json()
    assert (body["status"], body["code"]) == (status, code)
    assert isinstance(body["error"], str) and body["error"]
    return body


def test_messages_and_further_keys_are_kept(buyer, checkout):
    body = check(checkout(buyer, {"SPADE": 11}), 409, "conflict")
    assert (body["error"], body["sku"]) == ("Not enough in stock", "SPADE")
    body = check(checkout(buyer, coupon="NOPE"), 400, "invalid")
    assert (body["error"], body["field"]) == ("That coupon is not valid", "coupon")


def test_every_401_names_the_scheme(anon):
    login = anon.post("/api/account/login/", {"login": "nobody", "password": "wrong"})
    for response in (anon.get("/api/orders/"), login):
        check(response, 401, "unauthenticated")
        assert response["WWW-Authenticate"] == "Token"


def test_forbidden(buyer):
    assert check(buyer.get("/api/staff/sales/"), 403, "forbidden")["error"] == "Staff only"


def test_missing_objects_and_unknown_urls(buyer):
    for url in ("/api/products/NOPE/", "/api/orders/99/", "/api/no/such/page/"):
        check(buyer.get(url), 404, "not_found")


def test_wrong_method_keeps_allow(anon):
    response = anon.get("/api/account/login/")
    check(response, 405, "method_not_allowed")
    assert response["Allow"] == "POST"


def test_gateway_errors(buyer, place, remote):
    url = f"/api/orders/{place(buyer)}/pay/"
    remote.script["charges"] = [402, 500]
    check(buyer.post(url, {"card": "tok"}), 402, "payment_declined")
    check(buyer.post(url, {"card": "tok"}), 502, "upstream_failed")


def test_unexpected_exception_reveals_nothing(buyer, checkout, remote):
    buyer.raise_request_exception = False
    remote.script["quotes"] = [RuntimeError("private detail")]
    response = checkout(buyer)
    check(response, 500, "internal")
    assert b"private detail" not in response.content


def test_other_statuses(buyer, checkout, remote):
    remote.script["quotes"] = [ApiError("Gone for good", 410)]
    assert check(checkout(buyer), 410, "error")["error"] == "Gone for good"


def test_nothing_changes_outside_the_api(anon, settings):
    assert anon.get("/nowhere/")["Content-Type"].startswith("text/html")
    assert anon.post("/feed.txt").content == b""
    headers = {"X-Gateway-Secret": settings.GATEWAY_WEBHOOK_SECRET}
    response = anon.post("/hooks/gateway/", "{oops", headers=headers)
    assert response.json() == {"error": "The body is not JSON"}
