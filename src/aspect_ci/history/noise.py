"""How far a score moves when nothing has changed."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

from aspect_ci.common.store import digest
from aspect_ci.compare import ALPHA
from aspect_ci.history.entry import Entry
from aspect_ci.records.run import Noise

RECENT = 30  # runs


def _squares(values: Sequence[float]) -> float:
    mean = fmean(values)
    return math.fsum((value - mean) ** 2 for value in values)


def noise_of(entries: Sequence[Entry], like: Entry) -> tuple[Noise, ...]:
    """For each model and the tasks of `like`, from recent runs whose inputs were identical."""
    found = []
    for model, state in like.models.items():
        tasks = like.scores(model).keys()
        alike: dict[str, list[list[float]]] = {}
        for entry in entries[-RECENT:]:
            same = model in entry.models and entry.models[model].digest == state.digest
            if same and entry.fresh and entry.scale == like.scale:
                scores = entry.scores(model)
                if tasks and tasks <= scores.keys() and entry.models[model].complete:
                    runs = alike.setdefault(digest(entry.inputs(model)), [])
                    runs.append([scores[task] for task in tasks])
        if groups := [runs for runs in alike.values() if len(runs) > 1]:
            # Two runs say little through their totals, but much through each of their tasks. The
            # totals have the last word where whole nights are good or bad.
            by_task = sum(_squares(task) for runs in groups for task in zip(*runs, strict=True))
            by_run = sum(_squares(list(map(fmean, runs))) for runs in groups)
            count = sum(map(len, groups))
            variance = max(by_task / len(tasks) ** 2, by_run) / (count - len(groups))
            spread = NormalDist().inv_cdf(1 - ALPHA / 2) * math.sqrt(2 * variance)
            found.append(Noise(model=model, runs=count, spread=round(spread, 9)))
    return tuple(found)
