"""Chooses a run's cells: by the edit on a pull request, in turn at night, and within the budget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from aspect_ci.answers import Request
from aspect_ci.common.errors import InputError
from aspect_ci.common.store import digest
from aspect_ci.compare import detectable_effect
from aspect_ci.history.entry import History
from aspect_ci.pipeline.aiming import concerns
from aspect_ci.pipeline.aiming.budget import rounds_that_fit
from aspect_ci.pipeline.aiming.nights import Nights
from aspect_ci.pipeline.aiming.reading import ANY_EDIT, THE_EDIT
from aspect_ci.pipeline.aiming.rounds import (
    RULE_TASKS,
    Candidate,
    Round,
    choose,
    every_sample,
    rotation,
)
from aspect_ci.pipeline.plan import Plan, plan_every_cell
from aspect_ci.pipeline.rule_checks import rule_change
from aspect_ci.records.base import CellId, TaskKey
from aspect_ci.records.rules import ActiveRule, Edit
from aspect_ci.records.suite import Repo, Suite, Task

_JUDGED_AT_ONCE = 4  # of the reader's rules for a whole KB; nights take turns
_FRESH_SAMPLE = 6  # above any that a night or an aimed run uses
_MOST_NAMES = 3

Rounds = Mapping[str, Sequence[Round]]  # by model


def aim(plan: Plan, history: History, spent: float = 0) -> Plan:
    """`plan` has been read. The result has no cells if no task can show the edit."""
    suite = plan.suite
    reached = [r for r in suite.repos if plan.edits.get(r.name, ANY_EDIT).reach != "none"]
    repos = tuple(reached) if suite.aimed else suite.repos
    if not any(repo.tasks for repo in repos):
        return _without_cells(plan, repos)
    if plan.tasks.keys() != {task.key for repo in repos for task in repo.tasks}:
        whole = plan_every_cell(plan.project, replace(suite, repos=repos), plan.options)
        plan = replace(whole, edits=plan.edits)
    plan = replace(plan, suite=_with_judged_tasks(plan))
    suite, nights = plan.suite, None
    if suite.aimed and suite.gate:
        pooling = "samples" not in suite.explicit
        nights = Nights(plan, suite.gate.a, history if pooling else History())
        rounds, guards = _by_the_edit(plan, nights)
    else:
        rounds, guards = _every_task(plan), frozenset()

    by_cell = {request.cell: request for request in plan.requests}

    def requests(size: int) -> list[Request]:
        cells = _cells(suite, {model: found[:size] for model, found in rounds.items()})
        return [replace(by_cell[cell._replace(sample=1)], cell=cell) for cell in cells]

    sizes = _sizes(plan, rounds)
    size = rounds_that_fit(plan, sizes, requests, spent)
    place = {key: index for index, key in enumerate(plan.tasks)}
    labels = [model.label for model in suite.models]
    chosen = sorted(
        requests(size),
        key=lambda r: (place[r.cell.task_key], labels.index(r.cell.model), r.cell.sample),
    )
    aimed = replace(plan, requests=tuple(chosen), guards=guards)
    if nights:
        aimed = _with_pool(aimed, nights)
    if size < sizes[-1]:
        note = _shrunk(aimed, len(requests(sizes[-1])))
        aimed = replace(aimed, suite=replace(suite, notes=(*suite.notes, note)))
    return replace(aimed, choice=_choice(plan, aimed))


def _without_cells(plan: Plan, reached: Sequence[Repo]) -> Plan:
    suite, notes = plan.suite, list(plan.suite.notes)
    for repo in reached:
        notes.append(
            f"{suite.name}: repos.{repo.name}: has no tasks to run, and the reader wrote no "
            "probes. Make some with `aspect-ci mine`."
        )
        if not suite.base:
            raise InputError("\n".join(notes))
    return replace(plan, suite=replace(suite, notes=tuple(notes)), requests=())


def _shuffled(plan: Plan) -> list[Task]:
    """The same order for every push to a pull request, so that stored answers serve again."""
    return sorted(plan.tasks.values(), key=lambda task: digest(plan.suite.base, task.key))


def _changed_rules(suite: Suite, repo: Repo) -> list[ActiveRule]:
    """Those that this suite's models can follow at all."""
    agents = any(model.agent for model in suite.arm_models.values())
    return [
        rule
        for rule in repo.rules
        if suite.gate
        and rule_change(repo, rule, suite.gate) in ("added", "changed", "removed")
        and (agents or not rule.about_process)
    ]


