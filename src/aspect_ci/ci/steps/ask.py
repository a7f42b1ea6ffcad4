"""The step that has the model key. It installs and runs nothing of the target."""

import asyncio
from typing import TYPE_CHECKING

from aspect_ci.ci.actions import load_model_env, set_outputs
from aspect_ci.ci.cache import gather_answers, recorded_times
from aspect_ci.ci.folder import JobFolder, Manifest
from aspect_ci.common.errors import InputError
from aspect_ci.pipeline.record import Bill
from aspect_ci.records.answer import Answer
from aspect_ci.records.base import CellId

if TYPE_CHECKING:
    from aspect_ci.pipeline.plan import Plan


def _not_run(manifest: Manifest, unset: list[str]) -> Manifest:
    if not manifest.without_key:
        raise InputError(
            f"{' and '.join(unset)} must be set. Add a repository secret, and pass it to "
            "aspect-ci in the workflow. A name of your own goes in MODEL_ENV (model-env)."
        )
    notes = (*manifest.run.notes, manifest.without_key)
    run = manifest.run.model_copy(update={"outcome": "not_run", "notes": notes, "spent": 0})
    return manifest.model_copy(update={"run": run})


async def _ask(plan: "Plan") -> tuple[dict[CellId, Answer], Bill]:
    from aspect_ci.common.concurrent import Counted
    from aspect_ci.common.progress import progress_display
    from aspect_ci.pipeline.source import bill_of, source_for

    answers = {}
    with progress_display() as progress:
        counted = Counted(progress, "Answers", len(plan.requests))
        async with source_for(plan) as source:
            async for request, answer in source.answers(plan.requests):
                answers[request.cell] = answer
                counted.one_more()
    return answers, bill_of(source)


def _asked(folder: JobFolder, manifest: Manifest) -> Manifest:
    from aspect_ci.answers import missing_keys
    from aspect_ci.ci.dividing import shards_of
    from aspect_ci.ci.handoff import load_plan

    load_model_env()
    plan = load_plan(folder.job, folder.cache)
    gather_answers(folder, manifest.inputs.nightly)
    if unset := missing_keys(plan.requests, plan.settings):
        return _not_run(manifest, unset)
    answers: dict[CellId, Answer] = {}
    bill = Bill(spent=0)
    if not manifest.live:
        set_outputs(asked=True)  # now, so that answers are saved however this step ends
        answers, bill = asyncio.run(_ask(plan))
    shards = shards_of(plan, manifest, recorded_times(folder))
    for number, shard in enumerate(shards, 1):
        own = set(shard.tasks)
        folder.save_answers(number, {c: a for c, a in answers.items() if c.task_key in own})
    return manifest.model_copy(update={"shards": shards, "bill": bill})


def main(folder: JobFolder) -> None:
    manifest = folder.manifest()
    if manifest.run.outcome == "ran":
        folder.save_manifest(manifest := _asked(folder, manifest))
    set_outputs(
        id=manifest.id,
        next=("agents" if manifest.live else "test") if manifest.shards else "report",
        shards=list(range(1, len(manifest.shards) + 1)),
        plan=folder.pack(manifest) if manifest.inputs.service else None,
    )
