"""Runs of the bundled suites with their recorded answers."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import aspect_ci
from aspect_ci.common.errors import InputError
from aspect_ci.common.git import git
from aspect_ci.common.progress import Progress, silent
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.common.store import cache_dir
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.run import run_suite
from aspect_ci.records.run import Run
from aspect_ci.suite import Project, Selection, open_project
from aspect_ci.testing import probe

# The pull request edits this repo's AGENTS.md.
_REPO = "brownfield"
# Naming tasks keeps the demo short: a run that names none also answers the reader's probes.
_TASKS = (
    *("buy-again", "close-account", "coupon-back", "hold-orders", "order-returns"),
    *("password-policy", "phone-accounts", "write-off"),
)
_RECORDED = (
    "The answers are recorded and model-written. They were applied, tested and checked just now. "
    "Their tokens and cost were not measured."
)
_NO_SANDBOX = "bubblewrap is not usable here, so the bundled answers ran without a sandbox."
# The same commits on every machine, whatever the user's git settings.
_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_SYSTEM": os.devnull,
    **{
        f"GIT_{who}_{what}": value
        for who in ("AUTHOR", "COMMITTER")
        for what, value in (("NAME", "demo"), ("EMAIL", "demo"), ("DATE", "2027-01-01T00:00Z"))
    },
}


def bundle() -> Path:
    """Inside an installed package; in a checkout, its root."""
    package = Path(aspect_ci.__file__).resolve().parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]


def run_pull_request(jobs: int | None = None, progress: Progress = silent) -> Run:
    """A small edit to an AGENTS.md, against the commit before it."""
    with scratch_folder(cache_dir()) as scratch:
        repository, answers = write_pull_request(scratch)
        selection = Selection(base="HEAD~", repos=(_REPO,), tasks=_TASKS)
        return _run(open_project(repository), selection, answers, jobs, progress)


def run_kb_against_none(selection: Selection, jobs: int | None, progress: Progress) -> Run:
    root = bundle()
    # The git repository that a virtual environment lies in has nothing to do with the bundle.
    project = replace(open_project(root), top=root, in_git=False)
    return _run(project, selection, root / "examples/answers", jobs, progress)


def write_pull_request(folder: Path) -> tuple[Path, Path]:
    """Makes a git repository whose last commit is the edit, and a folder of its answers."""
    root, repository, answers = bundle(), folder / "repository", folder / "answers"
    demo = root / "examples/demo"
    shutil.copytree(demo / "answers", answers)
    for task in _TASKS:
        # Before the edit, the KB and so the prompts are those of the `kb` arm.
        before = root / "examples/answers" / _REPO / task / "kb.md"
        shutil.copyfile(before, answers / _REPO / task / "base.md")
    caches = shutil.ignore_patterns("__pycache__")
    for path in (f"examples/{_REPO}", "kb", f"tasks/{_REPO}"):
        shutil.copytree(root / path, repository / path, ignore=caches)
    shutil.copyfile(root / "aspect-ci.yaml", repository / "aspect-ci.yaml")
    git(repository, "init", env=_GIT)
    git(repository, "add", "--all", env=_GIT)
    git(repository, "commit", "--message=Start", env=_GIT)
    shutil.copyfile(demo / "edited.md", repository / f"examples/{_REPO}/AGENTS.md")
    git(repository, "commit", "--all", "--message=Add three rules to AGENTS.md", env=_GIT)
    return repository, answers


def _run(
    project: Project, selection: Selection, answers: Path, jobs: int | None, progress: Progress
) -> Run:
    options = RunOptions(answers=answers, jobs=jobs, notes=(_RECORDED,))
    try:
        with scratch_folder(project.cache) as scratch:
            probe(scratch)
    except InputError:
        options = replace(options, sandbox=False, notes=(_RECORDED, _NO_SANDBOX))
    return run_suite(project, selection, options, progress)
