"""What `plan` says."""

from aspect_ci.answers import AskSettings, Request, estimate
from aspect_ci.compare import detectable_effect
from aspect_ci.pipeline.plan import Plan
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
    groups: dict[tuple[str, ...], list[Request]] = {}
    for request in plan.requests:
        groups.setdefault((request.cell.model, request.cell.repo, request.cell.arm), []).append(
            request
        )
    rows = [_row(names, requests, settings) for names, requests in groups.items()]
    rows.append(_row(("Total", "", ""), list(plan.requests), settings))
    tasks = len(plan.tasks)
    gating = len(suite.models) * sum(contrast.gates for contrast in suite.contrasts)
    effect = detectable_effect(tasks, suite.samples, gating or 1)
    size = f"Tasks: {tasks}. Samples: {suite.samples}."
    return "\n".join(
        [
            plain_table(_HEADERS, rows),
            "",
            f"Tokens and cost are estimates. The run stops asking at ${settings.max_cost:,.2f}.",
            *filter(None, map(_caveat, dict.fromkeys(suite.arm_models.values()))),
            f"{size} That is too few to detect any effect; add tasks."
            if effect is None
            else f"{size} That finds an effect of {effect * 100:.0f} points four times in five. "
            "Points are the percentage of target tests fixed, less 100 for breaking anything.",
            *suite.notes,
        ]
    )
