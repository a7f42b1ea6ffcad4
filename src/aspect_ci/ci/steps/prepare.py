"""Installs all that a shard of agents needs. This step has no key."""

import asyncio

from aspect_ci.agents.install import install
from aspect_ci.ci.folder import JobFolder
from aspect_ci.ci.machine import equip
from aspect_ci.ci.results import ShardResult
from aspect_ci.ci.shard import OwnShard, open_shard
from aspect_ci.common.json_files import save
from aspect_ci.pipeline.record import TaskResult

LEFT_OUT = "left-out.json"  # so that the next step does not try to install these again


async def _left_out(shard: OwnShard) -> list[TaskResult]:
    for model in dict.fromkeys(shard.plan.suite.arm_models.values()):
        if model.agent:
            await install(model, shard.folder.cache)
    return await shard.unscorable()


def main(folder: JobFolder) -> None:
    shard = open_shard(folder)
    equip(shard.services, folder.cache)
    save(folder.job / LEFT_OUT, ShardResult(tasks=tuple(asyncio.run(_left_out(shard)))))
