"""The steps that run target code."""

import asyncio
import os

from aspect_ci.ci.folder import Folder
from aspect_ci.ci.machine import equip
from aspect_ci.ci.results import Result, save_result
from aspect_ci.ci.stored import entries_since
from aspect_ci.pipeline.measure import tester_for
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.portable import load_work
from aspect_ci.pipeline.progress import progress_display
from aspect_ci.pipeline.sharded import run_shard
from aspect_ci.scratch import scratch_folder


def _number() -> int:
    return int(os.environ.get("ASPECT_CI_SHARD", "1"))


def main(folder: Folder) -> None:
    plan, number = folder.plan(), _number()
    work, keys = load_work(folder.job, folder.cache), plan.shards[number - 1].tasks
    equip((name for key in keys for name in work.tasks[key].runner.services), folder.cache)
    with scratch_folder(folder.cache) as scratch, progress_display() as progress:
        began = scratch.stat().st_mtime  # by the file system's clock
        tester = tester_for(work.project, scratch, RunOptions())
        tested = asyncio.run(run_shard(work, keys, folder.answers(number), tester, progress))
    outcomes = entries_since(folder.cache / "outcomes", began)
    save_result(folder, plan, number, Result(tasks=tuple(tested), outcomes=outcomes))
