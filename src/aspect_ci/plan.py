"""Lists a run's cells."""

from aspect_ci.common.errors import InputError
from aspect_ci.records.base import CellId
from aspect_ci.records.suite import Suite

MAX_CELLS = 100_000


def cells_of(suite: Suite) -> list[CellId]:
    """Arms alternate, so that an outage or a cap falls on them alike."""
    per_sample = sum(len(repo.tasks) * len(repo.arms) for repo in suite.repos) * len(suite.models)
    if (count := per_sample * suite.samples) > MAX_CELLS:
        raise InputError(
            f"{suite.name}: {count:,} cells are more than the limit of {MAX_CELLS:,}. Lower "
            "`samples`, or choose some with --repo, --tasks or --model."
        )
    return [
        CellId(repo.name, task.id, model.label, arm.name, sample)
        for repo in suite.repos
        for task in repo.tasks
        for model in suite.models
        for sample in range(1, suite.samples + 1)
        for arm in repo.arms
    ]
