"""Has the reader turn the KB and its edit into rules and probes, once for each text."""

import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from aspect_ci.answers import Request
from aspect_ci.common.file_roles import is_prose
from aspect_ci.common.store import Store, digest
from aspect_ci.pipeline.aiming.concerns import NewNames, kb_text, with_places
from aspect_ci.pipeline.plan import Plan
from aspect_ci.prompts import layout
from aspect_ci.records.answer import Answer
from aspect_ci.records.base import READER_FOLDER, CellId, Record
from aspect_ci.records.rules import ActiveRule, Edit, Probe, Reading
from aspect_ci.records.suite import Repo, Task
from aspect_ci.rules.quotes import holds
from aspect_ci.rules.reader_prompt import Kb, RepoView, changed_files, edit_prompt, kb_prompt
from aspect_ci.rules.reader_reply import reading_of

Ask = Callable[[Request], Awaitable[Answer]]

ANY_EDIT = Edit(kind="rewrite", reach="any")
THE_EDIT = "(the edit)"  # in place of a rule, for a probe of the edit's facts
_VERSION = 1  # raise it when stored replies no longer suit the prompts
_ENOUGH_TASKS = 12  # a repo with fewer also runs the probes for its whole KB
_MOST_NAMES = 3


class _Reply(Record):
    text: str


@dataclass
class Reader:
    """The reader's calls for one repo."""

    plan: Plan
    repo: Repo
    ask: Ask

    def __post_init__(self) -> None:
        self.notes: list[str] = []

    @cached_property
    def view(self) -> RepoView:
        repo, tree = self.repo, self.repo.tree
        paths = tree.blobs.keys() - repo.hidden_from_layout
        files = (path for path in paths if not os.path.islink(f"{tree.path}/{path}"))
        sizes = {path: os.path.getsize(f"{tree.path}/{path}") for path in files}
        written = [rule.says for rule in repo.rules]
        return RepoView(repo.name, layout(paths), sizes, repo.tasks, written)

    async def read(self, after: Kb, before: Kb | None = None) -> Reading | None:
        """The edit from `before`, or else the whole KB. A stored reply is checked anew."""
        model, options = self.plan.suite.reader, self.plan.options
        assert model
        if before is None:
            after = {path: text for path, text in after.items() if is_prose(path) and text.strip()}
            if not after:
                return Reading()
        else:
            paths = changed_files(before, after)
            before, after = ({p: kb[p] for p in paths if p in kb} for kb in (before, after))
        store = Store(self.plan.project.cache / "answers" / "readings", _Reply)
        key = digest(_VERSION, model.label, self.repo.name, before, after, self.view.written)
        reply = None if options.answers else store.get(key)
        part, why = "kb" if before is None else "edit", ""
        if reply is None:
            view = self.view
            prompt = kb_prompt(view, after) if before is None else edit_prompt(view, before, after)
            cell = CellId(self.repo.name, READER_FOLDER, model.label, part, 1)
            answer = await self.ask(Request(cell, model, prompt))
            reply, why = _Reply(text=answer.text), answer.reason
        reading = reading_of(reply.text, self.view, after, before)
        if reading is None:
            subject = "The KB's own rules" if before is None else "The rules of this edit"
            why = why or "its reply was not the JSON that it was asked for"
            self.notes.append(f"{subject} were not checked, as the reader failed: {why}.")
        else:
            self.notes += reading.notes
            if not options.answers:
                store.put(key, reply)  # again each time, so that one in use is never swept
        return reading


async def read_kb(plan: Plan, ask: Ask) -> Plan:
    """The plan with each repo's rules and probes, and without the tasks that its edit outdates."""
    suite = plan.suite
    if not suite.reader:
        return plan
    repos, notes = [], list(suite.notes)
    edits: dict[str, Edit] = {}
    for repo in suite.repos:
        reader = Reader(plan, repo, ask)
        repo, edit = await (_with_edit(reader) if _is_edit(plan, repo) else _with_kb(reader))
        repos.append(repo)
        edits |= {repo.name: edit} if edit else {}
        notes += reader.notes
    return replace(plan, suite=replace(suite, repos=tuple(repos), notes=tuple(notes)), edits=edits)


