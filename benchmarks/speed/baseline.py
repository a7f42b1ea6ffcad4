"""The plain way to do the job: one cell at a time, with a cold pytest run before and after.

It has the same environments, compiled bytecode, prompts, answers and tests, and no sandbox.
"""

import shutil
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

import anthropic

from aspect_ci.records.suite import Task
from benchmarks.speed.bench import Bench, timed
from benchmarks.speed.cold import passing, pytest_command
from benchmarks.speed.edits import apply_edits

ARMS = ("baseline", "kb")
Counts = Mapping[tuple[str, str], tuple[int, int]]  # fixed and broken, by task and arm


def compiled_tree(bench: Bench, task: Task) -> Path:
    """The task's repo, with the bytecode that a run of its own tests leaves."""
    tree = shutil.copytree(task.tree.path, bench.folder() / "tree")
    command = pytest_command(bench.python(task.repo), task.runner.tests or (), tree.parent / "xml")
    timed(command, tree, bench.env)
    return tree


def with_hidden(bench: Bench, task: Task, compiled: Path) -> Path:
    tree = shutil.copytree(compiled, bench.folder() / "tree")  # keeps times, so bytecode holds
    for path, data in task.hidden.items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_bytes(data or b"")
    return tree


def paths_of(task: Task) -> list[str]:
    own = task.runner.tests or ()
    return [*own, *(path for path in task.hidden if not path.startswith(own))]


def run_baseline(bench: Bench, every_cell: bool) -> tuple[float, Counts]:
    """Only the answer, the edit and the two test runs are timed.

    Without `every_cell`, each task gets one of its two arms, in turn.
    """
    prompts, report = bench.prompts(), bench.scratch / "junit.xml"
    client = anthropic.Anthropic(base_url=bench.server.url, api_key="dummy")
    seconds, counts = 0.0, {}

    def test(task: Task, tree: Path) -> set[str]:
        command = pytest_command(bench.python(task.repo), paths_of(task), report)
        subprocess.run(command, cwd=tree, env=bench.env, capture_output=True)
        return passing(report)

    compiled = {task.repo: compiled_tree(bench, task) for task in bench.one_per_repo}
    for index, task in enumerate(bench.tasks):
        for arm in ARMS if every_cell else (ARMS[index % len(ARMS)],):
            tree = with_hidden(bench, task, compiled[task.repo])
            start = time.perf_counter()
            before = test(task, tree)
            answer = client.messages.create(
                model=bench.model,
                max_tokens=16000,
                messages=[{"role": "user", "content": prompts[task.label, arm]}],
            )
            apply_edits("".join(b.text for b in answer.content if b.type == "text"), tree)
            after = test(task, tree)
            seconds += time.perf_counter() - start
            counts[task.label, arm] = len(after - before), len(before - after)
    return seconds, counts
