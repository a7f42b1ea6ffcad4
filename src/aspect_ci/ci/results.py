"""What a shard hands back. Its job ran target code, so the report trusts none of it unchecked."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from aspect_ci.ci.cache import EntryName, entries_since
from aspect_ci.ci.folder import Folder, Plan
from aspect_ci.ci.shard import OwnShard
from aspect_ci.common.json_files import load, save
from aspect_ci.pipeline.sharded import Bill, Tested, cells_by_task, fault_in
from aspect_ci.pipeline.work import Work
from aspect_ci.records.base import Record, TaskKey

R = TypeVar("R", bound=Record)
MAX_BYTES = 512 << 20
# upload-artifact fails on these characters in a path, and leaves out a name that starts with a dot.
_NOT_IN_ARTIFACTS = re.compile(r'["<>:|*?\r\n=]|(?<=/)\.')


class Result(Record):
    tasks: tuple[Tested, ...]
    outcomes: dict[EntryName, str] = {}  # new entries for the cache
    bill: Bill = Bill(spent=0)  # the rest is for agents and repair turns
    transcripts: dict[str, str] = {}


class _Paid(Record):
    answers: dict[EntryName, str]


@dataclass
class Gathered:
    tasks: dict[TaskKey, Tested | str] = field(default_factory=dict)  # or why there is no result
    bills: list[Bill] = field(default_factory=list)
    outcomes: dict[str, str] = field(default_factory=dict)
    transcripts: dict[str, str] = field(default_factory=dict)


def save_result(shard: OwnShard, result: Result) -> None:
    folder, plan = shard.folder, shard.plan
    outcomes = entries_since(folder.outcome_store, plan.run.created)
    file = folder.results / f"{plan.id}-result-{shard.number}.json"
    save(file, result.model_copy(update={"outcomes": outcomes}))


def save_paid_answers(shard: OwnShard) -> None:
    """A shard's job may not use the cache, so the report's job stores these."""
    folder, plan = shard.folder, shard.plan
    if plan.inputs.service:
        paid = _Paid(answers=entries_since(folder.answer_store, plan.run.created))
        save(folder.results / f"{plan.id}-answers-{shard.number}.json", paid)


def _files(folder: Folder, name: str) -> list[Path]:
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


def paid_answers(folder: Folder, plan: Plan) -> dict[str, str]:
    found = (_read(file, _Paid) for file in _files(folder, f"{plan.id}-answers-*.json"))
    return dict(pair for paid in found if isinstance(paid, _Paid) for pair in paid.answers.items())


def _result(folder: Folder, plan: Plan, number: int) -> Result | str:
    files = _files(folder, f"{plan.id}-result-{number}.json")
    if len(files) > 1:
        return "several artifacts claim to be its result"
    return _read(files[0], Result) if files else "it left no result"


def _artifact_path(path: str) -> str:
    return _NOT_IN_ARTIFACTS.sub(lambda found: f"={ord(found[0]):02X}", path)


def _with_artifact_paths(tested: Tested) -> Tested:
    cells = (
        cell.model_copy(update={"transcript": _artifact_path(cell.transcript)})
        for cell in tested.cells
    )
    return tested.model_copy(update={"cells": tuple(cells)})


def gather(folder: Folder, plan: Plan, work: Work) -> Gathered:
    cells, found = cells_by_task(work), Gathered()
    for number, shard in enumerate(plan.shards, 1):
        result = _result(folder, plan, number)
        if isinstance(result, Result):
            result = fault_in(result.tasks, {key: cells[key] for key in shard.tasks}) or result
        if isinstance(result, str):
            reason = f"shard {number} is lost: {result}. Re-run the failed jobs"
            found.tasks |= dict.fromkeys(shard.tasks, reason)
            found.bills += [Bill(spent=None)] if plan.live else []
            continue
        tasks = map(_with_artifact_paths, result.tasks) if plan.live else result.tasks
        found.tasks |= {tested.key: tested for tested in tasks}
        found.outcomes |= result.outcomes
        if plan.live:
            named = {cell.transcript for tested in result.tasks for cell in tested.cells} - {""}
            found.transcripts |= {_artifact_path(p): result.transcripts.get(p, "") for p in named}
            found.bills.append(result.bill)
    return found
