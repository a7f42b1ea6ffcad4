"""A report job with 20,000 cells from 100 shards. The plan is real; the results are made up."""

from support.hosted import HINT
from support.jobs import first_job
from support.runs import busy_run

from aspect_ci.ci.folder import JobFolder, Shard
from aspect_ci.ci.results import ShardResult, save_result
from aspect_ci.ci.shard import OwnShard
from aspect_ci.ci.shards import split
from aspect_ci.pipeline.record import Bill, TaskResult
from aspect_ci.records.answer import Answer


def big_merge(hosted, tasks=1000):
    made = busy_run(repos=1, tasks=tasks, models=2, samples=5)
    for task in made.tasks:
        hosted.shop.task(task.id)
    hosted.shop.git("rm", "-rqf", "tasks/shop/discount")
    hosted.shop.configure(samples=5, models=list(dict.fromkeys(c.model for c in made.cells)))
    hosted.push()
    job = first_job(hosted, hosted.pull({"AGENTS.md": HINT}))
    job.plan()

    folder, tasks = JobFolder(job.folder), {(task.repo, task.id): task for task in made.tasks}
    shards = [Shard(tasks=keys) for keys in split(dict.fromkeys(tasks, 1), 100)]
    plan = folder.manifest().model_copy(
        update={"shards": tuple(shards), "bills": (Bill(spent=made.spent),)}
    )
    folder.save_manifest(plan)
    cells = {key: [] for key in tasks}
    for cell in made.cells:
        cells[cell.repo, cell.task].append(cell)
    for number, shard in enumerate(shards, 1):
        answers = {
            c.id: Answer(text=c.answer, usage=c.tokens, cost=c.cost, uncached_cost=c.uncached_cost)
            for key in shard.tasks
            for c in cells[key]
        }
        folder.save_answers(number, answers)
        tested = [TaskResult(task=tasks[key], cells=cells[key]) for key in shard.tasks]
        save_result(OwnShard(folder, plan, None, number), ShardResult(tasks=tested))
    return job
