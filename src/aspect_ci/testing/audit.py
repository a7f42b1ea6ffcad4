"""Checks selection against whole runs, and stops selecting for a repo where it was wrong."""

import asyncio
from collections.abc import Awaitable, Callable

from aspect_ci.common.store import digest
from aspect_ci.records.suite import Files, Task
from aspect_ci.testing.confirm import Scope
from aspect_ci.testing.scoring import PreparedTask, Trial

ONE_IN = 16


def is_audited(label: str, sample: int) -> bool:
    """The same cells in every arm and every run."""
    return int(digest(label, sample), 16) % ONE_IN == 0


def _results(prepared: PreparedTask, trial: Trial) -> set[str]:
    lost = {test for effect in trial.effects for test in effect.lost}
    return lost - prepared.flaky - prepared.broken_by_solution


class Audit:
    def __init__(self, run: Callable[[PreparedTask, Files, Scope], Awaitable[Trial]]) -> None:
        self._run = run
        self._selective: dict[str, list[tuple[PreparedTask, Files, Trial]]] = {}  # by repo
        self._distrusted: set[str] = set()

    def scope_for(self, task: Task) -> Scope:
        return "all" if task.repo in self._distrusted else "reached"

    async def trial(self, prepared: PreparedTask, files: Files, sample: int) -> Trial:
        """After a miss, the trials that this has already returned are made again, in place."""
        task = prepared.task
        trial = await self._run(prepared, files, self.scope_for(task))
        if not trial.is_selective:
            return trial
        if task.repo not in self._distrusted and not is_audited(task.label, sample):
            self._selective.setdefault(task.repo, []).append((prepared, files, trial))
            return trial
        whole = await self._run(prepared, files, "all")
        missed = _results(prepared, whole) ^ _results(prepared, trial)
        if missed and not whole.missing and task.repo not in self._distrusted:
            self._distrusted.add(task.repo)
            prepared.remarks.append(
                f"Running only the tests that an answer can reach misjudged {min(missed)}, so "
                f"{task.repo}'s cells in this job ran every test. Set `select: false` for it."
            )
            earlier = self._selective.pop(task.repo, [])
            await asyncio.gather(*(self._again(*each) for each in earlier))
        return whole

    async def _again(self, prepared: PreparedTask, files: Files, trial: Trial) -> None:
        vars(trial).update(vars(await self._run(prepared, files, "all")))
