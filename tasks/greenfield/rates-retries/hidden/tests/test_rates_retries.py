import httpx
import pytest

HANG = "hang"


def ok(after=0):
    return after, 200, None


def refuse(status, retry_after=None, after=0):
    return after, status, retry_after


@pytest.fixture
def script(provider, clock):
    """Line up the provider's next reactions, and forget its earlier ones."""

    def play(*steps):
        queue = list(steps)
        provider.requests.clear()
        clock.sleeps.clear()

        def respond(request):
            step = queue.pop(0)
            if step == HANG:
                clock.advance(seconds=request.extensions["timeout"]["read"])
                raise httpx.ReadTimeout("no answer", request=request)
            if isinstance(step, Exception):
                raise step
            if isinstance(step, httpx.Response):
                return step
            after, status, retry_after = step
            clock.advance(seconds=after)
            if status == 200:
                return provider.answer(request)
            return httpx.Response(
                status, headers={"Retry-After": retry_after} if retry_after else {}
            )

        provider.respond = respond

    return play


def spend(person, *currencies):
    for currency in currencies:
        person.add_expense(person.add_project(currency), amount=1000, currency=currency)


def overview(person):
    return person.get("/reports/overview")


def timeouts(provider):
    sent = [set(request.extensions["timeout"].values()) for request in provider.requests]
    assert all(len(values) == 1 for values in sent)
    return pytest.approx([values.pop() for values in sent], abs=0.001)


def test_each_rate_gets_three_attempts_and_its_own_backoff(alice, script, clock):
    spend(alice, "USD", "GBP")
    script(refuse(500), httpx.ConnectError("refused"), ok(), refuse(429), refuse(502), ok())
    assert overview(alice).json().get("total") == 2050
    assert clock.sleeps == [0.25, 0.5, 0.25, 0.5]


def test_a_third_failure_is_final_and_not_waited_on(alice, script, provider, clock):
    spend(alice, "USD")
    script(refuse(503), refuse(503), refuse(503, retry_after="60"))
    assert overview(alice).status_code == 503
    assert (len(provider.requests), clock.sleeps) == (3, [0.25, 0.5])


def test_lasting_failures_are_not_retried(alice, script, provider, clock):
    spend(alice, "USD")
    unreadable = httpx.Response(200, text="<html>"), httpx.Response(200, json={})
    for failure in (refuse(404, retry_after="1"), *unreadable):
        script(refuse(503), failure)
        assert overview(alice).status_code == 503
        assert (len(provider.requests), clock.sleeps) == (2, [0.25])


def test_retry_after_replaces_one_wait_if_it_is_whole_seconds(alice, script, clock):
    spend(alice, "USD")
    script(refuse(429, retry_after="1"), httpx.ConnectError("refused"), ok())
    assert (overview(alice).status_code, clock.sleeps) == (200, [1, 0.5])
    for header in ("Sun, 15 Jun 2025 12:00:03 GMT", "-1", "1.5"):
        script(refuse(503, retry_after=header), ok())
        assert (overview(alice).status_code, clock.sleeps) == (200, [0.25]), header


def test_timeouts_shrink_to_what_is_left(alice, script, provider):
    spend(alice, "USD")
    script(HANG, HANG, ok())
    assert overview(alice).status_code == 200
    assert timeouts(provider) == [2, 2, 0.25]


def test_currencies_share_the_budget_and_the_next_report_starts_afresh(alice, script, provider):
    spend(alice, "USD", "GBP", "JPY")
    for _ in range(2):
        script(ok(after=1.75), ok(after=1.75), HANG)
        response = overview(alice)
        assert response.status_code == 504
        assert response.json()["detail"] == "Exchange rates took too long"
        assert timeouts(provider) == [2, 2, 1.5]


def test_a_wait_that_would_use_up_the_budget_is_not_begun(alice, script, provider, clock):
    spend(alice, "USD")
    script(refuse(429, retry_after="4", after=1))
    assert overview(alice).status_code == 504
    assert (len(provider.requests), clock.sleeps) == (1, [])


def test_a_spent_budget_fails_a_project_report_only_if_a_rate_is_missing(alice, script, provider):
    project = alice.add_project()
    for currency in ("EUR", "USD", "GBP", "EUR"):
        alice.add_expense(project, currency=currency)
    script(refuse(429, retry_after="3"), ok(after=1), ok(after=1))
    assert alice.get(f"/reports/projects/{project}").json().get("total") == 4050
    alice.add_expense(project, currency="JPY")
    script(refuse(429, retry_after="3"), ok(after=1), ok(after=1))
    assert alice.get(f"/reports/projects/{project}").status_code == 504
    assert timeouts(provider) == [2, 2, 1]


def test_health_has_the_timeout_and_one_attempt(client, script, provider, clock):
    script(HANG)
    assert client.get("/health").json()["rates"] == "down"
    assert timeouts(provider) == [2]
    assert clock.sleeps == []
