"""Runs a shard's tasks untouched, before their answers are paid for. It has no key and no token."""

import asyncio

from aspect_ci.ci.folder import JobFolder
from aspect_ci.ci.machine import equip
from aspect_ci.ci.results import ShardResult, save_result
from aspect_ci.ci.shard import open_shard
from aspect_ci.common.log_text import log_text


def main(folder: JobFolder) -> None:
    shard = open_shard(folder)
    equip(shard.services, folder.cache)
    failed = tuple(asyncio.run(shard.unscorable()))
    for cause in dict.fromkeys(task.problem or task.cells[0].reason for task in failed):
        print(log_text(f"Some tasks can't be scored: {cause}"))
    save_result(shard, ShardResult(tasks=failed), "tried")
