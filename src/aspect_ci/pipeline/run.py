"""A whole run. What a pull request leaves alone is settled before the heavy stages are imported."""

from aspect_ci.common.progress import Progress, silent
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.pipeline.assemble import without_cells
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.records.run import Run
from aspect_ci.suite import Project, Selection, load_suite


def run_suite(
    project: Project, selection: Selection, options: RunOptions, progress: Progress = silent
) -> Run:
    with scratch_folder(project.cache) as scratch:
        suite = load_suite(project, selection, scratch)
        if not suite.repos:
            return without_cells(suite, "unchanged")
        from aspect_ci.pipeline.measure import measure

        return measure(project, selection, suite, scratch, options, progress)
