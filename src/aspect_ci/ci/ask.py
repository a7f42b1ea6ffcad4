"""The step that has the model key. It installs and runs nothing of the target."""

import asyncio
from typing import TYPE_CHECKING

from aspect_ci.ci.folder import Folder, Plan, Shard
from aspect_ci.ci.runner import load_model_env, set_outputs
from aspect_ci.ci.stored import gather_answers, recorded_times
from aspect_ci.errors import InputError
from aspect_ci.pipeline.portable import load_work
from aspect_ci.pipeline.progress import progress_display
from aspect_ci.pipeline.shards import TaskKey, split

if TYPE_CHECKING:
    from aspect_ci.pipeline.work import Work

_CORES = 2  # of a hosted runner for a private repository
_UNTOUCHED_RUNS = 3  # a task's own, beside those of its cells
_USUAL_SECONDS = 5  # for a task's tests, until a run has timed them
_INTERACTIVE_SECONDS = 120  # for an agent's work on a cell


def _seconds(work: "Work", times: dict[str, float]) -> dict[TaskKey, float]:
    """How long each task would keep a job busy."""
    run = {key: times.get(task.label, _USUAL_SECONDS) for key, task in work.tasks.items()}
    total = {key: _UNTOUCHED_RUNS * seconds for key, seconds in run.items()}
    for request in work.requests:
        key = request.cell.repo, request.cell.task
        total[key] += run[key] + request.model.interactive * _INTERACTIVE_SECONDS
    return {key: seconds / _CORES for key, seconds in total.items()}


def _asked(folder: Folder, plan: Plan, work: "Work") -> Plan:
    from aspect_ci.answers import missing_keys
    from aspect_ci.pipeline.sharded import ask_all

    inputs = plan.inputs
    gather_answers(folder, inputs.nightly)
    settings = work.ask_settings(inputs.max_cost, fresh=inputs.nightly, batch=inputs.batch)
    if unset := missing_keys(work.requests, settings):
        if not plan.without_key:
            raise InputError(
                f"{' and '.join(unset)} must be set. Add a repository secret, and pass it to "
                "aspect-ci in the workflow. A name of your own goes in MODEL_ENV (model-env)."
            )
        notes = (*plan.run.notes, plan.without_key)
        run = plan.run.model_copy(update={"outcome": "not_run", "notes": notes, "spent": 0})
        return plan.model_copy(update={"run": run})
    set_outputs(asked=True)  # now, so that answers are saved however this step ends
    requests = [request for request in work.requests if not request.model.interactive]
    with progress_display() as progress:
        answers, bill, left = asyncio.run(ask_all(requests, settings, progress))
    parts = split(_seconds(work, recorded_times(folder)), inputs.shards if inputs.service else 1)
    shards = []
    for number, keys in enumerate(parts, 1):
        own, share = set(keys), len(keys) / len(work.tasks)
        folder.save_answers(number, {c: a for c, a in answers.items() if (c.repo, c.task) in own})
        tokens = max(1, int(left.max_tokens * share))
        shards.append(Shard(tasks=tuple(keys), max_cost=left.max_cost * share, max_tokens=tokens))
    return plan.model_copy(update={"shards": tuple(shards), **dict(bill)})


def main(folder: Folder) -> None:
    plan, interactive = folder.plan(), False
    if plan.run.outcome == "ran":
        load_model_env()
        work = load_work(folder.job, folder.cache)
        interactive = any(model.interactive for model in work.suite.models)
        folder.save_plan(plan := _asked(folder, plan, work))
    set_outputs(
        id=plan.id,
        next=("agents" if interactive else "test") if plan.shards else "report",
        shards=list(range(1, len(plan.shards) + 1)),
        plan=folder.pack() if plan.inputs.service else None,
    )
