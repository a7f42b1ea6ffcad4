"""The bundled suites, and the demo as a user installs it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import uv
from support import readme

from aspect_ci.records.run import load_run

ROOT = Path(__file__).parents[1]
UV = uv.find_uv_bin()
REPOS = ["greenfield", "brownfield"]


def call(*command, **how):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("repo", REPOS)
def test_every_task_is_sound_and_the_same_warm_and_cold(shop, repo):
    """The one repeat is cold, and a test that differs from its warm run makes a task unsound."""
    result = shop.cli("validate", "--repo", repo, "--repeats", "1", "--no-hunks", cwd=ROOT)
    assert "15 sound, 0 unproven, 0 unsound." in result.out, result.out + result.err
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


def installed(shop, package):
    """The program, in a new environment. `package(venv)` gives what to install."""
    venv = shop.root / ".venv"
    shop.commit({".gitignore": ".venv\n"})
    call(UV, "venv", "--python", sys.executable, venv)
    install = [UV, "pip", "install", "--python", venv]
    call(*install, "--require-hashes", "-r", ROOT / "requirements/runtime.txt")
    call(*install, "--no-build-isolation", package(venv))
    return venv / "bin/aspect-ci"


def demo(shop, program, *options, **env):
    env = {**os.environ, "ASPECT_CI_CACHE": str(shop.cache), **env}
    shown = call(program, "demo", "--out", shop.out, *options, cwd=shop.root, env=env)
    run = load_run(shop.out)
    assert all(cell.fixed and cell.diff and cell.tokens is cell.cost is None for cell in run.cells)
    assert "recorded and model-written" in shown
    assert (shop.out / "report.html").stat().st_size > 10_000
    return run, shown


def test_the_demo_runs_from_a_wheel_and_gives_what_the_readme_shows(shop):
    def wheel(venv):
        folder = shop.folder / "dist"
        call(UV, "build", "--wheel", "--no-build-isolation", "--python", venv, "-o", folder, ROOT)
        return next(folder.glob("*.whl"))

    run, shown = demo(shop, installed(shop, wheel))
    assert "now_followed" in {rule.finding for rule in run.rules}
    assert "did not answer" not in shown, "Record the judge again: see examples/demo/README.md."
    for path, text in readme.files(run).items():
        assert path.read_text() == text, "Run `nox -s readme`."


def test_the_demo_runs_from_a_git_url_and_with_no_bubblewrap(shop):
    # A repository of its own, as git can't fetch from a shallow checkout.
    source, archive = shop.folder / "source", shop.folder / "source.tar"
    call("git", "init", "-q", source)
    call("git", "archive", "-o", archive, "HEAD", cwd=ROOT)
    call("tar", "-xf", archive, cwd=source)
    call("git", "add", "-A", cwd=source)
    call("git", "commit", "-qm", "Release", cwd=source)
    program = installed(shop, lambda _: f"git+{source.as_uri()}")
    path = shop.folder / "bin"
    path.mkdir()
    (path / "git").symlink_to(call("which", "git").strip())

    run, shown = demo(shop, program, "--full", "--tasks", "csv-export", PATH=str(path))
    assert [cell.arm for cell in run.cells] == ["baseline", "kb"]
    assert "without a sandbox" in shown
    assert "$" not in shown
