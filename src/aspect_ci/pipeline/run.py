"""A whole run. The CI steps call the same functions, spread over jobs."""

from pathlib import Path

from aspect_ci.common.progress import Progress, silent
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.pipeline.free_findings import with_free_findings
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.record import build_run, empty_run
from aspect_ci.records.run import Run
from aspect_ci.records.suite import Suite
from aspect_ci.suite import Project, Selection, load_suite


def run_suite(
    project: Project, selection: Selection, options: RunOptions, progress: Progress = silent
) -> Run:
    with scratch_folder(project.cache) as scratch:
        suite = with_free_findings(project, selection, load_suite(project, selection, scratch))
        if not suite.repos:
            return empty_run(suite, "unchanged")
        import asyncio

        return asyncio.run(_run(project, suite, scratch, options, progress))


async def _run(
    project: Project, suite: Suite, scratch: Path, options: RunOptions, progress: Progress
) -> Run:
    # Imported late: most pull requests leave the KB alone, and never get here.
    from aspect_ci.history.branch import fetched_history
    from aspect_ci.pipeline.cells import score_cells
    from aspect_ci.pipeline.plan import make_plan
    from aspect_ci.pipeline.source import bill_of, read_and_aim, source_for
    from aspect_ci.pipeline.untouched import tester_for

    plan = make_plan(project, suite, options)
    if not plan.suite.repos:
        return empty_run(plan.suite, "unchanged")
    async with source_for(plan) as source, tester_for(project, scratch, options) as tester:
        plan = await read_and_aim(plan, source, fetched_history(project, suite))
        results = await score_cells(plan, None, source, tester, progress)
    return build_run(plan, results, [bill_of(source)])
