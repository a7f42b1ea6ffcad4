import time

import pytest
from support.fake_github import Reply

from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.github import Forbidden, connect, workflow_run
from aspect_ci.github.client import ATTEMPTS, WAIT_SECONDS


def comment(hub, waits, body="text", issue=7, **env):
    client = connect(hub.env() | env, sleep=waits.append)
    return client.call("comment", lambda: client.repo.get_issue(issue).create_comment(body).body)


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [
        (403, "You have exceeded a secondary rate limit.", {"Retry-After": 7}, 7),
        (403, "You have exceeded a secondary rate limit.", {}, 60),
        (429, "Too many requests", {"Retry-After": 3}, 3),
        (500, "Server error", {}, 1),
    ],
)
def test_a_passing_fault_is_waited_out(hub, status, message, headers, wait):
    hub.fail("POST", "/comments", status, message, headers)
    waits = []
    assert comment(hub, waits) == "text"
    assert waits == [wait]


def test_a_rate_limit_that_lifts_in_an_hour_is_not_waited_for_or_taken_for_read_only(hub):
    headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3600}
    hub.fail("POST", "/comments", 403, "API rate limit exceeded", headers)
    waits = []
    with pytest.raises(Unavailable, match=r"rate limit that lifts in 3\d\d\d s") as caught:
        comment(hub, waits)
    assert waits == []
    assert not isinstance(caught.value, Forbidden)


@pytest.mark.parametrize(("status", "said"), [(503, "answered 503"), (0, "no usable answer")])
def test_an_outage_ends_after_bounded_waits(hub, status, said):
    hub.fail("POST", "/comments", status, times=99)
    waits = []
    with pytest.raises(Unavailable, match=said):
        comment(hub, waits)
    assert len(hub.requests) == ATTEMPTS
    assert 0 < sum(waits) <= WAIT_SECONDS


@pytest.mark.parametrize(
    ("arguments", "kind", "said"),
    [
        ({"body": "x" * 65_537}, Unavailable, "422.*Body is too long"),
        ({"issue": 8}, InputError, "404.*acme/shop"),
        ({"GITHUB_TOKEN": "stale"}, InputError, "GITHUB_TOKEN is wrong"),
        ({"GITHUB_TOKEN": "fake-read-token"}, Forbidden, "permissions"),
    ],
)
def test_a_refusal_is_explained_and_not_retried(hub, arguments, kind, said):
    with pytest.raises(kind, match=said):
        comment(hub, [], **arguments)
    assert len(hub.requests) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GITHUB_TOKEN", ""),
        ("GITHUB_TOKEN", "secret\nsecond line"),
        ("GITHUB_REPOSITORY", ""),
        ("GITHUB_REPOSITORY", "shop"),
        ("GITHUB_API_URL", "127.0.0.1/api"),
    ],
)
def test_a_bad_setting_is_named_without_its_value(hub, name, value):
    with pytest.raises(InputError, match=name) as caught:
        connect(hub.env() | {name: value})
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("redirect", [True, False])
def test_an_address_that_is_not_the_api_is_named(hub, redirect):
    moved = Reply({}, 301, {"Location": hub.url.replace("http", "https")})
    hub.intercept("GET", "/user", lambda *_: moved if redirect else Reply({"data": "<html>"}))
    with pytest.raises(InputError, match="GITHUB_API_URL"):
        _ = connect(hub.env()).login


def test_a_trailing_newline_or_slash_is_harmless(hub):
    untidy = {"GITHUB_TOKEN": "fake-write-token\n", "GITHUB_API_URL": hub.url + "/"}
    assert comment(hub, [], **untidy) == "text"


def test_there_is_no_workflow_run_outside_actions(hub):
    assert workflow_run(hub.env()) == (0, "")
