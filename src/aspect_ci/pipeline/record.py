"""Builds the run record from what each task came to."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, Literal

from pydantic import NonNegativeFloat

from aspect_ci import __version__
from aspect_ci.common.errors import InputError
from aspect_ci.common.store import digest
from aspect_ci.edits import diff_texts
from aspect_ci.records.answer import total_cost
from aspect_ci.records.base import Record, TaskKey
from aspect_ci.records.run import ArmRecord, Cell, RepoRecord, RuleResult, Run, TaskRecord
from aspect_ci.records.suite import Arm, Repo, Suite

if TYPE_CHECKING:
    from aspect_ci.pipeline.plan import Plan

_MOST_NAMES = 5


class TaskResult(Record):
    task: TaskRecord
    problem: str = ""  # why it is left out
    notes: tuple[str, ...] = ()
    cells: tuple[Cell, ...] = ()

    @property
    def key(self) -> TaskKey:
        return self.task.repo, self.task.id


class Bill(Record):
    spent: NonNegativeFloat | None = None
    notes: tuple[str, ...] = ()


def empty_run(
    suite: Suite, outcome: Literal["ran", "unchanged", "not_run"], notes: Iterable[str] = ()
) -> Run:
    return Run(
        version=__version__,
        created=suite.loaded,
        suite=suite.name,
        commit=suite.commit,
        base=suite.base,
        outcome=outcome,
        notes=tuple(dict.fromkeys([*suite.notes, *notes])),
        spent=None if outcome == "ran" else 0,
        added_tokens=dict(suite.added_tokens),
        stale=suite.stale,
    )


def build_run(plan: "Plan", results: Iterable[TaskResult], bills: Sequence[Bill]) -> Run:
    """The same record, whatever order the results come in."""
    from aspect_ci.compare import conclude

    suite, by_task = plan.suite, {result.key: result for result in results}
    ordered = [by_task[key] for key in plan.tasks]
    by_id = {cell.id: cell for result in ordered for cell in result.cells}
    keys: dict[str, str] = {}
    cells = []
    for request in plan.requests:
        if cell := by_id.get(request.cell):
            pieces = request.prompt.shared, request.prompt.rest
            keys |= {text: digest(text) for text in pieces if text not in keys}
            cells.append(cell.model_copy(update={"prompt": tuple(keys[text] for text in pieces)}))
    notes = left_out_notes(plan, ordered)
    notes += [note for result in ordered for note in result.notes]
    notes += [note for bill in bills for note in bill.notes]
    about = {"spent": total_cost([bill.spent for bill in bills]), "edits": dict(plan.edits)}
    if not plan.requests:
        return empty_run(suite, "not_run", notes).model_copy(update=about)
    found = about | {
        "choice": plan.choice,
        "pooled": plan.pooled,
        "rules": tuple(_rule_records(suite)),
        "repos": tuple(map(_repo_record, suite.repos)),
        "arms": tuple(_arm_record(suite, repo, arm) for repo in suite.repos for arm in repo.arms),
        "contrasts": suite.contrasts,
        "tasks": tuple(_task_record(plan, result) for result in ordered if not result.problem),
        "cells": tuple(cells),
        "texts": {key: text for text, key in keys.items()},
    }
    return conclude(empty_run(suite, "ran", notes).model_copy(update=found))


def left_out_notes(plan: "Plan", results: Iterable[TaskResult]) -> list[str]:
    """Raises InputError if every task of a repo is left out."""
    problems = {result.key: result.problem for result in results if result.problem}
    tasks: dict[tuple[str, str], list[str]] = {}
    for (repo, task), problem in problems.items():
        tasks.setdefault((repo, problem), []).append(task)
    lines = {}
    for (repo, problem), ids in tasks.items():
        more = f" and {len(ids) - _MOST_NAMES} more" if len(ids) > _MOST_NAMES else ""
        lines[f"{repo}/{', '.join(ids[:_MOST_NAMES])}{more}: {problem}"] = repo
    usable = {repo for repo, _ in plan.tasks.keys() - problems.keys()}
    if fatal := [line for line, repo in lines.items() if repo not in usable]:
        raise InputError(
            "\n".join([f"No task of {lines[fatal[0]]} can be scored.", *fatal[:_MOST_NAMES]])
        )
    return [f"Left out {line}" for line in lines]


def _task_record(plan: "Plan", result: TaskResult) -> TaskRecord:
    role = {"probe": plan.tasks[result.key].is_probe, "guard": result.key in plan.guards}
    return result.task.model_copy(update=role)


def _rule_records(suite: Suite) -> Iterator[RuleResult]:
    """Without counts or findings, which `compare` adds."""
    from aspect_ci.pipeline.rule_checks import rule_change

    for repo, contrast in product(suite.repos, suite.contrasts):
        for rule in repo.rules:
            change = rule_change(repo, rule, contrast)
            for label in (model.label for model in suite.models):
                agents = all(suite.arm_models[label, arm].agent for arm in contrast.arms)
                yield RuleResult(
                    repo=repo.name,
                    id=rule.id,
                    says=rule.says,
                    model=label,
                    a=contrast.a,
                    b=contrast.b,
                    change=change,
                    check=rule.check_in_words,
                    needs_agent=rule.about_process and not agents,
                )


def _texts(arm: Arm) -> dict[str, str]:
    from aspect_ci.prompts import default_template

    generated = {"(generated KB)": "Built for each task at its starting commit.\n"}
    template = {"(template)": (arm.template or default_template()).text}
    files = {**arm.kb, **arm.imported, **arm.scripts}
    return {**files, **(generated if arm.generated else {}), **template}


def _arm_record(suite: Suite, repo: Repo, arm: Arm) -> ArmRecord:
    texts = _texts(arm)
    against = next((c.a for c in suite.contrasts if c.b == arm.name), arm.name)
    models = {model.label: suite.arm_models[model.label, arm.name] for model in suite.models}
    return ArmRecord(
        repo=repo.name,
        name=arm.name,
        kb_files=tuple(arm.kb),
        kb_digest=digest([*arm.kb.items(), *arm.imported.items()], arm.generated),
        template_digest=digest(texts["(template)"]),
        diff=diff_texts(_texts(repo.arm(against)), texts),
        models={
            label: f"{model.label}, effort {model.effort}" if model.effort else model.label
            for label, model in models.items()
            if arm.model
        },
    )


def _repo_record(repo: Repo) -> RepoRecord:
    code = {p: blob for p, blob in repo.tree.blobs.items() if p not in repo.hidden_from_layout}
    return RepoRecord(name=repo.name, commit=repo.tree.commit, digest=digest(code))
