"""Which commits become tasks. Proving them is tested with the command, so here all are sound."""

import asyncio
import math

import pytest
import yaml

from aspect_ci.authoring.mine import miner
from aspect_ci.authoring.mine.candidates import Limits
from aspect_ci.common.progress import silent
from aspect_ci.pipeline import untouched
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.suite import open_project

WELL_SAID = "Shoppers have asked for one more way to see what they owe before they pay the bill"


def change(bare, folder, name, message=WELL_SAID):
    files = {f"{folder}/code.py": f"{name} = 1\n", "tests/test_code.py": f"assert {name}\n"}
    return bare.append(files, message)


@pytest.fixture
def mine(bare, monkeypatch, tmp_path_factory):
    async def sound(self, task):
        return ("test",)

    monkeypatch.setattr(miner.Miner, "_prove", sound)
    monkeypatch.setenv("ASPECT_CI_CACHE", str(bare.cache))
    bare.configure()
    bare.commit({".gitignore": "/tasks\n"})

    def run(count=None, pause_at=math.inf, refresh=False):
        project, scratch = open_project(bare.root), tmp_path_factory.mktemp("scratch")
        options = miner.MineOptions(count, None, Limits(), 1, pause_at, refresh)
        tester = untouched.tester_for(project, scratch, RunOptions())
        [result], _ = asyncio.run(
            miner.mine_repos(project, ["shop"], scratch, tester, options, silent)
        )
        files = (bare.root / "tasks/shop").glob("*/task.yaml")
        return result, {yaml.safe_load(file.read_text())["commit"] for file in files}

    return run


def test_tasks_spread_over_folders_newest_first(bare, mine):
    _, web = change(bare, "web", "a"), change(bare, "web", "b")
    *_, second, newest = (change(bare, "core", name) for name in "cde")
    assert mine(2)[1] == {newest, web}
    assert mine(3)[1] == {newest, web, second}


def test_it_pauses_only_once_the_pool_is_usable_and_then_goes_on(bare, mine, monkeypatch):
    monkeypatch.setattr(miner, "USABLE", 2)
    commits = [change(bare, "core", name) for name in "abc"]
    result, pool = mine(pause_at=0)
    assert (result.ending, pool) == ("paused", set(commits[1:]))
    result, pool = mine()
    assert (result.ending, pool, len(result.kept)) == ("exhausted", set(commits), 1)


def test_terse_commits_only_make_up_a_usable_pool(bare, mine, monkeypatch):
    monkeypatch.setattr(miner, "USABLE", 2)
    said = change(bare, "core", "a")
    older, newer = change(bare, "core", "b", "Fix"), change(bare, "core", "c", "Fix")
    assert mine(1)[1] == {said}
    result, pool = mine()
    assert pool == {said, newer}
    assert [(one.commit.id, one.kind) for one in result.dropped] == [(older, "terse")]


def test_refresh_replaces_the_oldest_mined_task_and_no_other(bare, mine):
    own, oldest, kept = (change(bare, "core", name) for name in "abc")
    bare.write({"tasks/shop/own/task.yaml": f"description: Mine.\ncommit: '{own}'\n"})
    assert mine(3)[1] == mine(refresh=True)[1] == {own, oldest, kept}
    new = change(bare, "core", "d")
    result, pool = mine(refresh=True)
    assert (pool, result.ending) == ({own, kept, new}, "done")
    assert [name[-7:] for name in result.removed] == [oldest[:7]]
    assert len(list((bare.root / "tasks/shop").iterdir())) == 3
