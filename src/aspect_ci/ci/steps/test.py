"""The step that tests one shard's answers. It has no key and no token."""

import asyncio

from aspect_ci.ci.folder import JobFolder
from aspect_ci.ci.machine import equip
from aspect_ci.ci.results import ShardResult, save_result
from aspect_ci.ci.shard import open_shard
from aspect_ci.pipeline.source import GivenAnswers


def main(folder: JobFolder) -> None:
    shard = open_shard(folder)
    equip(shard.services, folder.cache)
    source = GivenAnswers(folder.answers(shard.number).__getitem__)
    save_result(shard, ShardResult(tasks=tuple(asyncio.run(shard.score(shard.part.tasks, source)))))