def _with_judged_tasks(plan: Plan) -> Suite:
    """Settles on which tasks the judge sees each of the reader's rules."""
    tasks, repos = _shuffled(plan), []
    for repo in plan.suite.repos:
        own = [task for task in tasks if task.repo == repo.name]
        waiting = [r.id for r in repo.rules if r.judge and not (r.written or r.edited)]
        start = (plan.options.night or 0) * _JUDGED_AT_ONCE % (len(waiting) or 1)
        resting = [*waiting[start:], *waiting[:start]][_JUDGED_AT_ONCE:]
        rules = (
            rule.model_copy(
                update={"tasks": tuple(t.id for t in concerns.tasks_for(rule, own)[:RULE_TASKS])}
            )
            for rule in repo.rules
            if rule.id not in resting
        )
        repos.append(replace(repo, rules=tuple(rules)))
    return replace(plan.suite, repos=tuple(repos))


def _is_concerned(plan: Plan, task: Task) -> bool:
    edit = plan.edits[task.repo]
    return THE_EDIT in task.rules or concerns.is_concerned(task, edit)


def _by_the_edit(plan: Plan, nights: Nights) -> tuple[Rounds, frozenset[TaskKey]]:
    suite, tasks = plan.suite, _shuffled(plan)
    edits = [plan.edits[repo.name] for repo in suite.repos]
    rule_tasks = [
        [(repo.name, task) for task in rule.tasks]
        for repo in suite.repos
        for rule in _changed_rules(suite, repo)
    ]
    edit = Edit(
        kind="rules" if all(edit.kind == "rules" for edit in edits) else "rewrite",
        reach="any" if any(edit.reach != "some" for edit in edits) else "some",
    )
    concerned = {task.key for task in tasks if _is_concerned(plan, task)}
    rounds, guards = {}, frozenset[TaskKey]()
    for model in suite.models:
        candidates = [
            Candidate(
                t.key,
                t.is_probe,
                t.key in concerned,
                nights.count(t.key, model.label),
                _FRESH_SAMPLE,
            )
            for t in tasks
        ]
        found, apart = choose(candidates, rule_tasks, edit, plan.project.config.max_answers)
        if "samples" in suite.explicit or not found:
            keys = list(dict.fromkeys(one.key for one in found)) or [t.key for t in tasks]
            found = every_sample(keys, suite.samples if found else 1, task_by_task=True)
        rounds[model.label], guards = found, guards | apart
    return rounds, guards


def _every_task(plan: Plan) -> Rounds:
    suite, night = plan.suite, plan.options.night
    keys = sorted(plan.tasks, key=digest)
    if night is not None and not suite.explicit & {"samples", "full"}:
        rounds = rotation(keys, night, plan.project.config.max_answers)
    else:
        rounds = every_sample(keys, suite.samples, task_by_task="samples" in suite.explicit)
    return {model.label: rounds for model in suite.models}


def _sizes(plan: Plan, rounds: Rounds) -> Sequence[int]:
    """How many rounds a budget may leave. It takes away nothing that the user has set."""
    explicit, most = plan.suite.explicit, max(map(len, rounds.values()))
    step = plan.suite.samples if "samples" in explicit else 1
    if "tasks" in explicit:
        return [most] if "samples" in explicit else range(len(plan.tasks), most + 1)
    return range(min(step, most), most + 1, step)


