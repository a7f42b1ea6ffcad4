"""Damages a repo at random, and compares selected with whole runs of its own tests.

`python -m benchmarks.selection CONFIG [--count N]` takes the first repo of any suite.
"""

import argparse
import asyncio
import math
import random
import sys
from collections import Counter
from pathlib import Path

import benchmarks.speed  # noqa: F401  (puts the tests' support code on the path)

# isort: split
from support.damage import damaged

from aspect_ci.common.file_roles import is_test_file
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.records.suite import Task
from aspect_ci.suite import RepoTasks, TaskFile, open_project, snapshots_for
from aspect_ci.testing import Tester, probe, selection


async def compare(tester: Tester, task: Task, count: int, seed: int) -> bool:
    group = await tester.own_suite(task)
    if not group or not (trace := group.untouched.trace):
        sys.exit("This repo's suite is not traced, so every answer runs all of it.")
    used = {key.partition("::")[0] for file in trace.files.values() for key in file.called}
    sources = sorted(path for path in used & task.tree.blobs.keys() if not is_test_file(path))
    sizes = [(task.tree.path / path).stat().st_size for path in sources]
    chance, found = random.Random(seed), Counter[str]()
    seconds = {"selected": 0.0, "whole": 0.0}
    while found["mutations"] < count:
        [path] = chance.choices(sources, sizes)
        if not (mutation := damaged((task.tree.path / path).read_bytes(), chance)):
            continue
        found["mutations"] += 1
        files = {path: mutation[1]}
        selected = await group.run_reached(files, may_trace=True)
        if not selected or not selected.unreached:
            continue
        whole = await group.run(files, "all")
        found["selected"] += 1
        found["of them broke tests"] += bool(group.lost(whole))
        seconds["selected"] += selected.seconds
        seconds["whole"] += whole.seconds
        if differing := group.lost(whole) ^ group.lost(selected):
            found["differed"] += 1
            print(f"{found['mutations']}: {mutation[0]} in {path}: {sorted(differing)[:5]}")
        print(dict(found), file=sys.stderr, end="\r")
    print(f"{task.repo}: {len(group.untouched.tests)} tests in {len(trace.files)} files.")
    print(", ".join(f"{number} {what}" for what, number in found.items()))
    print(", ".join(f"{total:.0f} s {how}" for how, total in seconds.items()))
    return not found["differed"]


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--always", action="store_true", help="select even where it saves little")
    options = parser.parse_args()
    if options.always:
        selection.LEAST_SAVING = -math.inf
    project = open_project(options.config)
    with scratch_folder(project.cache) as scratch:
        loader = RepoTasks(
            project, next(iter(project.config.repos)), snapshots_for(project, scratch)
        )
        task = loader.build("mutations", project.file, TaskFile(description="Damage it."), {})
        async with Tester(project.cache, scratch, probe(scratch), jobs=1) as tester:
            same = await compare(tester, task, options.count, options.seed)
    sys.exit(0 if same else 1)


if __name__ == "__main__":
    asyncio.run(main())
