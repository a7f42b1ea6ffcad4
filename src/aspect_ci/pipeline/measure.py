"""The flow of one run in one process: plan, prompts, answers, edits, tests, comparison."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from aspect_ci.answers import Asker, Request, missing_keys, recorded_answer
from aspect_ci.errors import InputError
from aspect_ci.model_spec import ModelSpec
from aspect_ci.pipeline.assemble import assemble, without_cells
from aspect_ci.pipeline.baselines import baselines_of, left_out_notes
from aspect_ci.pipeline.evaluate import evaluate
from aspect_ci.pipeline.live import ask_and_evaluate
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.progress import Progress
from aspect_ci.pipeline.work import Work, prepare, with_real_differences
from aspect_ci.records import Answer
from aspect_ci.run_record import Run
from aspect_ci.suite import Project, Selection
from aspect_ci.suite_records import Suite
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
    return asyncio.run(_measure(work, tester_for(project, scratch, options), options, progress))


async def _recorded(folder: Path, requests: list[Request]) -> AsyncIterator[tuple[Request, Answer]]:
    for request in requests:
        yield request, recorded_answer(folder, request.cell)


async def _measure(work: Work, tester: Tester, options: RunOptions, progress: Progress) -> Run:
    settings = work.ask_settings(options.max_cost, fresh=options.fresh, batch=options.batch)
    async with tester:
        baselines = await baselines_of(tester, work.tasks.values(), progress)
        problems = {(b.task.repo, b.task.id): b.problem for b in baselines if b.problem}
        usable = [baseline for baseline in baselines if not baseline.problem]
        notes = [*options.notes, *left_out_notes(problems, (b.task.repo for b in usable))]
        requests = [r for r in work.requests if (r.cell.repo, r.cell.task) not in problems]
        if options.answers:
            answers = _recorded(options.answers, requests)
            scored = await evaluate(tester, usable, requests, answers, progress)
            about_calls, spent = [], None
        else:
            async with Asker(settings) as asker:
                scored = await ask_and_evaluate(
                    work, tester, usable, requests, asker, progress, options.out
                )
            about_calls, spent = asker.notes, asker.spent
    notes += [*(note for baseline in usable for note in baseline.notes), *about_calls]
    cells = (cell for task in scored for cell in task.cells)
    return assemble(work, [task.task for task in scored], cells, notes, spent)
