"""What the steps with the key do: read the edit, ask for answers, and have them judged."""

from collections.abc import Iterable

from aspect_ci.answers import Request, estimate
from aspect_ci.ci.actions import set_outputs
from aspect_ci.ci.cache import add_entries, recorded_times, unvouched
from aspect_ci.ci.dividing import shards_of
from aspect_ci.ci.folder import JobFolder, Manifest
from aspect_ci.ci.handoff import load_plan, save_plan
from aspect_ci.ci.nightly import saved_history
from aspect_ci.ci.results import tried_results
from aspect_ci.common.concurrent import Counted, task_group
from aspect_ci.common.errors import InputError
from aspect_ci.common.progress import progress_display
from aspect_ci.edits import read_answer
from aspect_ci.pipeline.plan import Plan
from aspect_ci.pipeline.record import build_run, empty_run, left_out_notes
from aspect_ci.pipeline.rule_checks import Submission, judged_rules
from aspect_ci.pipeline.source import AnswerSource, NoKey, bill_of, read_and_aim, source_for
from aspect_ci.pipeline.untouched import scope_of
from aspect_ci.records.answer import Answer
from aspect_ci.records.base import CellId, TaskKey


async def read_then_answer(folder: JobFolder, manifest: Manifest) -> Manifest:
    """Stops short of the answers if some task has to be tried first, or if shards ask for them."""
    plan = load_plan(folder.job, folder.cache)
    # Now, so that answers are saved however this step ends. With agents, a later step saves them.
    set_outputs(asked=not manifest.live)
    try:
        async with source_for(plan) as source:
            plan = await read_and_aim(plan, source, saved_history(folder))
            save_plan(plan, folder.job)
            doubtful = [] if manifest.live else unvouched(folder, plan)
            unpaid = estimate(
                (r for r in plan.requests if r.cell.task_key in doubtful), plan.settings
            )
            waiting = bool(unpaid.calls)
            answers = {} if waiting or manifest.live else await _answers(plan, plan.tasks, source)
    except NoKey as error:
        set_outputs(asked=False)
        return _not_run(manifest, plan, error)
    manifest = manifest.model_copy(update={"bills": (bill_of(source),), "trying": waiting})
    if not plan.requests:
        set_outputs(asked=True)
        return manifest.model_copy(update={"run": build_run(plan, [], manifest.bills)})
    return _divided(folder, manifest, plan, doubtful if waiting else plan.tasks, answers)


async def answer_tried(folder: JobFolder, manifest: Manifest) -> Manifest:
    plan = load_plan(folder.job, folder.cache)
    unscored, outcomes = tried_results(folder, manifest, plan)
    left_out_notes(plan, unscored)  # refuses a repo with no usable task
    add_entries(folder.outcome_store, outcomes)
    keys = [key for key in plan.tasks if key not in {result.key for result in unscored}]
    left = plan.settings.max_cost - sum(bill.spent or 0 for bill in manifest.bills)
    async with source_for(plan.with_options(max_cost=max(left, 0))) as source:
        answers = await _answers(plan, keys, source)
    found = {"bills": (*manifest.bills, bill_of(source)), "unscored": unscored, "trying": False}
    return _divided(folder, manifest.model_copy(update=found), plan, keys, answers)


def _not_run(manifest: Manifest, plan: Plan, error: NoKey) -> Manifest:
    if not manifest.without_key:
        raise InputError(
            f"{error.names} must be set. Add a repository secret, and pass it to aspect-ci in the "
            "workflow. A name of your own goes in MODEL_ENV (model-env)."
        )
    run = empty_run(plan.suite, "not_run", [manifest.without_key])
    return manifest.model_copy(update={"run": run})


async def _answers(
    plan: Plan, keys: Iterable[TaskKey], source: AnswerSource
) -> dict[CellId, Answer]:
    """The judge's too, as the jobs that score them have no key."""
    wanted = set(keys)
    requests = [request for request in plan.requests if request.cell.task_key in wanted]
    answers: dict[CellId, Answer] = {}

    async def judged(request: Request) -> None:
        answers[request.cell] = await source.ask(request)

    with progress_display() as progress:
        counted = Counted(progress, "Answers", len(requests))
        async with task_group() as group:
            async for request, answer in source.answers(requests):
                answers[cell := request.cell] = answer
                counted.one_more()
                if judged_rules(plan, cell):
                    task = plan.tasks[cell.task_key]
                    submission = Submission(task, cell, answer, read_answer(answer, scope_of(task)))
                    for question in submission.judge_requests(plan):
                        group.create_task(judged(question))
    return answers


def _divided(
    folder: JobFolder,
    manifest: Manifest,
    plan: Plan,
    keys: Iterable[TaskKey],
    answers: dict[CellId, Answer],
) -> Manifest:
    shards = shards_of(plan, set(keys), manifest, recorded_times(folder))
    for number, shard in enumerate(shards, 1):
        own = set(shard.tasks)
        folder.save_answers(number, {c: a for c, a in answers.items() if c.task_key in own})
    return manifest.model_copy(update={"shards": shards})
