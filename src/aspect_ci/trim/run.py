"""One `trim`, for the command line and the workflow."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from aspect_ci.common.errors import Unavailable
from aspect_ci.common.progress import progress_display
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.common.store import make_output_folder, write_atomically
from aspect_ci.common.text import encode
from aspect_ci.compare.verdicts import MOST_MISSING
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.plan import Plan, for_recorded
from aspect_ci.pipeline.prompt_files import judge_requests, prompt_files
from aspect_ci.pipeline.source import ask_with_key, source_for
from aspect_ci.report.blocks import Block
from aspect_ci.suite import Project, Selection, load_suite
from aspect_ci.trim import output
from aspect_ci.trim.screen import Screening, plan_screening, trim


async def _planned(whole: Plan, most_answers: int) -> Screening:
    async with source_for(whole) as source:
        return await plan_screening(whole, ask_with_key(whole, source), most_answers)


def run_trim(
    project: Project,
    selection: Selection,
    options: RunOptions,
    most_answers: int,
    show: Callable[[list[Block]], None],
) -> None:
    """With no `options.out`, only a preview, which asks nothing but the reader."""
    with scratch_folder(project.cache) as scratch:
        suite = load_suite(project, selection, scratch)
        suite = for_recorded(suite, options.answers) if options.answers else suite
        whole = Plan(project, suite, options, ())
        if not options.out:
            show(output.preview(asyncio.run(_planned(whole, most_answers))))
            return
        make_output_folder(options.out)
        with progress_display() as progress:
            trimmed, plans = asyncio.run(trim(whole, scratch, most_answers, progress))
        if options.answers:
            _write_prompts(plans, options.out / "prompts")
        cells = trimmed.run.cells
        if len(missing := [c for c in cells if c.status == "missing"]) > MOST_MISSING * len(cells):
            raise Unavailable(
                f"{len(missing)} of {len(cells)} answers are missing, too many. The first: "
                f"{missing[0].reason.rstrip('.')}. Stored answers are not paid for again."
            )
        output.write(trimmed, options.out)
        show(output.findings(trimmed))


def _write_prompts(plans: list[Plan], folder: Path) -> None:
    for plan in plans:
        for name, text in prompt_files(plan, judge_requests(plan))[0].items():
            write_atomically(folder / name, encode(text))
