"""Builds the run record."""

import difflib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from aspect_ci import __version__
from aspect_ci.common.store import digest
from aspect_ci.records.run import ArmRecord, Cell, RepoRecord, Run, TaskRecord
from aspect_ci.records.suite import Arm, Repo, Suite

if TYPE_CHECKING:
    from aspect_ci.pipeline.work import Work


def without_cells(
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
    )


def _texts(arm: Arm) -> dict[str, str]:
    from aspect_ci.prompts import default_template

    generated = {"(generated KB)": "Built for each task at its starting commit.\n"}
    template = {"(template)": (arm.template or default_template()).text}
    return {**arm.kb, **arm.imported, **(generated if arm.generated else {}), **template}


def _diff(before: dict[str, str], after: dict[str, str]) -> str:
    def lines(texts: dict[str, str], name: str) -> list[str]:
        return texts.get(name, "").splitlines()

    return "".join(
        f"{line}\n"
        for name in before | after
        for line in difflib.unified_diff(
            lines(before, name),
            lines(after, name),
            f"a/{name}" if name in before else "/dev/null",
            f"b/{name}" if name in after else "/dev/null",
            lineterm="",
        )
    )


def _arm_record(repo: Repo, arm: Arm) -> ArmRecord:
    texts = _texts(arm)
    return ArmRecord(
        repo=repo.name,
        name=arm.name,
        kb_files=tuple(arm.kb),
        kb_digest=digest([*arm.kb.items(), *arm.imported.items()], arm.generated),
        template_digest=digest(texts["(template)"]),
        diff=_diff(_texts(repo.arms[0]), texts),
    )


def _repo_record(repo: Repo) -> RepoRecord:
    code = {p: blob for p, blob in repo.tree.blobs.items() if p not in repo.hidden_from_layout}
    return RepoRecord(name=repo.name, commit=repo.tree.commit, digest=digest(code))


def assemble(
    work: "Work",
    tasks: Sequence[TaskRecord],
    cells: Iterable[Cell],
    notes: Iterable[str],
    spent: float | None,
) -> Run:
    """The same record, whatever order tasks and cells come in."""
    from aspect_ci.compare import compare

    suite = work.suite
    by_id = {cell.id: cell for cell in cells}
    keys: dict[str, str] = {}
    ordered = []
    for request in work.requests:
        if cell := by_id.get(request.cell):
            pieces = request.prompt.shared, request.prompt.rest
            keys |= {text: digest(text) for text in pieces if text not in keys}
            ordered.append(cell.model_copy(update={"prompt": tuple(keys[text] for text in pieces)}))
    place = {key: index for index, key in enumerate(work.tasks)}
    tasks = sorted(tasks, key=lambda task: place[task.repo, task.id])
    return without_cells(suite, "ran", notes).model_copy(
        update={
            "spent": spent,
            "repos": tuple(map(_repo_record, suite.repos)),
            "arms": tuple(_arm_record(repo, arm) for repo in suite.repos for arm in repo.arms),
            "tasks": tuple(tasks),
            "cells": tuple(ordered),
            "comparisons": compare(ordered, tasks, [arm.name for arm in suite.repos[0].arms]),
            "texts": {key: text for text, key in keys.items()},
        }
    )
