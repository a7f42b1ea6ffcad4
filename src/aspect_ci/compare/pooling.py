"""Checks earlier nights' samples against this run's fresh answers to the same prompts."""

from aspect_ci.compare.groups import CellGroup, Measure, groups_of, observe
from aspect_ci.compare.paired import shuffle_test
from aspect_ci.records.run import Pooled, Run

_ALPHA_DRIFT = 0.01  # for each measure
# A change of model shows in the length of its answers sooner than in their scores.
_MEASURES: tuple[Measure, ...] = (lambda seen: seen.score, lambda seen: seen.output)


def trusted_pool(run: Run) -> tuple[tuple[Pooled, ...], list[str]]:
    """Without the samples of a model that has changed, and a note for each such model."""
    groups = groups_of(run.cells, run.tasks, run.pooled) if run.pooled else []
    changed = []
    for model in dict.fromkeys(earlier.model for earlier in run.pooled):
        earlier = [found for found in run.pooled if found.model == model]
        then = {name for found in earlier for name in found.served_by}
        now = {c.served_by for c in run.cells if (c.model, c.arm) == (model, earlier[0].arm)} - {""}
        if (then and now - then) or _drifted([group for group in groups if group.model == model]):
            changed.append(model)
    notes = [
        f"{model} no longer answers as it did on recent nights, so their answers were not used "
        "and few tasks could be compared. Run again after the next night, or with --full."
        for model in changed
    ]
    tasks = {(task.repo, task.id) for task in run.tasks}
    kept = (p for p in run.pooled if p.model not in changed and (p.repo, p.task) in tasks)
    return tuple(kept), notes


def _drifted(groups: list[CellGroup]) -> bool:
    sides = [
        (earlier, [observe(cell, group.record) for cell in group.scored(arm)])
        for group in groups
        for arm, earlier in group.pooled.items()
    ]
    for measure in _MEASURES:
        values = [
            tuple([value for value in map(measure, side) if value is not None] for side in both)
            for both in sides
        ]
        if shuffle_test([(then, now) for then, now in values if then and now]) <= _ALPHA_DRIFT:
            return True
    return False
