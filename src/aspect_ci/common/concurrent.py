"""Runs work side by side, so that the first failure stops the rest and is raised as itself."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Iterable
from contextlib import asynccontextmanager
from typing import TypeVar

from aspect_ci.common.progress import Progress

T = TypeVar("T")


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


class Counted:
    """One step's progress."""

    def __init__(self, progress: Progress, step: str, total: int) -> None:
        self._progress, self._step, self._total, self._done = progress, step, total, 0
        progress(step, 0, total)

    def one_more(self) -> None:
        self._done += 1
        self._progress(self._step, self._done, self._total)


async def all_of(work: Iterable[Awaitable[T]], progress: Progress, step: str) -> list[T]:
    work = list(work)
    counted = Counted(progress, step, len(work))

    async def one(item: Awaitable[T]) -> T:
        result = await item
        counted.one_more()
        return result

    async with task_group() as group:
        started = [group.create_task(one(item)) for item in work]
    return [item.result() for item in started]
