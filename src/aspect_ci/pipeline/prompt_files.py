"""What `prompts` writes: each request that a run would send, given the answers so far."""

from urllib.parse import quote

from aspect_ci.answers import Request, recorded_answer
from aspect_ci.edits import read_answer
from aspect_ci.history.entry import History
from aspect_ci.pipeline.aiming import aim, read_kb
from aspect_ci.pipeline.plan import Plan
from aspect_ci.pipeline.rule_checks import Submission
from aspect_ci.pipeline.untouched import scope_of
from aspect_ci.records.answer import Answer


def _recorded(plan: Plan, request: Request) -> Answer:
    folder = plan.options.answers
    return recorded_answer(folder, request.cell) if folder else Answer(ending="missing")


async def all_requests(plan: Plan) -> tuple[Plan, list[Request]]:
    """The plan that the recorded reader leads to, and the reader's and the judge's requests."""
    asked = []

    async def ask(request: Request) -> Answer:
        asked.append(request)
        return _recorded(plan, request)

    read = await read_kb(plan, ask)
    if any(_recorded(plan, request).ending != "missing" for request in asked):
        plan = aim(read, History())
    return plan, [*asked, *judge_requests(plan)]


def judge_requests(plan: Plan) -> list[Request]:
    """For the answers that are recorded."""
    found = []
    for request in plan.requests:
        task, answer = plan.tasks[request.cell.task_key], _recorded(plan, request)
        edit = read_answer(answer, scope_of(task))
        found += Submission(task, request.cell, answer, edit).judge_requests(plan)
    return found


def prompt_files(plan: Plan, further: list[Request]) -> tuple[dict[str, str], int]:
    """Texts by path, and how many of them are prompts."""
    prompts: dict[str, str] = {}
    placed: dict[str, str] = {}
    for request in (*plan.requests, *further):
        cell = request.cell
        name = f"{cell.repo}/{cell.task}/{cell.arm}"
        if not request.model.agent:
            prompts[f"{name}.md"] = request.prompt.text
            continue
        folder = f"{name}.{quote(cell.model.replace(':', '-'), '')}"
        prompts[f"{folder}/request.md"] = request.prompt.text
        files = plan.briefs[cell].placement.files
        placed |= {f"{folder}/workspace/{path}": text for path, text in files.items()}
    return prompts | placed, len(prompts)
