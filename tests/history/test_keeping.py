"""The history branch and the issue about a drop."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.fake_github import READ_TOKEN, TOKEN
from support.hosted import HINT, Hosted
from support.jobs import one_job
from support.nights import night

from aspect_ci import github, report
from aspect_ci.common.errors import Unavailable
from aspect_ci.github.issues import keep_issue
from aspect_ci.history.branch import Branch
from aspect_ci.history.entry import read_entries
from aspect_ci.records.run import load_run
from aspect_ci.suite.source import Remote

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1"
FORMAT_2 = FORMAT_1.with_name("format-2")


@pytest.fixture
def hosted(shop):
    with Hosted(shop) as found:
        yield found


def branch(hosted, name, token=TOKEN):
    scratch = hosted.shop.folder / name
    scratch.mkdir()
    remote = Remote.open(f"{hosted.git.url}/acme/shop", scratch, {"ASPECT_CI_GIT_TOKEN": token})
    return Branch(remote, "aspect-ci.yaml", scratch)


def pages(history):
    return {"README.md": str(len(history.entries))}


def test_racing_runs_all_land_and_nothing_is_rewritten(hosted):
    hosted.shop.git("-C", hosted.bare, "config", "receive.denyNonFastForwards", "true")
    rival = iter([lambda: branch(hosted, "rival").append(night(0, [1]), pages)])

    def overtaken(history):  # between this run's fetch and its push, as the branch is made
        next(rival, lambda: None)()
        return pages(history)

    assert len(branch(hosted, "first").append(night(1, [1]), overtaken).entries) == 2
    before = hosted.history()
    with ThreadPoolExecutor() as pool:
        days = (2, 3, 4)
        list(pool.map(lambda n: branch(hosted, str(n)).append(night(n, [1]), pages), days))
    branch(hosted, "again").append(night(4, [1]), pages)  # a job that is run again

    after = hosted.history()
    assert after.pop("aspect-ci.yaml/README.md") == "5" and len(after) == 5
    assert len(before.items() & after.items()) == 2
    with pytest.raises(Unavailable, match="`contents: write`"):
        branch(hosted, "reader", READ_TOKEN).append(night(5, [1]), pages)


def test_a_later_attempt_counts_and_a_bad_file_hides_nothing(tmp_path):
    entries = [night(0, [1]), night(0, [1, 1]), night(1, [0])]
    newer = json.dumps({"format": 3}).encode()
    files = [*(e.file() for e in entries), ("runs/2027/x.json", b"{"), ("runs/2027/y.json", newer)]
    (tmp_path / "runs/2027").mkdir(parents=True)
    for name, data in files:
        (tmp_path / name).write_bytes(data)
    history = read_entries(tmp_path)
    assert history.entries == tuple(entries[1:])
    assert ["damaged" in history.unread[0], "format 3" in history.unread[1]] == [True, True]


def test_one_issue_and_a_person_may_close_it(hosted):
    client = github.connect(hosted.hub.env(), sleep=lambda _: None)

    def keep(*drops, suite="aspect-ci.yaml"):
        return keep_issue(client, suite, set(drops), "Dropped", "Details")

    assert keep() == "none"
    hosted.hub.fail("POST", "/issues$", 502, lands=True)
    keep("monday")
    assert keep("monday") == "updated" and keep(suite="other.yaml") == "none"
    [issue] = hosted.issues()
    issue["state"] = "closed"
    assert [keep("monday"), keep("friday"), keep()] == ["accepted", "opened", "closed"]
    assert [issue["state"] for issue in hosted.issues()] == ["closed", "closed"]


def test_a_real_drop_opens_an_issue_and_recovery_closes_it(hosted):
    shop = hosted.shop
    for number in range(5):
        shop.task(f"more-{number}")
    assert "has no nightly run" in shop.cli("history").err
    states = []
    for kb in (HINT, "Be brief.\n", HINT):
        hosted.push({"AGENTS.md": kb})
        one_job(hosted, hosted.on_main("schedule"), nightly=True)
        states.append([issue["state"] for issue in hosted.issues()])
        if kb != HINT:
            assert "fell by 100 points, together with a change of KB" in hosted.issues()[0]["body"]
    assert states == [[], ["open"], ["closed"]]

    elsewhere = hosted.on_main("workflow_dispatch")
    elsewhere.ref = "refs/heads/experiment"
    assert "history leaves it out" in one_job(hosted, elsewhere, nightly=True).summary

    shop.git("remote", "add", "origin", hosted.bare)
    shown = shop.cli("history", "--out", shop.out).out
    assert "From 3 nightly runs" in shown and "rose by 100 points" in shown
    published = hosted.history()
    for name in ("README.md", "trend.svg", "badge.svg"):
        assert (shop.out / name).read_text().strip() == published[f"aspect-ci.yaml/{name}"]


def test_format_1_always_opens(shop):
    """These files come from real runs of the shop with a scripted model. Never change them."""
    run = load_run(FORMAT_1 / "run.json")
    assert report.headline(run).verdict == "worse" and len(run.cells) == 12
    assert "test_stranger_cannot_edit" in report.comment(run)
    shown = shop.cli("history", FORMAT_1 / "history").out
    assert "From 3 nightly runs" in shown and "Left out" not in shown
    assert "fell by 100 points, together with a change of KB" in shown


def test_format_2_always_opens(shop):
    """As above: two nights, and a pull request that adds a rule and pools them."""
    run = load_run(FORMAT_2 / "run.json")
    assert run.verdict == "better" and len(run.pooled[0].observations) == 6
    assert "| 0 of 6 | 6 of 6 |" in report.comment(run)
    shown = shop.cli("history", FORMAT_2 / "history").out
    assert "From 2 nightly runs" in shown and "Never use a bare" in shown
    assert "Left out" not in shown
