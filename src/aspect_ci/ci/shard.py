"""The shard that this job was given."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aspect_ci.ci.folder import JobFolder, Manifest, Shard
from aspect_ci.ci.handoff import load_plan
from aspect_ci.common.progress import progress_display
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.pipeline.cells import score_cells, unscorable
from aspect_ci.pipeline.plan import Plan
from aspect_ci.pipeline.record import TaskResult
from aspect_ci.pipeline.source import AnswerSource
from aspect_ci.pipeline.untouched import prepare_tasks, tester_for
from aspect_ci.records.base import TaskKey
from aspect_ci.testing import Tester


@dataclass(frozen=True)
class OwnShard:
    folder: JobFolder
    manifest: Manifest
    plan: Plan
    number: int  # from 1

    @property
    def part(self) -> Shard:
        return self.manifest.shards[self.number - 1]

    @property
    def services(self) -> set[str]:
        return {name for key in self.part.tasks for name in self.plan.tasks[key].runner.services}

    @asynccontextmanager
    async def tester(self) -> AsyncIterator[Tester]:
        with scratch_folder(self.folder.cache) as scratch:
            async with tester_for(self.plan.project, scratch, self.plan.options) as tester:
                yield tester

    async def unscorable(self) -> list[TaskResult]:
        """Tries its tasks untouched. Returns those that can't judge an answer."""
        with progress_display() as progress:
            async with self.tester() as tester:
                tasks = (self.plan.tasks[key] for key in self.part.tasks)
                all_prepared = await prepare_tasks(tester, tasks, progress)
        return list(unscorable(self.plan, all_prepared).values())

    async def score(self, keys: Iterable[TaskKey], source: AnswerSource) -> list[TaskResult]:
        with progress_display() as progress:
            async with source, self.tester() as tester:
                return await score_cells(self.plan, keys, source, tester, progress)


def open_shard(folder: JobFolder) -> OwnShard:
    manifest = folder.manifest()
    number = int(os.environ.get("ASPECT_CI_SHARD", "1"))
    part = manifest.shards[number - 1]
    plan = load_plan(folder.job, folder.cache).with_options(
        max_cost=part.max_cost, max_tokens=part.max_tokens, out=folder.job
    )
    return OwnShard(folder, manifest, plan, number)
