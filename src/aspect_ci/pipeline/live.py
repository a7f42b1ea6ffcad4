"""Asks for cells and scores them in one place, as agents and repair turns need."""

from collections.abc import AsyncIterator, Iterable
from dataclasses import replace
from pathlib import Path

from aspect_ci.agents.arrival import lines_of, marks
from aspect_ci.answers import Asker, Request
from aspect_ci.common.concurrent import Counted
from aspect_ci.common.errors import InputError
from aspect_ci.common.progress import Progress
from aspect_ci.common.store import digest, write_atomically
from aspect_ci.pipeline.evaluate import Scored, evaluate
from aspect_ci.pipeline.work import Work
from aspect_ci.records.answer import AgentWork, Answer
from aspect_ci.records.base import CellId
from aspect_ci.records.run import Cell
from aspect_ci.testing import Baseline, Tester


async def ask_and_evaluate(
    work: Work,
    tester: Tester,
    baselines: Iterable[Baseline],
    requests: list[Request],
    asker: Asker,
    progress: Progress,
    out: Path | None,
) -> list[Scored]:
    """Does any subset of `work.requests`, within the asker's budget.

    `baselines` are those of the requests' tasks. `out` is the run's folder, for transcripts.
    """
    agents = dict.fromkeys(request.model for request in requests if request.model.agent)
    if not agents:
        return await evaluate(tester, baselines, requests, asker.answers(requests), progress, asker)
    if not tester.sandboxed:
        raise InputError(
            f"{next(iter(agents)).label}: an agent never runs outside the sandbox, where it could "
            "read the key and the hidden tests. Run without --no-sandbox."
        )
    from aspect_ci.pipeline.agent_cells import AgentRuns

    # Agents load the machine, and a break has to repeat with the machine to itself.
    counted, answers = Counted(progress, "Agents at work", len(requests)), []
    async for pair in asker.answers(requests, AgentRuns(work, tester, agents)):
        answers.append(pair)
        counted.one_more()

    async def again() -> AsyncIterator[tuple[Request, Answer]]:
        for pair in answers:
            yield pair

    left = {request.cell: answer.work for request, answer in answers if answer.work}
    scored = await evaluate(tester, baselines, requests, again(), progress, asker)
    return [
        replace(task, cells=[_watched(work, cell, left.get(cell.id), out) for cell in task.cells])
        for task in scored
    ]


def _watched(work: Work, cell: Cell, left: AgentWork | None, out: Path | None) -> Cell:
    """Adds what the relay saw."""
    if left is None:
        return cell
    update: dict[str, object] = {}
    if cell.status != "missing":
        seen, unseen, shared = set(left.seen), set(left.unseen), _in_other_arms(work, cell.id)
        update["kb_seen"] = bool(seen) if seen or unseen else None
        update["change_seen"] = bool(seen - shared) if (seen | unseen) - shared else None
    if out:
        name = f"{cell.arm}.{cell.sample}.{digest(cell.model)[:8]}.json"
        update["transcript"] = path = f"transcripts/{cell.repo}/{cell.task}/{name}"
        write_atomically(out / path, left.transcript.encode())
    return cell.model_copy(update=update)


def _in_other_arms(work: Work, cell: CellId) -> set[str]:
    """The KB lines of the arms that this cell's arm is compared with."""
    [repo] = (repo for repo in work.suite.repos if repo.name == cell.repo)
    first, *later = (arm.name for arm in repo.arms)
    others = later if cell.arm == first else [first]
    placements = [work.briefs[cell._replace(arm=arm)].placement for arm in others]
    return set(marks(lines_of(p.files[path] for p in placements for path in p.kb)))
