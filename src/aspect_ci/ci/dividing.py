"""Decides a run's shards, and each one's part of the caps."""

from collections.abc import Mapping

from aspect_ci.answers import estimate
from aspect_ci.ci.folder import Manifest, Shard
from aspect_ci.ci.shards import split, worth_starting
from aspect_ci.pipeline.plan import Plan
from aspect_ci.records.base import TaskKey

_CORES = 2  # of a hosted runner for a private repository
_UNTOUCHED_RUNS = 3  # a task's own, beside those of its cells
_USUAL_SECONDS = 5  # for a task's tests, until a run has timed them
_LIVE_SECONDS = 60  # for an agent's work on a cell
# A call reserves its worst case, so a shard with less than this would stop far short of its part.
_LEAST_DOLLARS = 5
_STORED_WEIGHT = 0.1  # a stored answer is asked for again if its model has changed


def _seconds(plan: Plan, times: Mapping[str, float]) -> dict[TaskKey, float]:
    """How long each task would keep a job busy."""
    run = {key: times.get(task.label, _USUAL_SECONDS) for key, task in plan.tasks.items()}
    total = {key: _UNTOUCHED_RUNS * seconds for key, seconds in run.items()}
    for request in plan.requests:
        key = request.cell.task_key
        total[key] += run[key] + (_LIVE_SECONDS if request.model.interactive else 0)
    return {key: seconds / _CORES for key, seconds in total.items()}


def shards_of(
    plan: Plan, keys: set[TaskKey], manifest: Manifest, times: Mapping[str, float]
) -> tuple[Shard, ...]:
    seconds = {key: value for key, value in _seconds(plan, times).items() if key in keys}
    settings = plan.settings
    dollars = max(0, settings.max_cost - sum(bill.spent or 0 for bill in manifest.bills))
    count = worth_starting(seconds)
    if manifest.live:
        count = min(count, int(dollars / _LEAST_DOLLARS) or 1)
    parts = split(seconds, (manifest.inputs.shards or count) if manifest.inputs.service else 1)
    if not manifest.live:
        return tuple(Shard(tasks=tuple(part)) for part in parts)

    # Jobs can't talk to each other, so the caps hold because their parts add up to them.
    weights = []
    for own in map(set, parts):
        found = estimate((r for r in plan.requests if r.cell.task_key in own), settings)
        weights.append(found.calls + _STORED_WEIGHT * found.cached)
    return tuple(
        Shard(
            tasks=tuple(part),
            max_cost=dollars * weight / sum(weights),
            max_tokens=int(settings.max_tokens * weight / sum(weights)),
        )
        for part, weight in zip(parts, weights, strict=True)
    )
