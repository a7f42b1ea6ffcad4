import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from support import runs
from support.fake_github import READ_TOKEN, TOKEN, Account, FakeGitHub, Reply

from aspect_ci.github import connect, keep_comment


def post(hub, text, minute=0, token=TOKEN, workflow=0, **fields):
    run = runs.run(created=runs.CREATED + timedelta(minutes=minute), **fields)
    return keep_comment(connect(hub.env(token), sleep=lambda _: None), 7, run, text, workflow)


def texts(hub):
    return [body.partition("\n")[2] for body in hub.bodies()]


def test_a_second_push_updates_the_one_comment(hub):
    assert [post(hub, "first"), post(hub, "second", 1)] == ["created", "updated"]
    assert texts(hub) == ["second"]


def test_the_same_run_again_writes_nothing(hub):
    post(hub, "text\n")
    post(hub, "text\n")
    assert hub.writes() == ["POST"]


def test_an_older_run_never_overwrites_a_newer_one(hub):
    post(hub, "newer", 5)
    assert post(hub, "older", 1) == "superseded"
    assert texts(hub) == ["newer"]


def test_an_old_push_that_is_run_again_later_is_still_older(hub):
    post(hub, "second push", 1, workflow=200, commit="bbb")
    assert post(hub, "first push again", 9, workflow=100, commit="aaa") == "superseded"
    assert post(hub, "second push again", 10, workflow=200, commit="bbb") == "updated"
    assert texts(hub) == ["second push again"]


def test_each_suite_has_its_own_comment(hub):
    for minute, suite in enumerate(["a/aspect-ci.yaml", "b --> x.yaml", "a/aspect-ci.yaml"]):
        post(hub, f"{suite} {minute}", minute, suite=suite)
    assert texts(hub) == ["a/aspect-ci.yaml 2", "b --> x.yaml 1"]


def test_the_comment_is_found_on_a_later_page(hub):
    for n in range(250):
        hub.add_comment(7, f"chat {n}", "someone")
    post(hub, "first")
    post(hub, "second", 1)
    assert texts(hub)[250:] == ["second"]


@pytest.mark.parametrize("author", ["someone", "other-app[bot]", "github-actions"])
def test_a_copy_of_the_marker_by_another_author_is_ignored(hub, author):
    post(hub, "from the future", 99)
    copied = hub.comments.popitem()[1]["body"]
    hub.add_comment(7, copied, author)
    assert post(hub, "real") == "created"
    assert texts(hub) == ["from the future", "real"]


def test_a_marker_quoted_inside_another_comment_is_ignored(hub):
    post(hub, "quoted")
    hub.add_comment(7, "Another workflow says\n" + hub.comments.popitem()[1]["body"])
    assert post(hub, "real", 1) == "created"


@pytest.mark.parametrize("login", ["a-person", "our-app[bot]"])
def test_other_kinds_of_token_find_their_own_comment(hub, login):
    hub.accounts["other"] = Account(login)
    post(hub, "first", token="other")
    post(hub, "second", 1, token="other")
    assert texts(hub) == ["second"]


def test_a_token_that_cannot_name_itself_is_the_workflows(hub):
    hub.fail("POST", "graphql", 403, times=9)
    post(hub, "first")
    post(hub, "second", 1)
    assert texts(hub) == ["second"]


def test_enterprise_server_paths_work():
    with FakeGitHub(prefix="/api/v3") as hub:
        post(hub, "first")
        post(hub, "second", 1)
        assert texts(hub) == ["second"]


@pytest.mark.parametrize("status", [502, 0])
@pytest.mark.parametrize("lands", [True, False])
def test_a_retried_post_leaves_one_comment(hub, status, lands):
    hub.fail("POST", "/comments", status, lands=lands)
    assert post(hub, "text") == "created"
    assert texts(hub) == ["text"]
    assert hub.writes() == ["POST"] * (1 if lands else 2)


def test_a_failed_update_is_tried_again(hub):
    post(hub, "first")
    hub.fail("PATCH", "/comments", 503, times=2)
    assert post(hub, "second", 1) == "updated"
    assert texts(hub) == ["second"]


def test_a_list_that_lags_behind_the_post_causes_no_second_post(hub):
    hub.intercept("GET", "/comments", lambda *_: Reply([]), times=2)
    assert post(hub, "text") == "created"
    assert hub.writes() == ["POST"]


@pytest.mark.parametrize(("ours", "theirs"), [(1, 2), (2, 1)])
def test_two_runs_that_both_found_no_comment_leave_the_newer(hub, ours, theirs):
    def other_run_first(_, serve):
        post(hub, f"minute {theirs}", theirs)
        return serve()

    hub.intercept("POST", "/comments", other_run_first)
    post(hub, f"minute {ours}", ours)
    assert texts(hub) == ["minute 2"]


def test_two_runs_that_post_at_once_leave_the_newer(hub):
    barrier = threading.Barrier(2, timeout=30)

    def together(_, serve):
        barrier.wait()
        reply = serve()
        barrier.wait()
        return reply

    hub.intercept("POST", "/comments", together, times=2)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda minute: post(hub, f"minute {minute}", minute), [1, 2]))
    assert texts(hub) == ["minute 2"]


def test_a_newer_run_repairs_an_older_write_that_lands_just_after_its_own(hub):
    post(hub, "older", 1)
    (older,) = hub.comments.values()

    def then_overwritten(_, serve):
        reply = serve()
        hub.comments[older["id"]] = older
        return reply

    hub.intercept("PATCH", "/comments", then_overwritten)
    post(hub, "newer", 2)
    assert texts(hub) == ["newer"]


def test_a_comment_deleted_during_the_update_is_made_again(hub):
    post(hub, "first")
    hub.intercept("PATCH", "/comments", lambda _, serve: hub.comments.clear() or serve())
    assert post(hub, "second", 1) == "created"
    assert texts(hub) == ["second"]


@pytest.mark.parametrize("outcome", ["unchanged", "not_run"])
def test_a_run_that_measured_nothing_starts_no_comment_but_updates_one(hub, outcome):
    assert post(hub, "nothing", outcome=outcome) == "skipped"
    assert hub.writes() == []
    post(hub, "worse", 1)
    assert post(hub, "nothing", 2, outcome=outcome) == "updated"
    assert texts(hub) == ["nothing"]


def test_a_read_only_token_is_not_a_failure(hub):
    assert post(hub, "text", token=READ_TOKEN) == "forbidden"
    assert hub.bodies() == []