async def with_whole_kb(plan: Plan, repo: Repo, ask: Ask, notes: list[str]) -> Repo:
    """The repo with all that the reader finds in its first arm's KB."""
    reader = Reader(plan, repo, ask)
    reading = await reader.read(kb_text(repo, repo.arms[0]))
    notes += reader.notes
    return _with_reading(plan, repo, reading)


def _is_edit(plan: Plan, repo: Repo) -> bool:
    gate = plan.suite.gate
    return bool(gate and (plan.suite.base or repo.arm(gate.a).kb))


async def _with_kb(reader: Reader) -> tuple[Repo, None]:
    repo, gate = reader.repo, reader.plan.suite.gate
    reading = await reader.read(kb_text(repo, repo.arm(gate.b) if gate else repo.arms[0]))
    if reading and len(repo.tasks) >= _ENOUGH_TASKS:
        reading = reading.model_copy(update={"probes": ()})
    return _with_reading(reader.plan, repo, reading), None


async def _with_edit(reader: Reader) -> tuple[Repo, Edit]:
    plan, repo, suite = reader.plan, reader.repo, reader.plan.suite
    assert suite.gate
    first, second = map(repo.arm, suite.gate.arms)
    before, after = kb_text(repo, first), kb_text(repo, second)
    names = NewNames(repo.tree, before, after)
    if suite.aimed:
        reader.repo = repo = _without_outdated(repo, names, reader.notes)
    reading = await reader.read(after, before) if before != after else None
    edit = with_places((reading and reading.edit) or ANY_EDIT, names, changed_files(before, after))
    templates = {arm.template and arm.template.text for arm in (first, second)}
    if len(templates) > 1 or first.generated != second.generated or len(repo.arms) > 2:
        edit = edit.model_copy(update={"kind": "rewrite", "reach": "any"})  # more than it has read
    if edit.reach == "none" and suite.aimed:
        return repo, edit
    repo = _with_reading(plan, repo, reading)
    if standing := await reader.read(before):
        # Judging every rule on every answer would cost more than the answers.
        free = (r for r in standing.rules if not r.judge and holds(after.values(), r.says))
        repo = _with_reading(plan, repo, Reading(rules=tuple(free)))
    return repo, edit


def _without_outdated(repo: Repo, names: NewNames, notes: list[str]) -> Repo:
    lacking = {task.id: name for task in repo.tasks if (name := names.lacking_in(task.tree))}
    if lacking:
        some = ", ".join(list(dict.fromkeys(lacking.values()))[:_MOST_NAMES])
        notes.append(
            f"Left out {len(lacking)} of the {len(repo.tasks)} tasks of {repo.name}: they start "
            f"from code that lacks what the edit names ({some})."
        )
    return replace(repo, tasks=tuple(task for task in repo.tasks if task.id not in lacking))


def _with_reading(plan: Plan, repo: Repo, reading: Reading | None) -> Repo:
    """A rule that the repo already has keeps its check."""
    rules, ids = list(repo.rules), {}
    for rule in reading.rules if reading else ():
        twin = next((known for known in repo.rules if _overlap(known, rule)), None)
        name = twin.id if twin else _free_name(rule.id, [known.id for known in rules])
        ids[rule.id] = name
        rules += [] if twin else [rule.model_copy(update={"id": name})]
    tasks = list(repo.tasks)
    for probe in reading.probes if reading and "tasks" not in plan.suite.explicit else ():
        name = _free_name(f"probe-{probe.id}", [task.id for task in tasks])
        tasks.append(probe_task(repo, probe, name, tuple(map(ids.__getitem__, probe.rules))))
    return replace(repo, rules=tuple(rules), tasks=tuple(tasks))


def _overlap(one: ActiveRule, other: ActiveRule) -> bool:
    return holds([one.says], other.says) or holds([other.says], one.says)


def _free_name(name: str, taken: Sequence[str]) -> str:
    return name if name not in taken else _free_name(f"{name}-2", taken)


def probe_task(repo: Repo, probe: Probe, name: str, rules: tuple[str, ...]) -> Task:
    return Task(
        repo=repo.name,
        id=name,
        file=Path(name, "task.yaml"),
        name="",
        description=probe.description,
        files=probe.files,
        expectations=(),
        tags=("probe",),
        difficulty="",
        tree=repo.tree,
        runner=repo.runner,
        hidden={},
        rules=rules or (THE_EDIT,),
    )
