"""The shard that this job was given."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from aspect_ci.ci.folder import Folder, Plan, Shard
from aspect_ci.ci.handoff import load_work
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.pipeline.measure import tester_for
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.work import Work
from aspect_ci.testing import Tester


@dataclass(frozen=True)
class OwnShard:
    folder: Folder
    plan: Plan
    work: Work
    number: int  # from 1

    @property
    def part(self) -> Shard:
        return self.plan.shards[self.number - 1]

    @property
    def services(self) -> set[str]:
        return {name for key in self.part.tasks for name in self.work.tasks[key].runner.services}

    @contextmanager
    def tester(self) -> Iterator[Tester]:
        with scratch_folder(self.folder.cache) as scratch:
            yield tester_for(self.work.project, scratch, RunOptions())


def open_shard(folder: Folder) -> OwnShard:
    plan = folder.plan()
    number = int(os.environ.get("ASPECT_CI_SHARD", "1"))
    return OwnShard(folder, plan, load_work(folder.job, folder.cache), number)
