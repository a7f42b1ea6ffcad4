"""Boils a run down to an entry."""

from statistics import fmean

from aspect_ci.common.store import digest
from aspect_ci.compare import cell_score
from aspect_ci.compare.groups import groups_of
from aspect_ci.history.entry import Entry, ModelState, RuleState, Samples, TaskState
from aspect_ci.records.base import Record, TaskKey
from aspect_ci.records.rules import rule_digest
from aspect_ci.records.run import Cell, Run

_MOST_REUSED = 0.2  # of a run's cells, if it is to count as a measurement of its own


class Settings(Record):
    """Digests of what the config says and a run's record does not."""

    models: dict[str, str] = {}
    runners: str = ""
    inputs: dict[tuple[TaskKey, str], str] = {}  # of the arm with the KB, by task and model
    pool: str = ""
    setup: str = ""


def _arms(run: Run) -> tuple[str, str]:
    """History follows the first contrast that gates."""
    return next(contrast.arms for contrast in run.contrasts if contrast.gates)


def _model_state(run: Run, model: str, cells: list[Cell], settings: Settings) -> ModelState:
    tasks = {(task.repo, task.id): task for task in run.tasks}
    arms = _arms(run)
    found: dict[str, dict[str, list[float]]] = {}
    for cell in cells:
        if (
            cell.arm in arms
            and (score := cell_score(cell, tasks[cell.repo, cell.task])) is not None
        ):
            found.setdefault(f"{cell.repo}/{cell.task}", {}).setdefault(cell.arm, []).append(score)
    comparison = next(c for c in run.comparisons if (c.model, c.a, c.b) == (model, *arms))
    served_by = sorted({cell.served_by for cell in cells} - {""})
    return ModelState(
        digest=digest(settings.models.get(model), max(cell.sample for cell in cells), served_by),
        served_by=tuple(served_by),
        complete=comparison.withheld != "missing" and bool(comparison.tasks or comparison.breaking),
        verdict=comparison.verdict,
        scores={
            name: (round(fmean(scores[arms[0]]), 9), round(fmean(scores[arms[1]]), 9))
            for name, scores in found.items()
            if len(scores) == 2
        },
        samples={
            group.name: Samples(inputs=inputs, observations=tuple(group.observed(arms[1])))
            for group in groups_of(cells, run.tasks)
            if (inputs := settings.inputs.get(((group.repo, group.task), model)))
        },
        rules={
            f"{rule.repo}/{rule.id}": RuleState(
                says=rule.says,
                digest=rule_digest(rule.says, rule.check),
                baseline=rule.counts[arms[0]],
                kb=rule.counts[arms[1]],
            )
            for rule in run.rules
            if (rule.model, rule.a, rule.b) == (model, *arms)
        },
    )


def entry_of(run: Run, settings: Settings, workflow: str, url: str = "") -> Entry:
    """The run has at least two arms."""
    by_model: dict[str, list[Cell]] = {}
    for cell in run.cells:
        by_model.setdefault(cell.model, []).append(cell)
    second = _arms(run)[1]
    return Entry(
        version=run.version,
        created=run.created,
        workflow=workflow,
        url=url,
        commit=run.commit,
        spent=run.spent,
        scale=run.scale,
        pool=settings.pool,
        setup=settings.setup,
        fresh=fmean(cell.reused for cell in run.cells) <= _MOST_REUSED,
        kb=digest([(a.repo, a.kb_digest, a.template_digest) for a in run.arms if a.name == second]),
        code=digest([(repo.name, repo.digest) for repo in run.repos], settings.runners),
        tasks={
            f"{task.repo}/{task.id}": TaskState(digest=task.digest, flaky=len(task.flaky))
            for task in run.tasks
        },
        models={name: _model_state(run, name, cells, settings) for name, cells in by_model.items()},
    )
