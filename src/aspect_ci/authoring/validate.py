"""Proves, without a model, that a task can tell a right answer from a wrong one."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from aspect_ci.authoring.leaks import leaks
from aspect_ci.common.concurrent import all_of
from aspect_ci.common.file_roles import is_prose
from aspect_ci.common.progress import Progress
from aspect_ci.edits import without_each_hunk
from aspect_ci.pipeline.arm_text import prompt_kb
from aspect_ci.pipeline.baselines import baseline_of
from aspect_ci.pipeline.requests import render_prompts
from aspect_ci.records.suite import Files, Repo, Suite, Task
from aspect_ci.testing import Baseline, Tester, WorkerFailed, targets

REPEATS = 2


@dataclass
class Proof:
    task: Task
    has_solution: bool = False
    targets: tuple[str, ...] = ()
    untouched: tuple[int, int, int] = (0, 0, 0)  # its own tests that pass, fail and skip
    faults: list[str] = field(default_factory=list)  # each makes it unsound
    remarks: list[str] = field(default_factory=list)
    leaks: dict[str, list[str]] = field(default_factory=dict)  # solution lines, by where they show
    hunks: int = 0
    unnoticed: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Literal["sound", "unsound", "unproven"]:
        if self.faults or self.leaks:
            return "unsound"
        return "sound" if self.has_solution else "unproven"

    @property
    def findings(self) -> list[str]:
        leaked = [f"Its solution shows in {place}: {some[0]}" for place, some in self.leaks.items()]
        idle = [f"No test notices {', '.join(self.unnoticed)}."] if self.unnoticed else []
        return [*self.faults, *leaked, *idle, *self.remarks]


def _some(tests: set[str]) -> str:
    return min(tests) + (f" and {len(tests) - 1} more" if len(tests) > 1 else "")


def _context(repo: Repo, task: Task, cache: Path) -> dict[str, str]:
    texts = {arm.template.name: arm.template.text for arm in repo.arms if arm.template}
    for arm in repo.arms:
        texts |= prompt_kb(repo, arm, task.tree, cache)
    return texts


def _check_solution(proof: Proof, baseline: Baseline) -> None:
    assert baseline.reference
    if broken := baseline.broken_by_solution:
        proof.faults.append(f"Its solution breaks {_some(broken)}.")
    outcome = baseline.reference.attempts[0].outcome
    failing = {test for test, state in outcome.tests.items() if state in ("failed", "error")}
    failing = (failing | outcome.uncollected.keys()) - broken - baseline.flaky
    if failing and baseline.parts[0].role == "hidden":
        # A commit's test files also hold older tests, which may need what this machine lacks.
        where = proof.faults if proof.task.patch else proof.remarks
        where.append(f"With its solution, {_some(failing)} still fails.")


async def _unnoticed(tester: Tester, proof: Proof, baseline: Baseline, solution: Files) -> None:
    code = {path: data for path, data in solution.items() if not is_prose(path)}
    variants = list(without_each_hunk(code, baseline.task.tree.path))
    prose = {path: data for path, data in solution.items() if path not in code}
    passed = await asyncio.gather(
        *(tester.resolves(baseline, prose | less) for _, less in variants)
    )
    proof.hunks = len(variants)
    proof.unnoticed = [label for (label, _), same in zip(variants, passed, strict=True) if same]


async def prove(
    tester: Tester, repo: Repo, task: Task, cache: Path, repeats: int = REPEATS, hunks: bool = True
) -> Proof:
    """The last of the `repeats` further runs is cold, so it also checks the warm workers."""
    proof = Proof(task)
    baseline = (
        Baseline(task, problem=task.problem) if task.problem else await baseline_of(tester, task)
    )
    if baseline.parts:
        states = list(baseline.parts[0].untouched.tests.values())
        passed, skipped = states.count("passed"), states.count("skipped")
        proof.untouched = passed, len(states) - passed - skipped, skipped
    if baseline.problem:
        sentence = (
            baseline.problem if task.problem else baseline.problem[0].upper() + baseline.problem[1:]
        )
        proof.faults.append(sentence)
        return proof
    solution = baseline.solution
    try:
        if cause := await tester.try_solution_on_own_suite(baseline):
            proof.faults.append(f"The repo's own tests can't run with its solution. {cause}")
            return proof
        varying = await tester.repeat(baseline, repeats)
        if solution is not None and hunks:
            await _unnoticed(tester, proof, baseline, solution)
    except WorkerFailed as error:
        proof.faults.append(str(error))
        return proof
    proof.targets = tuple(sorted(targets(baseline)))
    if varying:
        proof.faults.append(f"The result of {_some(varying)} changes from run to run.")
    if others := baseline.flaky - varying:
        proof.remarks.append(f"Left out as flaky: {_some(others)}.")
    if solution is not None:
        proof.has_solution = True
        proof.leaks = leaks(task, solution, _context(repo, task, cache))
        _check_solution(proof, baseline)
    return proof


async def prove_all(
    tester: Tester, suite: Suite, cache: Path, repeats: int, hunks: bool, progress: Progress
) -> list[Proof]:
    for repo in suite.repos:  # a template that can't be rendered stops every task
        render_prompts(repo, [task for task in repo.tasks if not task.problem], cache)
    async with tester:
        work = [
            prove(tester, repo, task, cache, repeats, hunks)
            for repo in suite.repos
            for task in repo.tasks
        ]
        return await all_of(work, progress, "Proving tasks")
