"""Lines up two versions of a file. difflib can take cubic time; this takes linear time."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

_EFFORT = 4_000_000


class Span(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def changed_spans(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Span]:
    """The fewest changes that turn `old` into `new`, or nearly so if very many lines moved."""
    shared = set(old).intersection(new)
    in_old = [index for index, line in enumerate(old) if line in shared]
    in_new = [index for index, line in enumerate(new) if line in shared]
    kept = _common([old[index] for index in in_old], [new[index] for index in in_new])
    spans, i, j = [], 0, 0
    for next_i, next_j in [*((in_old[x], in_new[y]) for x, y in kept), (len(old), len(new))]:
        if next_i > i or next_j > j:
            spans.append(Span(i, next_i, j, next_j))
        i, j = next_i + 1, next_j + 1
    return spans


def _common(a: list[Hashable], b: list[Hashable]) -> Iterator[tuple[int, int]]:
    """Myers' search, which settles for its best path so far whenever it gets `depth` edits deep."""
    depth = max(8, min(1024, _EFFORT // (len(a) + len(b) + 1)))
    x = y = 0
    while x < len(a) and y < len(b):
        x, y, run = _search(a, b, x, y, depth)
        runs = []
        while run:
            runs.append(run)
            run = run.before
        for run in reversed(runs):
            yield from ((run.x + step, run.y + step) for step in range(run.length))


class _Run(NamedTuple):
    """Equal lines from `a[x]` and `b[y]` on."""

    x: int
    y: int
    length: int
    before: "_Run | None"


def _search(
    a: list[Hashable], b: list[Hashable], x: int, y: int, depth: int
) -> tuple[int, int, _Run | None]:
    starts: dict[int, tuple[int, _Run | None]] = {x - y: (x, None)}  # by diagonal
    end_x, end_y = len(a), len(b)
    best: tuple[int, int, _Run | None] = (x, y, None)
    for _ in range(depth):
        following: dict[int, tuple[int, _Run | None]] = {}
        for diagonal, (start, run) in starts.items():
            x, y = start, start - diagonal
            while x < end_x and y < end_y and a[x] == b[y]:
                x, y = x + 1, y + 1
            if x > start:
                run = _Run(start, start - diagonal, x - start, run)
            if x == end_x and y == end_y:
                return x, y, run
            if x + y > best[0] + best[1]:
                best = (x, y, run)
            if y < end_y and following.get(diagonal - 1, (-1,))[0] < x:
                following[diagonal - 1] = (x, run)
            if x < end_x and following.get(diagonal + 1, (-1,))[0] <= x:
                following[diagonal + 1] = (x + 1, run)
        starts = following
    return best
