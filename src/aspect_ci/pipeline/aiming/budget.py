"""Shrinks a plan, in whole pairs, until its estimate fits `max_cost`."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

from aspect_ci.answers import Request, estimate
from aspect_ci.pipeline.plan import Plan
from aspect_ci.pipeline.rule_checks import judged_rules
from aspect_ci.records.answer import Prompt

_HEADROOM = 0.9  # estimates are rough, and the cap is strict
_JUDGE_PROMPT = "x" * 6000  # about a rule, a request and a small diff
_JUDGE_OUTPUT = 500


def judging_cost(plan: Plan, requests: Sequence[Request]) -> float:
    calls = sum(len(judged_rules(plan, request.cell)) for request in requests)
    if not (calls and (judge := plan.suite.judge)):
        return 0
    brief = judge.model_copy(update={"max_tokens": _JUDGE_OUTPUT})
    one = Request(requests[0].cell, brief, Prompt(shared="", rest=_JUDGE_PROMPT))
    return calls * (estimate([one], plan.settings).cost or 0)


def cost_of(plan: Plan, requests: Sequence[Request]) -> float:
    """Of the models with a known price. The others have a cap of their own, in tokens."""
    by_model: dict[object, list[Request]] = {}
    for request in requests:
        by_model.setdefault(request.model, []).append(request)
    answers = sum(estimate(group, plan.settings).cost or 0 for group in by_model.values())
    return answers + judging_cost(plan, requests)


def rounds_that_fit(
    plan: Plan, sizes: Sequence[int], requests: Callable[[int], Sequence[Request]], spent: float
) -> int:
    """The largest of `sizes` that fits, or else the smallest: the cap then has the last word."""
    left = (plan.settings.max_cost - spent) * _HEADROOM
    if plan.options.answers or cost_of(plan, requests(sizes[-1])) <= left:
        return sizes[-1]
    fitting = bisect_right(sizes, left, key=lambda size: cost_of(plan, requests(size)))
    return sizes[max(fitting - 1, 0)]
