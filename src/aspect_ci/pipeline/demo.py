"""A run of the bundled suites with their recorded answers."""

from dataclasses import replace
from pathlib import Path

import aspect_ci
from aspect_ci.common.errors import InputError
from aspect_ci.common.progress import Progress
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.run import run_suite
from aspect_ci.records.run import Run
from aspect_ci.suite import Selection, open_project
from aspect_ci.testing import probe

_RECORDED = (
    "These answers are recorded, model-written examples, one for each task and arm. They were "
    "applied and tested just now. Their tokens and cost were not measured."
)
_NO_SANDBOX = "bubblewrap is not usable here, so the bundled answers ran without a sandbox."


def bundle() -> Path:
    """Inside an installed package; in a checkout, its root."""
    package = Path(aspect_ci.__file__).resolve().parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]


def run_demo(selection: Selection, jobs: int | None, progress: Progress) -> Run:
    root = bundle()
    # The git repository that a virtual environment lies in has nothing to do with the bundle.
    project = replace(open_project(root), top=root, in_git=False)
    options = RunOptions(answers=root / "examples/answers", jobs=jobs, notes=(_RECORDED,))
    try:
        with scratch_folder(project.cache) as scratch:
            probe(scratch)
    except InputError:
        options = replace(options, sandbox=False, notes=(_RECORDED, _NO_SANDBOX))
    return run_suite(project, selection, options, progress)
