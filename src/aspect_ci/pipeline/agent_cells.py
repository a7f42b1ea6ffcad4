"""Runs an agent's cell: joins its program, the sandbox and the relay, and keeps what it left."""

import asyncio
from collections import defaultdict, deque

from aspect_ci.agents.arrival import Arrival, distinctive_lines, lines_of, marks
from aspect_ci.agents.install import install
from aspect_ci.agents.presets import RELAY_PORT, variables_of
from aspect_ci.agents.program import find_program
from aspect_ci.agents.relay import Relay
from aspect_ci.agents.skills import Skill, loaded
from aspect_ci.answers import Request
from aspect_ci.answers.gateway import Gateway, NoAnswer
from aspect_ci.answers.session import Session
from aspect_ci.common.errors import InputError
from aspect_ci.common.file_roles import is_agent_code
from aspect_ci.common.store import digest, write_atomically
from aspect_ci.common.text import without_surrogates
from aspect_ci.edits.kinds import MAX_CHANGE, MAX_FILES
from aspect_ci.pipeline.aiming.concerns import tasks_for
from aspect_ci.pipeline.plan import Plan
from aspect_ci.records.answer import AgentWork, Answer, total_usage
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.run import Cell, SkillUse
from aspect_ci.sandbox.agent_host import Left, Visit
from aspect_ci.sandbox.bubblewrap import toolchain
from aspect_ci.testing import Tester, WorkerFailed

AT_ONCE = 4
_GIVE_UP_AFTER = 6  # missing cells in a row


def _stopped(relay: Relay, left: Left) -> str:
    if relay.limit:
        return f"The agent was stopped at {relay.limit}."
    if isinstance(left.ending, str):
        return f"The agent was stopped at its limit of {left.ending}."
    return f"The agent exited with {left.ending}." if left.ending else ""


def _skipped(left: Left) -> str:
    names = without_surrogates(", ".join(left.skipped[:5]))
    return names and f"Not applied, as they are no ordinary files: {names}."


def _last_lines(output: str) -> str:
    return " ".join(output.split())[-300:]


def _why_missing(relay: Relay, gateway: Gateway, left: Left) -> str:
    """An agent that fails while it is without an answer from its model has had no fair try."""
    try:
        if relay.error:
            raise relay.error
        gateway.check()
    except NoAnswer as reason:
        return str(reason)
    failed = isinstance(left.ending, int) and left.ending
    if failed and (relay.agent_hung_up or not relay.exchanges):
        said = _last_lines(left.output).rstrip(".") or "no output"
        return f"the agent exited with {left.ending} before the model had answered: {said}"
    return ""


