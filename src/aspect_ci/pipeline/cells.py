"""Takes each cell from its request to its score: answer, edit, tests, rules."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from aspect_ci.answers import Asker, Request, import_sdk, sdks_needed
from aspect_ci.common.concurrent import Counted, task_group
from aspect_ci.common.progress import Progress
from aspect_ci.edits import read_answer
from aspect_ci.pipeline.plan import Plan
from aspect_ci.pipeline.record import TaskResult, left_out_notes
from aspect_ci.pipeline.repairs import feedback_on, merge_tries
from aspect_ci.pipeline.rule_checks import RuleChecker, Submission
from aspect_ci.pipeline.source import AnswerSource
from aspect_ci.pipeline.untouched import prepare_tasks, scope_of
from aspect_ci.records.answer import Answer, Change, Turn, Unusable
from aspect_ci.records.base import TaskKey
from aspect_ci.records.run import Cell, TaskRecord
from aspect_ci.rules.checks import Checked
from aspect_ci.testing import PreparedTask, Score, Tester, Trial, WorkerFailed, score, task_digest

# A task without targets has no part in the verdict. One that was not tried has to count as missing.
_UNKNOWN_TARGETS = ("(unknown: this task's tests did not run)",)
_LONGEST_LINE = 300


@dataclass(frozen=True)
class _Try:
    """One answer to a cell, and how its tests went."""

    request: Request
    answer: Answer
    edit: Change | Unusable
    trial: Trial
    rules: Mapping[str, Checked] = field(default_factory=dict)


async def score_cells(
    plan: Plan,
    keys: Iterable[TaskKey] | None,
    source: AnswerSource,
    tester: Tester,
    progress: Progress,
) -> list[TaskResult]:
    """Scores the tasks of a shard, or with None all of them."""
    sdks = sdks_needed(plan.requests, plan.settings) if isinstance(source, Asker) else set()
    async with task_group() as group:
        for name in sdks:  # a second each, in which the cores would otherwise be idle
            group.create_task(asyncio.to_thread(import_sdk, name))
        tasks = (plan.tasks[key] for key in (plan.tasks if keys is None else keys))
        all_prepared = await prepare_tasks(tester, tasks, progress)
        unscored = unscorable(plan, all_prepared)
        usable = {p.task.key: p for p in all_prepared if p.task.key not in unscored}
        if keys is None:  # refuses a repo with no usable task, before anything is paid for
            left_out_notes(plan, unscored.values())
        for prepared in {p.task.repo: p for p in usable.values() if sdks}.values():
            group.create_task(tester.get_ready(prepared))

        requests = [request for request in plan.requests if request.cell.task_key in usable]
        tried: dict[TaskKey, list[list[_Try]]] = {key: [] for key in usable}
        checker = RuleChecker(plan, source.ask, tester)
        tested = Counted(progress, "Testing answers", len(requests))

        async def test(request: Request, answer: Answer) -> None:
            key = request.cell.task_key
            *earlier, last = await _tries(tester, usable[key], request, answer, source)
            submission = Submission(plan.tasks[key], request.cell, last.answer, last.edit)
            tried[key].append([*earlier, replace(last, rules=await checker.results(submission))])
            tested.one_more()

        async for request, answer in _answers(plan, requests, source, tester, progress):
            group.create_task(test(request, answer))
    # Only now, as any task's runs may show that a test which they all share is flaky.
    scored = [_score_task(plan, usable[key], tried[key], source, checker.notes) for key in usable]
    return [*unscored.values(), *scored]


def unscorable(plan: Plan, all_prepared: Iterable[PreparedTask]) -> dict[TaskKey, TaskResult]:
    """The results of the tasks whose tests can't judge an answer."""
    found = {}
    for prepared in all_prepared:
        task = prepared.task
        if prepared.unavailable:
            found[task.key] = missing_task(plan, task.key, prepared.unavailable)
        elif prepared.problem:
            record = TaskRecord(repo=task.repo, id=task.id)
            found[task.key] = TaskResult(task=record, problem=prepared.problem)
    return found


