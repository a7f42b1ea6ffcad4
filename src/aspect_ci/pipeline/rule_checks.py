"""Checks an answer against its repo's rules: by pattern, by a command, or through the judge."""

import asyncio
import re
import shlex
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property

from aspect_ci.answers import Request
from aspect_ci.common.store import digest
from aspect_ci.common.text import decode, read_text
from aspect_ci.edits import describe
from aspect_ci.pipeline.plan import Plan
from aspect_ci.records.answer import Answer, Change, Unusable
from aspect_ci.records.base import JUDGE_FILE, CellId
from aspect_ci.records.rules import ActiveRule
from aspect_ci.records.run import Contrast, RuleChange
from aspect_ci.records.suite import Files, Repo, Task
from aspect_ci.rules import judge
from aspect_ci.rules.checks import (
    FOLLOWED,
    NOT_EXERCISED,
    Checked,
    check,
    combined,
    files_concerned,
)
from aspect_ci.rules.evidence import Evidence, added_blocks
from aspect_ci.rules.patterns import BadPattern
from aspect_ci.rules.quotes import change_of
from aspect_ci.sandbox.workers import WorkerFailed
from aspect_ci.testing import Tester

_COULD_NOT_RUN = (124, 126, 127, 137)  # a shell's exit codes: out of time, not found, killed


class Unchecked(Exception):
    """A check gave no result, so the answer does not count for its rule."""


def rule_change(repo: Repo, rule: ActiveRule, contrast: Contrast) -> RuleChange:
    first, second = map(repo.arm, contrast.arms)
    texts = ([*arm.kb.values(), *arm.imported.values()] for arm in (first, second))
    return change_of(rule, *texts)


def _rules(plan: Plan, cell: CellId) -> list[ActiveRule]:
    """The reader's judged rules cost a call each, so they are checked on a few cells only."""
    [repo] = (repo for repo in plan.suite.repos if repo.name == cell.repo)
    return [
        rule
        for rule in repo.rules
        if not rule.judge or rule.written or (cell.task in rule.tasks and plan.is_first(cell))
    ]


def judged_rules(plan: Plan, cell: CellId) -> list[ActiveRule]:
    return [rule for rule in _rules(plan, cell) if rule.judge]


@dataclass(frozen=True)
class Submission:
    """An answer's whole change, with the edits to tests that scoring drops."""

    task: Task
    cell: CellId
    answer: Answer
    edit: Change | Unusable

    @property
    def files(self) -> Files:
        return self.edit.whole if isinstance(self.edit, Change) else {}

    @cached_property
    def evidence(self) -> Evidence:
        tree, work = self.task.tree, self.answer.work

        def before(path: str) -> str:
            file = tree.path / path
            return read_text(file) if path in tree.blobs and not file.is_symlink() else ""

        texts = {path: (before(path), decode(data or b"")) for path, data in self.files.items()}
        added = added_blocks(texts)
        return Evidence(added, work.commands, work.skills) if work else Evidence(added)

    @cached_property
    def diff(self) -> str:
        return describe(self.files, self.task.tree.path).diff

    def judge_request(self, plan: Plan, rule: ActiveRule) -> Request | None:
        """None if the answer can't exercise the rule. Equal answers share a request."""
        if files_concerned(rule, self.evidence) is None or not plan.suite.judge:
            return None
        if len(self.diff) > judge.MAX_DIFF:
            raise Unchecked(f"a diff of more than {judge.MAX_DIFF:,} characters is not judged")
        prompt = judge.judge_prompt(rule, self.task.description, self.diff, self.evidence)
        name = f"{JUDGE_FILE}{digest(prompt.text)[:12]}"
        cell = CellId(self.cell.repo, self.cell.task, plan.suite.judge.label, name, 1)
        return Request(cell, plan.suite.judge, prompt)

    def judge_requests(self, plan: Plan) -> list[Request]:
        found = []
        for rule in judged_rules(plan, self.cell):
            try:
                found.append(self.judge_request(plan, rule))
            except (Unchecked, BadPattern):
                continue  # scoring says so
        return list(filter(None, found))


class RuleChecker:
    def __init__(
        self, plan: Plan, ask: Callable[[Request], Awaitable[Answer]], tester: Tester
    ) -> None:
        self._plan, self._ask, self._tester = plan, ask, tester
        self._too_slow: set[tuple[str, str]] = set()
        self.notes: dict[str, None] = {}

    async def results(self, submission: Submission) -> dict[str, Checked]:
        if submission.answer.ending == "missing":
            return {}
        rules = _rules(self._plan, submission.cell)
        found = await asyncio.gather(*(self._checked(rule, submission) for rule in rules))
        return {rule.id: one for rule, one in zip(rules, found, strict=True) if one}

    async def _checked(self, rule: ActiveRule, submission: Submission) -> Checked | None:
        key = submission.cell.repo, rule.id
        try:
            if key in self._too_slow:
                return None
            if rule.judge:
                return await self._judged(rule, submission)
            results = [check(rule, submission.evidence)]
            if rule.command and (paths := files_concerned(rule, submission.evidence)):
                ran = command_result(self._tester, rule, submission.task, submission.files, paths)
                results.append(await ran)
            return combined(results)
        except (BadPattern, Unchecked, WorkerFailed) as error:
            if isinstance(error, BadPattern):
                self._too_slow.add(key)
            # What stops the judge stops it for every rule, and is said once.
            judge_failed = rule.judge and isinstance(error, Unchecked)
            which = "a judged rule" if judge_failed else f"the rule {rule.id}"
            self.notes[f"Some answers do not count for {which}: {error}."] = None
            return None

    async def _judged(self, rule: ActiveRule, submission: Submission) -> Checked:
        if not (request := submission.judge_request(self._plan, rule)):
            return NOT_EXERCISED
        reply = await self._ask(request)
        if reply.ending == "missing":
            raise Unchecked("the judge did not answer")
        if not (found := judge.judgement(reply.text, submission.diff, submission.evidence)):
            raise Unchecked("the judge gave no verdict, or quoted a line that is not there")
        return found


async def command_result(
    tester: Tester, rule: ActiveRule, task: Task, files: Files, paths: list[str]
) -> Checked:
    """What the command already says of the untouched files is excused."""
    template = rule.command or ""
    if not tester.sandboxed:
        raise Unchecked("its command runs only in the sandbox")

    async def run(changes: Files, names: list[str]) -> tuple[int, list[str]]:
        if not names and "{changed}" in template:
            return 0, []
        quoted = shlex.join(f"./{name}" if name.startswith("-") else name for name in names)
        code, output = await tester.run_command(
            task, changes, template.replace("{changed}", quoted)
        )
        lines = [line.strip() for line in output.splitlines() if line.strip()]
        if code in _COULD_NOT_RUN:
            raise Unchecked(f"its command could not run (exit {code}: {''.join(lines[-1:])[:100]})")
        return code, lines

    present = [path for path in paths if files[path] is not None]
    code, lines = await run(files, present)
    if not code:
        return FOLLOWED if present else NOT_EXERCISED
    code_before, before = await run({}, [path for path in present if path in task.tree.blobs])
    # Lines that name a file are findings. The rest are totals and context, which vary anyway.
    naming = [line for line in lines if any(path in line for path in paths)]
    excused = Counter(re.sub(r"\d+", "", line) for line in before if code_before)
    for line in naming or lines:
        excused[plain := re.sub(r"\d+", "", line)] -= 1
        if excused[plain] < 0:
            return Checked("violated", line)
    if not code_before:
        return Checked("violated", f"{template} exits with {code}")
    return FOLLOWED if naming else NOT_EXERCISED
