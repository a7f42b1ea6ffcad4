"""Plans the screening of one repo's sections, runs it, and confirms the patch on fresh answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aspect_ci.answers import Request
from aspect_ci.common.errors import InputError
from aspect_ci.common.progress import Progress
from aspect_ci.common.store import digest
from aspect_ci.compare.groups import groups_of
from aspect_ci.compare.rule_findings import LEAST_TASKS
from aspect_ci.compare.screening import Factor, Screened, design, pairs_for, screen, still_idle
from aspect_ci.pipeline.aiming.budget import cost_of, rounds_that_fit
from aspect_ci.pipeline.aiming.concerns import NewNames, is_concerned, tasks_for, with_places
from aspect_ci.pipeline.aiming.reading import ANY_EDIT, Ask, with_whole_kb
from aspect_ci.pipeline.aiming.rounds import RULE_TASKS
from aspect_ci.pipeline.cells import score_cells
from aspect_ci.pipeline.plan import Plan, plan_cells
from aspect_ci.pipeline.record import build_run
from aspect_ci.pipeline.source import ask_with_key, bill_of, source_for
from aspect_ci.pipeline.untouched import tester_for
from aspect_ci.records.base import CellId
from aspect_ci.records.rules import ActiveRule
from aspect_ci.records.run import Contrast, Run
from aspect_ci.records.suite import Repo, Task
from aspect_ci.rules.quotes import holds
from aspect_ci.trim.sections import Section, lines_saying, sections_of, without

_CONFIRMING_SHARE = 0.2  # of the answers
_FRESH_SAMPLE = 7  # above any that another run stores
_OLDER_TREES = 4  # that are searched for names which the code once had


@dataclass(frozen=True)
class Screening:
    plan: Plan  # of the design's arms
    repo: Repo  # with its whole KB as its one arm
    sections: list[Section]
    confirming: list[Task]
    notes: list[str]

    @property
    def cost(self) -> float:
        """An estimate, with the confirming run."""
        answers = len(self.plan.requests)
        return cost_of(self.plan, self.plan.requests) * (1 + 2 * len(self.confirming) / answers)


@dataclass(frozen=True)
class Trimmed:
    screening: Screening
    results: list[Screened]
    run: Run
    kb: dict[str, str]  # without what was shown to be unneeded
    confirmation: Run | None

    @property
    def confirmed(self) -> bool:
        """Enough tasks show that the smaller KB is not worse, and something is left to drop."""
        found = self.confirmation
        return bool(
            found
            and len(found.tasks) >= LEAST_TASKS
            and found.verdict != "worse"
            and not any(c.withheld for c in found.comparisons)
            and self.kb != self.screening.repo.arms[0].kb
        )


async def plan_screening(whole: Plan, ask: Ask, most_answers: int) -> Screening:
    suite, notes = whole.suite, list[str]()
    if len(suite.repos) > 1 or len(suite.models) > 1:
        raise InputError("`trim` takes one repo and one model. Choose with --repo and --model.")
    [repo] = suite.repos
    [arm] = repo.arms
    sections = sections_of(arm.kb)
    if not sections:
        raise InputError(f"{suite.name}: repos.{repo.name}.kb: has no text to trim.")
    if suite.reader:
        repo = await with_whole_kb(whole, repo, ask, notes)
    if not repo.tasks:
        cause = (
            notes[0] if notes else "Make some with `aspect-ci mine` or `aspect-ci rules --write`."
        )
        raise InputError(f"{suite.name}: repos.{repo.name}: has no tasks or probes. {cause}")
    tasks = sorted(repo.tasks, key=lambda task: (not task.is_probe, digest(task.key)))
    rules = (
        rule.model_copy(update={"tasks": tuple(t.id for t in tasks_for(rule, tasks)[:RULE_TASKS])})
        if rule.judge
        else rule
        for rule in repo.rules
    )
    repo = replace(repo, rules=tuple(rules))
    arms = [
        replace(arm, name=name, kb=without(arm.kb, _places(sections, held)))
        for name, held in design(len(sections)).items()
    ]
    confirming = max(LEAST_TASKS, int(most_answers * _CONFIRMING_SHARE) // 2)
    pairs = pairs_for(len(tasks), max(1, most_answers // 2 - confirming), len(arms) // 2)
    cells = [
        CellId(repo.name, tasks[task].id, suite.models[0].label, arms[2 * row + side].name, 1)
        for task, row in pairs
        for side in (0, 1)
    ]
    screened = replace(repo, arms=tuple(arms), tasks=tuple(tasks[: len(pairs)]))
    plan = plan_cells(whole.project, replace(suite, repos=(screened,)), whole.options, cells)

    def first(count: int) -> Sequence[Request]:
        return plan.requests[: 2 * count]

    reserved = plan.settings.max_cost * _CONFIRMING_SHARE
    if (size := rounds_that_fit(plan, range(1, len(pairs) + 1), first, reserved)) < len(pairs):
        notes.append(f"To fit max_cost, the screening has {2 * size} answers of {len(cells)}.")
        confirming = max(LEAST_TASKS, confirming * size // len(pairs))
    plan = replace(plan, requests=tuple(first(size)))
    return Screening(plan, repo, sections, tasks[:confirming], notes)


def _places(sections: Sequence[Section], held: frozenset[int]) -> set[tuple[str, int]]:
    return {place for at, one in enumerate(sections) if at not in held for place in one.places}


def _is_untempted(repo: Repo, rule: ActiveRule) -> bool:
    """A ban with no `when` can't tell who faced the choice, so it needs tasks meant for it."""
    meant = sum(task.id in rule.tasks or rule.id in task.rules for task in repo.tasks)
    return bool(rule.forbid or rule.never_ran) and not rule.when and meant < LEAST_TASKS


