"""The step that has the model key. It installs and runs nothing of the target."""

import asyncio

from aspect_ci.ci.actions import load_model_env, set_outputs
from aspect_ci.ci.cache import gather_answers, recorded_times
from aspect_ci.ci.folder import Folder, Plan
from aspect_ci.common.errors import InputError


def _not_run(plan: Plan, unset: list[str]) -> Plan:
    if not plan.without_key:
        raise InputError(
            f"{' and '.join(unset)} must be set. Add a repository secret, and pass it to "
            "aspect-ci in the workflow. A name of your own goes in MODEL_ENV (model-env)."
        )
    notes = (*plan.run.notes, plan.without_key)
    run = plan.run.model_copy(update={"outcome": "not_run", "notes": notes, "spent": 0})
    return plan.model_copy(update={"run": run})


def _asked(folder: Folder, plan: Plan) -> Plan:
    from aspect_ci.answers import missing_keys
    from aspect_ci.ci.dividing import shards_of
    from aspect_ci.ci.handoff import load_work
    from aspect_ci.common.progress import progress_display
    from aspect_ci.pipeline.sharded import Answers, Bill, ask_all

    load_model_env()
    work, inputs = load_work(folder.job, folder.cache), plan.inputs
    gather_answers(folder, inputs.nightly)
    settings = work.ask_settings(inputs.max_cost, fresh=inputs.nightly, batch=inputs.batch)
    if unset := missing_keys(work.requests, settings):
        return _not_run(plan, unset)
    answers: Answers = {}
    bill = Bill(spent=0)
    if not plan.live:
        set_outputs(asked=True)  # now, so that answers are saved however this step ends
        with progress_display() as progress:
            answers, bill = asyncio.run(ask_all(work, settings, progress))
    shards = shards_of(work, plan, settings, recorded_times(folder))
    for number, shard in enumerate(shards, 1):
        own = set(shard.tasks)
        folder.save_answers(number, {c: a for c, a in answers.items() if (c.repo, c.task) in own})
    return plan.model_copy(update={"shards": shards, **dict(bill)})


def main(folder: Folder) -> None:
    plan = folder.plan()
    if plan.run.outcome == "ran":
        folder.save_plan(plan := _asked(folder, plan))
    set_outputs(
        id=plan.id,
        next=("agents" if plan.live else "test") if plan.shards else "report",
        shards=list(range(1, len(plan.shards) + 1)),
        plan=folder.pack(plan) if plan.inputs.service else None,
    )
