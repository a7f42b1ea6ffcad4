import subprocess
import sys

import pytest
from support import runs
from support.fake_github import READ_TOKEN, TOKEN


@pytest.fixture
def comment(hub, tmp_path):
    def call(run, token=TOKEN, **env):
        (tmp_path / "run.json").write_text(run.model_dump_json(), encoding="utf-8")
        command = [sys.executable, "-m", "aspect_ci", "comment", tmp_path, "--pr", "7"]
        return subprocess.run(command, env=hub.env(token) | env, capture_output=True, text=True)

    return call


def test_5000_broken_tests_are_posted_with_the_verdict_and_a_link(hub, comment):
    cells = [runs.cell(arm="base"), runs.cell(broken=5000)]
    run = runs.run(cells, comparisons=[runs.comparison("worse")])
    done = comment(run, GITHUB_SERVER_URL=hub.origin, GITHUB_RUN_ID="42")
    assert (done.returncode, done.stdout) == (0, "Commented on pull request 7.\n")
    (body,) = hub.bodies()
    assert "Worse" in body.splitlines()[1]
    assert f"({hub.origin}/acme/shop/actions/runs/42)" in body


def test_a_read_only_token_exits_0_and_says_why(comment):
    done = comment(runs.run([runs.cell()]), READ_TOKEN)
    assert done.returncode == 0
    assert "pull-requests: write" in done.stdout


def test_a_refusal_exits_3_with_one_inert_line(hub, comment):
    hub.fail("POST", "/comments", 422, "Validation Failed\n::error::injected")
    done = comment(runs.run([runs.cell()]))
    assert done.returncode == 3
    assert done.stderr.startswith("error: Could not comment on pull request 7")
    assert "\n::error::" not in done.stderr
    assert TOKEN not in done.stderr
