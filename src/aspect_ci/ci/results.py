"""What a shard hands back. Its job ran target code, so the report trusts none of it unchecked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from aspect_ci.ci.cache import EntryName, entries_since
from aspect_ci.ci.folder import JobFolder, Manifest
from aspect_ci.ci.shard import OwnShard
from aspect_ci.common.errors import Unavailable
from aspect_ci.common.json_files import load, save
from aspect_ci.pipeline.cells import answer_fields, missing_task
from aspect_ci.pipeline.plan import Plan
from aspect_ci.pipeline.record import Bill, TaskResult
from aspect_ci.records.answer import Answer
from aspect_ci.records.base import CellId, Record, TaskKey
from aspect_ci.records.run import TaskRecord

R = TypeVar("R", bound=Record)
MAX_BYTES = 512 << 20
# upload-artifact fails on these characters in a path, and leaves out a name that starts with a dot.
_NOT_IN_ARTIFACTS = re.compile(r'["<>:|*?\r\n=]|(?<=/)\.')


class ShardResult(Record):
    tasks: tuple[TaskResult, ...]
    outcomes: dict[EntryName, str] = {}  # new entries for the cache
    bill: Bill = Bill(spent=0)  # the rest is for agents and repair turns
    transcripts: dict[str, str] = {}


class _Paid(Record):
    answers: dict[EntryName, str]


@dataclass
class Gathered:
    tasks: list[TaskResult] = field(default_factory=list)
    bills: list[Bill] = field(default_factory=list)
    outcomes: dict[str, str] = field(default_factory=dict)
    transcripts: dict[str, str] = field(default_factory=dict)


def save_result(shard: OwnShard, result: ShardResult, stage: str = "result") -> None:
    folder, manifest = shard.folder, shard.manifest
    outcomes = entries_since(folder.outcome_store, manifest.run.created)
    file = folder.results / f"{manifest.id}-{stage}-{shard.number}.json"
    save(file, result.model_copy(update={"outcomes": outcomes}))


def save_paid_answers(shard: OwnShard) -> None:
    """A shard's job may not use the cache, so the report's job stores these."""
    folder, manifest = shard.folder, shard.manifest
    if manifest.inputs.service:
        paid = _Paid(answers=entries_since(folder.answer_store, manifest.run.created))
        save(folder.results / f"{manifest.id}-answers-{shard.number}.json", paid)


def _files(folder: JobFolder, name: str) -> list[Path]:
    """A lone artifact is extracted without a folder of its own."""
    return [*folder.results.glob(name), *folder.results.glob(f"*/{name}")]


def _read(file: Path, kind: type[R]) -> R | str:
    if file.is_symlink() or not file.is_file() or file.stat().st_size > MAX_BYTES:
        return f"its result is not a file of at most {MAX_BYTES >> 20} MB"
    try:
        return load(file, kind)
    except ValidationError:
        return "its result is not valid"
    except (ValueError, RecursionError):
        return "its result is not JSON"


def paid_answers(folder: JobFolder, manifest: Manifest) -> dict[str, str]:
    found = (_read(file, _Paid) for file in _files(folder, f"{manifest.id}-answers-*.json"))
    return dict(pair for paid in found if isinstance(paid, _Paid) for pair in paid.answers.items())


def _result(
    folder: JobFolder, manifest: Manifest, number: int, stage: str = "result"
) -> ShardResult | str:
    files = _files(folder, f"{manifest.id}-{stage}-{number}.json")
    if len(files) > 1:
        return "several artifacts claim to be its result"
    return _read(files[0], ShardResult) if files else "it left no result"


def _artifact_path(path: str) -> str:
    return _NOT_IN_ARTIFACTS.sub(lambda found: f"={ord(found[0]):02X}", path)


def _checked_cells(result: TaskResult, answers: Mapping[CellId, Answer]) -> TaskResult:
    """What the asking job knows of a cell overrides what a job that ran target code says."""
    cells = []
    for cell in result.cells:
        known = answer_fields(answers[cell.id]) if cell.id in answers else {}
        cells.append(
            cell.model_copy(update=known | {"transcript": _artifact_path(cell.transcript)})
        )
    return result.model_copy(update={"cells": tuple(cells)})


def _fault_in(results: Sequence[TaskResult], wanted: Mapping[TaskKey, list[CellId]]) -> str:
    """Why this can't be what a shard with the `wanted` cells found."""
    if sorted(found.key for found in results) != sorted(wanted):
        return "it names other tasks than it was given"
    for found in results:
        expected = [] if found.problem else sorted(wanted[found.key])
        if sorted(cell.id for cell in found.cells) != expected:
            return "it names other cells than it was given"
        if not all(set(cell.fixed) <= set(found.task.targets) for cell in found.cells):
            return "it counts a test as fixed that is no target"
        place = (
            re.escape(f"transcripts/{found.task.repo}/{found.task.id}/") + r"[^/\0]{1,200}\.json"
        )
        if not all(re.fullmatch(place, cell.transcript) for cell in found.cells if cell.transcript):
            return "it puts a transcript outside its task's folder"
    return ""


def tried_results(
    folder: JobFolder, manifest: Manifest, plan: Plan
) -> tuple[tuple[TaskResult, ...], dict[str, str]]:
    """The tasks that can't be scored, and the outcomes of trying them all."""
    unscored: list[TaskResult] = []
    outcomes: dict[str, str] = {}
    for number, shard in enumerate(manifest.shards, 1):
        result = _result(folder, manifest, number, "tried")
        if isinstance(result, str):
            raise Unavailable(f"The job `try` of shard {number} is lost: {result}. Re-run it.")
        outcomes |= result.outcomes
        # Only a reason is taken from a job that ran target code.
        for found in {task.key: task for task in result.tasks if task.key in shard.tasks}.values():
            if found.problem or not found.cells:
                record = TaskRecord(repo=found.task.repo, id=found.task.id)
                unscored.append(TaskResult(task=record, problem=found.problem or "unknown"))
            else:
                unscored.append(missing_task(plan, found.key, found.cells[0].reason))
    return tuple(unscored), outcomes


def gather(folder: JobFolder, manifest: Manifest, plan: Plan) -> Gathered:
    found = Gathered(list(manifest.unscored), list(manifest.bills))
    for number, shard in enumerate(manifest.shards, 1):
        result = _result(folder, manifest, number)
        if isinstance(result, ShardResult):
            wanted = {key: plan.cells[key] for key in shard.tasks}
            result = _fault_in(result.tasks, wanted) or result
        if isinstance(result, str):
            reason = f"shard {number} is lost: {result}. Re-run the failed jobs"
            tasks = tuple(missing_task(plan, key, reason) for key in shard.tasks)
            result = ShardResult(tasks=tasks, bill=Bill(spent=None))
        answers = folder.answers(number)
        found.tasks += [_checked_cells(task, answers) for task in result.tasks]
        found.outcomes |= result.outcomes
        if manifest.live:
            named = {cell.transcript for task in result.tasks for cell in task.cells} - {""}
            found.transcripts |= {_artifact_path(p): result.transcripts.get(p, "") for p in named}
            found.bills.append(result.bill)
    return found
