"""Shares a run's tasks among jobs. A task is scored as a whole, so it is never split."""

import heapq
from collections.abc import Mapping, Sequence

from aspect_ci.records.base import TaskKey

MOST_SHARDS = 256  # GitHub's limit for a matrix
USUAL_SHARDS = 20  # the jobs that a free account runs at once
# A job takes about a minute to start, install and build an environment.
LEAST_SECONDS = 120


def worth_starting(seconds: Mapping[TaskKey, float]) -> int:
    return min(int(sum(seconds.values()) / LEAST_SECONDS), USUAL_SHARDS) or 1


def split(seconds: Mapping[TaskKey, float], count: int) -> list[list[TaskKey]]:
    """At most `count` of about equal time, longest first. Only short repos share a shard."""
    total = sum(seconds.values())
    repos: dict[str, list[TaskKey]] = {}
    for key in seconds:
        repos.setdefault(key[0], []).append(key)

    def length(keys: Sequence[TaskKey]) -> float:
        return sum(seconds[key] for key in keys)

    # A short repo leaves its share of the jobs to the long ones.
    short = [keys for keys in repos.values() if length(keys) * count <= total]
    pieces = {repo: 1 for repo, keys in repos.items() if keys not in short}
    kept = min(len(short), max(1, round(sum(map(length, short)) * count / (total or 1))))
    while sum(pieces.values()) + kept < count:
        divisible = [repo for repo in pieces if pieces[repo] < len(repos[repo])]
        if divisible:
            pieces[max(divisible, key=lambda repo: length(repos[repo]) / pieces[repo])] += 1
        elif kept < len(short):
            kept += 1
        else:
            break
    shards = _balanced(short, kept, seconds)
    for repo, number in pieces.items():
        shards += _balanced([[key] for key in repos[repo]], number, seconds)
    return sorted(_balanced(shards, count, seconds), key=length, reverse=True)


def _balanced(
    groups: list[list[TaskKey]], count: int, seconds: Mapping[TaskKey, float]
) -> list[list[TaskKey]]:
    """The longest group that is left goes to the shortest shard."""
    shards: list[tuple[float, int, list[TaskKey]]] = [(0, 0, []) for _ in range(count)]
    timed = [(sum(seconds[key] for key in group), group) for group in groups]
    for length, group in sorted(timed, reverse=True):
        so_far, size, keys = shards[0]
        heapq.heapreplace(shards, (so_far + length, size + len(group), keys + group))
    return [sorted(keys) for _, _, keys in shards if keys]
