"""The step that tests one shard's answers. It has no key and no token."""

import asyncio

from aspect_ci.ci.folder import Folder
from aspect_ci.ci.machine import equip
from aspect_ci.ci.results import Result, save_result
from aspect_ci.ci.shard import open_shard
from aspect_ci.common.progress import progress_display
from aspect_ci.pipeline.sharded import run_tasks


def main(folder: Folder) -> None:
    shard = open_shard(folder)
    equip(shard.services, folder.cache)
    keys, answer_of = shard.part.tasks, folder.answers(shard.number).__getitem__
    with shard.tester() as tester, progress_display() as progress:
        tested, _ = asyncio.run(run_tasks(shard.work, keys, answer_of, tester, progress))
    save_result(shard, Result(tasks=tuple(tested)))