def missing_task(plan: Plan, key: TaskKey, reason: str) -> TaskResult:
    """The result of a task that could not be tried, through no fault of its own."""
    task = plan.tasks[key]
    record = TaskRecord(
        repo=task.repo,
        id=task.id,
        name=task.name,
        digest=task_digest(task),
        targets=_UNKNOWN_TARGETS,
    )
    cells = (Cell(**cell._asdict(), status="missing", reason=reason) for cell in plan.cells[key])
    return TaskResult(task=record, cells=tuple(cells))


async def _answers(
    plan: Plan,
    requests: Sequence[Request],
    source: AnswerSource,
    tester: Tester,
    progress: Progress,
) -> AsyncIterator[tuple[Request, Answer]]:
    if isinstance(source, Asker) and any(request.model.agent for request in requests):
        from aspect_ci.pipeline.agent_cells import AgentRuns

        # All agents finish first: they load the machine, and a break must repeat on a quiet one.
        counted, answers = Counted(progress, "Agents at work", len(requests)), []
        async for pair in source.answers(requests, AgentRuns(plan, tester)):
            answers.append(pair)
            counted.one_more()
        for pair in answers:
            yield pair
        return
    counted = Counted(progress, "Answers", len(requests))
    async for pair in source.answers(requests):
        counted.one_more()
        yield pair


def _may_repair(request: Request, source: AnswerSource) -> bool:
    return isinstance(source, Asker) and request.model.interactive and not request.model.agent


async def _tries(
    tester: Tester, prepared: PreparedTask, request: Request, answer: Answer, source: AnswerSource
) -> list[_Try]:
    """The first try, and then one for each repair turn that is needed."""
    tries: list[_Try] = []
    while True:
        edit = read_answer(answer, scope_of(prepared.task))
        trial = (
            Trial()
            if isinstance(edit, Unusable)
            else await tester.trial(prepared, edit.files, request.cell.sample)
        )
        tries.append(_Try(request, answer, edit, trial))
        if not _may_repair(request, source) or len(tries) == request.model.most_turns:
            return tries
        try:
            feedback = await feedback_on(tester, prepared, answer, edit)
        except WorkerFailed as failure:
            return [*tries[:-1], replace(tries[-1], trial=Trial(missing=str(failure)))]
        if not feedback:
            return tries
        turn = Turn(answer=answer.text, feedback=feedback)
        request = replace(request, history=(*request.history, turn))
        answer = await source.ask(request)


def _score_task(
    plan: Plan,
    prepared: PreparedTask,
    tried: list[list[_Try]],
    source: AnswerSource,
    notes: Iterable[str],
) -> TaskResult:
    record, scores = score(prepared, [one.trial for tries in tried for one in tries])
    in_order, cells = iter(scores), []
    for tries in tried:
        request, work = tries[0].request, tries[0].answer.work
        each = [_cell(one, next(in_order)) for one in tries]
        cell = merge_tries(each) if _may_repair(request, source) else each[0]
        if work:
            from aspect_ci.pipeline.agent_cells import with_relay_facts

            cell = with_relay_facts(plan, cell, work)
        cells.append(cell)
    return TaskResult(task=record, notes=(*prepared.notes, *notes), cells=tuple(cells))


def answer_fields(answer: Answer) -> dict[str, object]:
    """The fields of a cell that come from its answer alone."""
    return {
        "tokens": answer.usage,
        "cost": answer.cost,
        "uncached_cost": answer.uncached_cost,
        "reused": answer.reused,
        "served_by": answer.served_by,
        "answer": answer.text,
    }


def _cell(one: _Try, result: Score) -> Cell:
    answer, edit = one.answer, one.edit
    rules = {} if result.status == "missing" and isinstance(edit, Change) else one.rules
    if isinstance(edit, Unusable):
        result, edit = Score(edit.status, edit.reason), Change({})
    if answer.work and answer.work.remarks and result.status != "missing":
        result = replace(result, reason=f"{answer.work.remarks} {result.reason}".strip())
    return Cell(
        **one.request.cell._asdict(),
        **vars(result),
        **answer_fields(answer),
        lines_added=edit.lines_added,
        lines_removed=edit.lines_removed,
        files_changed=len(edit.files),
        dropped=edit.dropped,
        diff=edit.diff,
        turns=len(answer.calls),
        rules={name: found.compliance for name, found in rules.items()},
        violations={
            name: found.line[:_LONGEST_LINE] for name, found in rules.items() if found.line
        },
    )