def _factor(repo: Repo, section: Section) -> Factor:
    """It is stale if it names something that a task's older code has and today's code lacks."""
    text = {section.file: section.text}
    edit = with_places(ANY_EDIT, NewNames(repo.tree, {}, text), [section.file])
    trees = list({task.tree.digest: task.tree for task in repo.tasks}.values())
    older = (tree for tree in trees[:_OLDER_TREES] if tree.digest != repo.tree.digest)
    return Factor(
        rules=[rule.id for rule in repo.rules if holds([section.text], rule.says)],
        concerned={task.id for task in repo.tasks if is_concerned(task, edit)},
        stale=any(NewNames(tree, {}, text).lacking_in(repo.tree) for tree in older),
        untempted={rule.id for rule in repo.rules if _is_untempted(repo, rule)},
    )


def _smaller_kb(screening: Screening, results: Sequence[Screened]) -> dict[str, str]:
    """A harmful section goes whole. Of any other, only lines that say rules followed anyway."""
    says = {rule.id: rule.says for rule in screening.repo.rules}
    dropped: set[tuple[str, int]] = set()
    for section, result in zip(screening.sections, results, strict=True):
        if result.finding == "harmful":
            dropped |= section.places
        else:
            dropped |= lines_saying(section, [says[rule] for rule in result.idle_rules])
    return without(screening.repo.arms[0].kb, dropped)


def _confirming_plan(screening: Screening, kb: dict[str, str]) -> Plan:
    plan, [arm] = screening.plan, screening.repo.arms
    arms = arm, replace(arm, name="trimmed", kb=kb)
    repo = replace(screening.repo, arms=arms, tasks=tuple(screening.confirming))
    suite = replace(plan.suite, repos=(repo,), contrasts=(Contrast(a=arm.name, b="trimmed"),))
    sample = 1 if plan.options.answers else _FRESH_SAMPLE
    cells = [
        CellId(repo.name, task.id, suite.models[0].label, one.name, sample)
        for task in repo.tasks
        for one in arms
    ]
    return plan_cells(plan.project, suite, plan.options, cells)


async def trim(
    whole: Plan, scratch: Path, most_answers: int, progress: Progress
) -> tuple[Trimmed, list[Plan]]:
    """The result, and the plans that were run for it."""
    async with source_for(whole) as source:
        screening = await plan_screening(whole, ask_with_key(whole, source), most_answers)
        plans = [screening.plan]
        async with tester_for(whole.project, scratch, whole.options) as tester:

            async def run(plan: Plan) -> Run:
                results = await score_cells(plan, None, source, tester, progress)
                return build_run(plan, results, [bill_of(source)])

            screened = await run(screening.plan)
            factors = [_factor(screening.repo, section) for section in screening.sections]
            results = screen(groups_of(screened.cells, screened.tasks), factors)
            kb, confirmation = _smaller_kb(screening, results), None
            if kb != screening.repo.arms[0].kb:
                plans.append(_confirming_plan(screening, kb))
                confirmation = await run(plans[-1])
                kb = _smaller_kb(screening, [still_idle(r, confirmation.rules) for r in results])
    return Trimmed(screening, results, screened, kb, confirmation), plans
