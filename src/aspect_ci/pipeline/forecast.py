"""What `plan` says."""

from collections import Counter
from dataclasses import replace

from aspect_ci.answers import AskSettings, Request, estimate
from aspect_ci.history.entry import History
from aspect_ci.pipeline.aiming import aim, read_kb
from aspect_ci.pipeline.aiming.aim import power_of
from aspect_ci.pipeline.aiming.budget import judging_cost
from aspect_ci.pipeline.plan import Plan
from aspect_ci.records.answer import Answer
from aspect_ci.records.model import ModelSpec
from aspect_ci.report.tables import plain_table

_HEADERS = ("Model", "Repo", "Arm", "Cells", "Stored", "Calls", "Tokens in", "Tokens out", "Cost")


def _row(names: tuple[str, ...], requests: list[Request], settings: AskSettings) -> list[object]:
    found = estimate(requests, settings)
    counts = (len(requests), found.cached, found.calls, found.input_tokens, found.output_tokens)
    cost = "unknown" if found.cost is None else f"${found.cost:,.2f}"
    return [*names, *(f"{count:,}" for count in counts), cost]


def _caveat(model: ModelSpec) -> str:
    if model.agent:
        return (
            f"{model.label} decides how many calls it makes, so its figures are rough. A cell ends "
            f"after {model.most_turns} calls or ${model.max_cost:,.2f}."
        )
    if model.interactive:
        return f"The figures of {model.label} are for first tries; repair turns come on top."
    return ""


def forecast(plan: Plan) -> str:
    suite, settings = plan.suite, plan.settings
    if not suite.repos:
        return "\n".join(["No KB or template changed, so there is nothing to run.", *suite.notes])
    if not plan.requests:
        summaries = (edit.summary for edit in plan.edits.values() if edit.reach == "none")
        return "\n".join(["There is no task to run for this edit.", *summaries, *suite.notes])
    groups: dict[tuple[str, ...], list[Request]] = {}
    for request in plan.requests:
        groups.setdefault((request.cell.model, request.cell.repo, request.cell.arm), []).append(
            request
        )
    rows = [_row(names, requests, settings) for names, requests in groups.items()]
    rows.append(_row(("Total", "", ""), list(plan.requests), settings))
    judging = judging_cost(plan, plan.requests)
    samples = max(Counter(request.cell[:4] for request in plan.requests).values())
    lines = [
        f"Tokens and cost are estimates. The run stops asking at ${settings.max_cost:,.2f}.",
        f"The judge's calls add about ${judging:,.2f}." if judging else "",
        *map(_caveat, dict.fromkeys(suite.arm_models.values())),
        plan.choice,
        f"Tasks: {len(plan.tasks)}. Samples: {samples}. That {power_of(plan)}. Points are the "
        "percentage of target tests fixed, and 0 for breaking anything.",
        *suite.notes,
    ]
    return "\n".join([plain_table(_HEADERS, rows), "", *filter(None, lines)])


async def preview(plan: Plan, history: History) -> Plan:
    """The plan as far as stored readings settle it. No model is called."""
    unread: list[Request] = []

    async def ask(request: Request) -> Answer:
        unread.append(request)
        return Answer(ending="missing")

    read = await read_kb(plan, ask)
    cost = estimate(unread, plan.settings).cost
    if unread:
        price = "" if cost is None else f", for about ${cost:,.2f}"
        note = (
            f"The reader has yet to read this KB{price}. It may choose fewer tasks, and add probes."
        )
        read = replace(read, suite=replace(read.suite, notes=(*plan.suite.notes, note)))
        if not read.tasks:
            return read
    return aim(read, history, cost or 0)
