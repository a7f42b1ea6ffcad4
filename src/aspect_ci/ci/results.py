"""What a shard hands back. Its job ran target code, so the report trusts none of it unchecked."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from aspect_ci.ci.folder import Folder, Plan
from aspect_ci.ci.stored import EntryName
from aspect_ci.pipeline.portable import load, save
from aspect_ci.pipeline.sharded import Bill, Tested, cells_by_task, fault_in
from aspect_ci.pipeline.shards import TaskKey
from aspect_ci.pipeline.work import Work
from aspect_ci.records import Record

MAX_BYTES = 512 << 20


class Result(Record):
    tasks: tuple[Tested, ...]
    bill: Bill = Bill(spent=0)  # for agents and repair turns
    outcomes: dict[EntryName, str] = {}  # new entries for the cache


@dataclass
class Gathered:
    tasks: dict[TaskKey, Tested | str] = field(default_factory=dict)  # or why there is no result
    bills: list[Bill] = field(default_factory=list)
    outcomes: dict[str, str] = field(default_factory=dict)


def _name(plan: Plan, shard: int) -> str:
    return f"{plan.id}-{shard}.json"


def save_result(folder: Folder, plan: Plan, shard: int, result: Result) -> None:
    save(folder.results / _name(plan, shard), result)


def _read(files: list[Path]) -> Result | str:
    if len(files) != 1:
        return "it left no result" if not files else "several artifacts claim to be its result"
    if files[0].is_symlink() or not files[0].is_file() or files[0].stat().st_size > MAX_BYTES:
        return f"its result is not a file of at most {MAX_BYTES >> 20} MB"
    try:
        return load(files[0], Result)
    except ValidationError as error:
        return f"its result is not valid at {error.errors()[0]['loc'][:1]}"
    except (ValueError, RecursionError):
        return "its result is not JSON"


def gather(folder: Folder, plan: Plan, work: Work) -> Gathered:
    files: dict[str, list[Path]] = {}
    # A lone artifact is extracted without a folder of its own.
    for file in (*folder.results.glob("*.json"), *folder.results.glob("*/*.json")):
        files.setdefault(file.name, []).append(file)
    cells, found = cells_by_task(work), Gathered()
    interactive = any(model.interactive for model in work.suite.models)
    for number, shard in enumerate(plan.shards, 1):
        result = _read(files.get(_name(plan, number), []))
        if isinstance(result, Result):
            result = fault_in(result.tasks, {key: cells[key] for key in shard.tasks}) or result
        if isinstance(result, str):
            reason = f"shard {number} is lost: {result}. Re-run the failed jobs"
            found.tasks |= dict.fromkeys(shard.tasks, reason)
            bill = Bill(spent=None)
        else:
            found.tasks |= {(tested.task.repo, tested.task.id): tested for tested in result.tasks}
            found.outcomes |= result.outcomes
            bill = result.bill
        if interactive:
            found.bills.append(bill)
    return found