class AgentRuns:
    def __init__(self, plan: Plan, tester: Tester) -> None:
        agents = [model for model in plan.suite.arm_models.values() if model.agent]
        if not tester.sandboxed:
            raise InputError(
                f"{agents[0].label}: an agent never runs outside the sandbox, where it could "
                "read the key and the hidden tests. Run without --no-sandbox."
            )
        self._plan, self._tester = plan, tester
        self._slots = {m: asyncio.Semaphore(m.concurrency or AT_ONCE) for m in agents}
        self._latest: dict[ModelSpec, deque[str]] = defaultdict(
            lambda: deque(maxlen=_GIVE_UP_AFTER)
        )

    async def __call__(self, request: Request, session: Session) -> Answer:
        async with self._slots[request.model]:
            reasons = self._latest[request.model]
            if len(reasons) == _GIVE_UP_AFTER and all(reasons):
                return Answer(ending="missing", reason=reasons[-1])
            try:
                answer = await self._run(request, Gateway(session))
            except WorkerFailed as failure:
                answer = Answer(ending="missing", reason=str(failure))
            reasons.append(answer.reason if answer.ending == "missing" else "")
            return answer

    async def _visit(self, request: Request) -> Visit:
        project, model = self._plan.project, request.model
        task = self._plan.tasks[request.cell.repo, request.cell.task]
        brief = self._plan.briefs[request.cell]
        files = brief.placement.files
        installed = await install(model, project.cache)
        path = (await self._tester.runner(task)).place.env["PATH"]
        program = find_program(model, self._plan.suite.scripts, installed, path, toolchain)
        return Visit(
            task=task,
            removed=brief.placement.removed,
            files=files,
            executable={
                p for p, text in files.items() if is_agent_code(p) or text.startswith("#!")
            },
            command=(*program.command, *brief.arguments),
            request=request.prompt.text,
            env=variables_of(model),
            path=program.path,
            read=program.read,
            scripts=program.scripts,
            port=RELAY_PORT,
            memory=model.memory,
            most_files=MAX_FILES,
            most_bytes=MAX_CHANGE,
        )

    async def _run(self, request: Request, gateway: Gateway) -> Answer:
        visit = await self._visit(request)
        placement = self._plan.briefs[request.cell].placement
        lines = await asyncio.to_thread(
            distinctive_lines, placement, visit.task.tree, visit.request
        )
        arrival = Arrival(lines)
        async with Relay(request.model, gateway.forward, arrival) as relay:
            left = await self._tester.host(visit, relay.watch)
        missing, stopped = _why_missing(relay, gateway, left), _stopped(relay, left)
        exchanges = relay.exchanges
        work = AgentWork(
            # Tests run with the tree's own copy of the KB, so edits to it are not of the answer.
            files=left.files and {p: d for p, d in left.files.items() if not placement.holds(p)},
            remarks=f"{stopped} {_skipped(left)}".strip(),
            calls=tuple(exchange.usage for exchange in exchanges),
            seen=marks(arrival.seen),
            unseen=marks(lines - arrival.seen),
            transcript=relay.transcript.text(missing or stopped or "Finished.", left.output),
            commands=relay.activity.commands,
            skills=loaded(relay.activity.skills, placement.skills),
        )
        said = [exchange.text for exchange in exchanges if exchange.text.strip()]
        return Answer(
            text=said[-1] if said else _last_lines(left.output),
            ending="missing" if missing else "complete",
            reason=missing,
            usage=None if missing else total_usage(work.calls),
            served_by=next((e.served_by for e in reversed(exchanges) if e.served_by), ""),
            work=work,
        )


def _is_for(plan: Plan, cell: Cell, skill: Skill) -> bool | None:
    """Whether a rule asks for the skill on this task. None if no rule names it."""
    [repo] = (repo for repo in plan.suite.repos if repo.name == cell.repo)
    rules, task = [r for r in repo.rules if r.skill in skill.names], plan.tasks[cell.id.task_key]
    return any(tasks_for(rule, [task]) for rule in rules) if rules else None


def with_relay_facts(plan: Plan, cell: Cell, work: AgentWork) -> Cell:
    """Adds which KB text and changed skills reached the model, and writes the transcript."""
    update: dict[str, object] = {}
    if cell.status != "missing":
        seen, lines = set(work.seen), {*work.seen, *work.unseen}
        here, against = plan.briefs.placement(cell.id), {}
        changed: set[str] = set()
        for other in (arm for c in plan.suite.contrasts if (arm := c.other(cell.arm))):
            there = plan.briefs.placement(cell.id._replace(arm=other))
            own = lines - set(marks(lines_of(there.texts)))
            # A change to a hook, or to when a skill is offered, acts without being quoted.
            unknown = not own or (here.wiring != there.wiring and not seen & own)
            against[other] = None if unknown else bool(seen & own)
            changed.update(n for n, skill in here.skills.items() if skill != there.skills.get(n))
        if work.skills is not None:
            update["skills"] = {
                name: SkillUse(
                    loaded=name in work.skills, wanted=_is_for(plan, cell, here.skills[name])
                )
                for name in sorted(changed)
            }
        update["kb_seen"] = bool(seen) if lines else None
        update["change_seen"] = next(iter(against.values()), update["kb_seen"])
        update["change_seen_against"] = dict(list(against.items())[1:])
    if out := plan.options.out:
        name = f"{cell.arm}.{cell.sample}.{digest(cell.model)[:8]}.json"
        update["transcript"] = path = f"transcripts/{cell.repo}/{cell.task}/{name}"
        write_atomically(out / path, work.transcript.encode())
    return cell.model_copy(update=update)
