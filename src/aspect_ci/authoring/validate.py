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
from aspect_ci.pipeline.requests import render_prompts
from aspect_ci.pipeline.untouched import prepare_task
from aspect_ci.records.suite import Files, Repo, Suite, Task
from aspect_ci.testing import PreparedTask, Tester, WorkerFailed, targets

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
    blind_spots: list[str] = field(default_factory=list)  # of the repo's own suite
    hunks: int = 0
    unnoticed: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Literal["sound", "unsound", "unproven"]:
        if self.faults or self.leaks:
            return "unsound"
        return "sound" if self.has_solution or self.task.is_probe else "unproven"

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


def _check_solution(proof: Proof, prepared: PreparedTask) -> None:
    assert prepared.reference
    if broken := prepared.broken_by_solution:
        proof.faults.append(f"Its solution breaks {_some(broken)}.")
    outcome = prepared.reference.effects[0].outcome
    failing = (outcome.failing | outcome.uncollected.keys()) - broken - prepared.flaky
    if failing and prepared.groups[0].role == "hidden":
        # A commit's test files also hold older tests, which may need what this machine lacks.
        where = proof.faults if proof.task.patch else proof.remarks
        where.append(f"With its solution, {_some(failing)} still fails.")


async def _unnoticed(tester: Tester, proof: Proof, prepared: PreparedTask, solution: Files) -> None:
    code = {path: data for path, data in solution.items() if not is_prose(path)}
    variants = list(without_each_hunk(code, prepared.task.tree.path))
    prose = {path: data for path, data in solution.items() if path not in code}
    passed = await asyncio.gather(
        *(tester.resolves(prepared, prose | less) for _, less in variants)
    )
    proof.hunks = len(variants)
    proof.unnoticed = [label for (label, _), same in zip(variants, passed, strict=True) if same]


async def prove(
    tester: Tester, repo: Repo, task: Task, cache: Path, repeats: int = REPEATS, hunks: bool = True
) -> Proof:
    """The last of the `repeats` further runs is cold, so it also checks the warm workers."""
    proof = Proof(task)
    prepared = (
        PreparedTask(task, problem=task.problem)
        if task.problem
        else await prepare_task(tester, task)
    )
    if prepared.groups:
        states = list(prepared.groups[0].untouched.tests.values())
        passed, skipped = states.count("passed"), states.count("skipped")
        proof.untouched = passed, len(states) - passed - skipped, skipped
    if cause := prepared.problem or prepared.unavailable:
        proof.faults.append(cause if task.problem else cause[0].upper() + cause[1:])
        return proof
    proof.blind_spots = prepared.remarks
    solution = prepared.solution
    try:
        if cause := await tester.try_solution_on_own_suite(prepared):
            proof.faults.append(f"The repo's own tests can't run with its solution. {cause}")
            return proof
        varying = await tester.repeat(prepared, repeats)
        if solution is not None and hunks:
            await _unnoticed(tester, proof, prepared, solution)
    except WorkerFailed as error:
        proof.faults.append(str(error))
        return proof
    proof.targets = tuple(sorted(targets(prepared)))
    if varying:
        proof.faults.append(f"The result of {_some(varying)} changes from run to run.")
    if others := prepared.flaky - varying:
        proof.remarks.append(f"Left out as flaky: {_some(others)}.")
    if solution is not None:
        proof.has_solution = True
        proof.leaks = leaks(task, solution, _context(repo, task, cache))
        _check_solution(proof, prepared)
    return proof


async def prove_all(
    tester: Tester, suite: Suite, cache: Path, repeats: int, hunks: bool, progress: Progress
) -> list[Proof]:
    for repo in suite.repos:  # a template that can't be rendered stops every task
        render_prompts(repo, [task for task in repo.tasks if not task.problem], cache)
    work = [
        prove(tester, repo, task, cache, repeats, hunks)
        for repo in suite.repos
        for task in repo.tasks
    ]
    return await all_of(work, progress, "Proving tasks")
