"""Runs a shard's tasks untouched, before their answers are paid for. It has no key and no token."""

import asyncio

from aspect_ci.ci.folder import JobFolder
from aspect_ci.ci.machine import equip
from aspect_ci.ci.results import ShardResult, save_result
from aspect_ci.ci.shard import open_shard


def main(folder: JobFolder) -> None:
    shard = open_shard(folder)
    equip(shard.services, folder.cache)
    save_result(shard, ShardResult(tasks=tuple(asyncio.run(shard.unscorable()))), "tried")
