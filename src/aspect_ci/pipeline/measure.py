"""The flow of one run in one process: plan, prompts, answers, edits, tests, comparison."""

import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path

from aspect_ci.answers import missing_keys, recorded_answer
from aspect_ci.common.errors import InputError
from aspect_ci.common.progress import Progress
from aspect_ci.pipeline.assemble import without_cells
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.sharded import merge, run_tasks
from aspect_ci.pipeline.work import prepare, with_real_differences
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.run import Run
from aspect_ci.records.suite import Suite
from aspect_ci.suite import Project, Selection
from aspect_ci.testing import Tester, probe

RECORDED = ModelSpec(provider="openai", model="recorded", name="recorded")


def tester_for(project: Project, scratch: Path, options: RunOptions) -> Tester:
    isolation = probe(scratch) if options.sandbox else "none"
    return Tester(project.cache, scratch, isolation, jobs=options.jobs, warm=options.warm)


def _for_recorded(project: Project, selection: Selection, suite: Suite, folder: Path) -> Suite:
    """No model is credited with the files, and one file is not passed off as three samples."""
    if not folder.is_dir():
        raise InputError(f"--answers: {folder} is not a folder.")
    chosen = selection.samples or "samples" in project.config.model_fields_set
    several = chosen or any(folder.glob("*/*/*.2.md"))
    models = suite.models if selection.models else (RECORDED,)
    return replace(suite, models=models, samples=suite.samples if several else 1)


def measure(
    project: Project,
    selection: Selection,
    suite: Suite,
    scratch: Path,
    options: RunOptions,
    progress: Progress,
) -> Run:
    if options.answers:
        work = prepare(project, _for_recorded(project, selection, suite, options.answers))
    else:
        work = with_real_differences(prepare(project, suite))
        if not work.suite.repos:
            return without_cells(work.suite, "unchanged")
        if unset := missing_keys(work.requests, work.ask_settings(fresh=options.fresh)):
            if options.without_key:
                return without_cells(work.suite, "not_run", [options.without_key])
            raise InputError(
                f"{' and '.join(unset)} must be set, in the environment or in a .env file beside "
                f"{suite.name}."
            )
    source = (
        partial(recorded_answer, options.answers)
        if options.answers
        else work.ask_settings(options.max_cost, fresh=options.fresh, batch=options.batch)
    )
    tester = tester_for(project, scratch, options)
    tested, bill = asyncio.run(run_tasks(work, None, source, tester, progress, options.out))
    return merge(work, {}, {found.key: found for found in tested}, [bill], options.notes)