def _cells(suite: Suite, rounds: Rounds) -> Iterator[CellId]:
    first = suite.gate.a if suite.gate else None
    for model, found in rounds.items():
        for (repo, task), before, after in found:
            for arm in suite.repos[0].arms:
                if sample := before if arm.name == first else after:
                    yield CellId(repo, task, model, arm.name, sample)


def _with_pool(plan: Plan, nights: Nights) -> Plan:
    assert plan.suite.gate
    first = plan.suite.gate.a
    pooled = []
    for key, cells in plan.cells.items():
        for model in dict.fromkeys(cell.model for cell in cells):
            own = [c.sample for c in cells if (c.model, c.arm) == (model, first)]
            pooled.append(nights.pooled(key, model, without_latest=1 in own))
    return replace(plan, pooled=tuple(filter(None, pooled)))


def power_of(plan: Plan) -> str:
    """What a plan can detect, as the end of a sentence."""
    suite = plan.suite
    arms = suite.gate.arms if suite.gate else (suite.repos[0].arms[0].name,)
    model = suite.models[0].label
    pooled = {(p.repo, p.task): len(p.observations) for p in plan.pooled if p.model == model}
    noise = []
    for key, cells in plan.cells.items():
        counts = [sum((c.model, c.arm) == (model, arm) for c in cells) for arm in arms]
        counts[0] += pooled.get(key, 0)
        if all(counts) and key not in plan.guards and not plan.tasks[key].is_probe:
            noise.append(sum(1 / count for count in counts) / len(counts))
    family = len(suite.models) * sum(contrast.gates for contrast in suite.contrasts) or 1
    effect = detectable_effect(len(noise), len(noise) / sum(noise), family) if noise else None
    if effect is None:
        return "is too few to detect any effect on tests"
    return f"finds an effect of {effect * 100:.0f} points four times in five"


def _shrunk(plan: Plan, wanted: int) -> str:
    return (
        f"To fit max_cost (${plan.settings.max_cost:,.2f}), the run has {len(plan.requests):,} "
        f"cells of {wanted:,}, on {len(plan.tasks):,} of its tasks. That {power_of(plan)}."
    )


def _choice(whole: Plan, plan: Plan) -> str:
    """Which tasks were chosen, and why."""
    suite = plan.suite
    pool = sum(not task.is_probe for task in whole.tasks.values())
    probes = sum(task.is_probe for task in plan.tasks.values())
    chosen = f"{len(plan.tasks) - probes:,} of {pool:,} tasks"
    if probes:
        chosen = f"{probes:,} probes and {chosen}" if pool else f"{probes:,} probes"
    if not suite.aimed:
        return (
            f"Tonight's turn: {chosen}." if plan.options.night and plan.tasks != whole.tasks else ""
        )
    for_rules = plan.tasks.keys() & {
        (repo.name, task)
        for repo in suite.repos
        for rule in _changed_rules(suite, repo)
        for task in rule.tasks
    }
    rest = [task for key, task in plan.tasks.items() if key not in for_rules]
    near = sum(_is_concerned(plan, task) for task in rest)
    names = [name for edit in plan.edits.values() for name in (*edit.paths, *edit.symbols)]
    general = any(e.reach == "any" and e.kind != "rules" for e in plan.edits.values())
    reasons = {
        "to exercise the changed rules": len(for_rules),
        f"near the edit ({', '.join(names[:_MOST_NAMES]) or 'its facts'})": near,
        "at random, as the edit can reach any" if general else "as a guard": len(rest) - near,
    }
    given = {why: n for why, n in reasons.items() if n}
    listed = ", ".join(f"{n:,} {why}" if len(given) > 1 else why for why, n in given.items())
    text = f"Chose {chosen}{':' if len(given) > 1 else ''} {listed}."
    if samples := sum(len(found.observations) for found in plan.pooled):
        text += f" The first arm also has {samples:,} answers from recent nights."
    return text
