"""Installs all that a shard of agents needs. This step has no key."""

import asyncio

from aspect_ci.agents.install import install
from aspect_ci.ci.folder import Folder
from aspect_ci.ci.machine import equip
from aspect_ci.ci.results import Result
from aspect_ci.ci.shard import OwnShard, open_shard
from aspect_ci.common.json_files import save
from aspect_ci.common.progress import progress_display
from aspect_ci.pipeline.baselines import baselines_of
from aspect_ci.pipeline.sharded import Tested, tested_of
from aspect_ci.testing import Tester

LEFT_OUT = "left-out.json"  # so that the next step does not try to install these again


async def _left_out(shard: OwnShard, tester: Tester) -> list[Tested]:
    for model in shard.work.suite.models:
        if model.agent:
            await install(model, shard.folder.cache)
    with progress_display() as progress:
        async with tester:
            tasks = (shard.work.tasks[key] for key in shard.part.tasks)
            return tested_of(await baselines_of(tester, tasks, progress), [])


def main(folder: Folder) -> None:
    shard = open_shard(folder)
    equip(shard.services, folder.cache)
    with shard.tester() as tester:
        save(folder.job / LEFT_OUT, Result(tasks=tuple(asyncio.run(_left_out(shard, tester)))))
