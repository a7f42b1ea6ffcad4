"""Plans made in this process."""

from contextlib import contextmanager

from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.plan import make_plan, open_suite, plan_every_cell
from aspect_ci.suite import Selection


@contextmanager
def open_plan(config, **selection):
    """Every cell, also where the arms are alike."""
    with open_suite(config, Selection(**selection)) as (project, suite):
        yield plan_every_cell(project, suite, RunOptions())


def as_run(config, **selection):
    """The plan that `run` starts from. Its trees are gone by the time it returns."""
    with open_suite(config, Selection(**selection)) as (project, suite):
        return make_plan(project, suite, RunOptions())


def prompts_of(plan):
    """By repo and task, then by arm."""
    found = {}
    for request in plan.requests:
        found.setdefault(request.cell.task_key, {})[request.cell.arm] = request.prompt
    return found
