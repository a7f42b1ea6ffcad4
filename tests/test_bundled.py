"""The bundled suites, and the demo as a user installs it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import uv

from aspect_ci.records.run import load_run

ROOT = Path(__file__).parents[1]
REPOS = ["greenfield", "brownfield"]


def call(*command, **how):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("repo", REPOS)
def test_every_task_is_sound_and_the_same_warm_and_cold(shop, repo):
    """The one repeat is cold, and a test that differs from its warm run makes a task unsound."""
    result = shop.cli("validate", "--repo", repo, "--repeats", "1", cwd=ROOT)
    assert "15 sound, 0 unproven, 0 unsound." in result.out, result.out + result.err
    assert "No test notices" not in result.out
    assert "flaky" not in result.out


@pytest.mark.parametrize("repo", REPOS)
def test_the_kb_is_current(shop, repo):
    result = shop.cli("kb", f"examples/{repo}", "--out", f"kb/{repo}", "--check", cwd=ROOT)
    assert result.code == 0, result.out + result.err


def test_every_cell_has_a_recorded_answer():
    answers = {
        path.relative_to(ROOT / "examples/answers") for path in ROOT.glob("examples/answers/*/*/*")
    }
    tasks = [path.parent.relative_to(ROOT / "tasks") for path in ROOT.glob("tasks/*/*/task.yaml")]
    assert answers == {task / f"{arm}.md" for task in tasks for arm in ("baseline", "kb")}


@pytest.mark.parametrize("origin", ["wheel", "git URL"])
def test_the_demo_runs_when_installed_elsewhere(shop, origin):
    installer, venv = uv.find_uv_bin(), shop.root / ".venv"
    shop.commit({".gitignore": ".venv\n"})
    call(installer, "venv", "--python", sys.executable, venv)
    install = [installer, "pip", "install", "--python", venv]
    call(*install, "--require-hashes", "-r", ROOT / "requirements/runtime.txt")
    if origin == "wheel":
        call(
            installer,
            "build",
            "--wheel",
            "--no-build-isolation",
            "--python",
            venv,
            "-o",
            shop.out,
            ROOT,
        )
        [package] = shop.out.glob("*.whl")
        repo, task, path = "greenfield", "csv-export", os.environ["PATH"]
    else:  # and on a machine with no bubblewrap
        # A repository of its own, as git can't fetch from a shallow checkout.
        source, archive = shop.folder / "source", shop.folder / "source.tar"
        call("git", "init", "-q", source)
        call("git", "archive", "-o", archive, "HEAD", cwd=ROOT)
        call("tar", "-xf", archive, cwd=source)
        call("git", "add", "-A", cwd=source)
        call("git", "commit", "-qm", "Release", cwd=source)
        package = f"git+{source.as_uri()}"
        repo, task, path = "brownfield", "orders-csv", shop.folder / "bin"
        path.mkdir()
        (path / "git").symlink_to(call("which", "git").strip())
    call(*install, "--no-build-isolation", package)
    env = {**os.environ, "ASPECT_CI_CACHE": str(shop.cache), "PATH": str(path)}
    shown = call(
        venv / "bin/aspect-ci", "demo", "--out", shop.out, "--tasks", task, cwd=shop.root, env=env
    )

    run = load_run(shop.out)
    assert [(cell.repo, cell.arm) for cell in run.cells] == [(repo, "baseline"), (repo, "kb")]
    assert all(cell.fixed and cell.diff and cell.tokens is cell.cost is None for cell in run.cells)
    assert "recorded, model-written" in shown
    assert ("without a sandbox" in shown) == (origin != "wheel")
    assert "$" not in shown
    assert (shop.out / "report.html").stat().st_size > 10_000
