"""The statistics, in sentences."""

from collections.abc import Iterable

from aspect_ci.compare.tally import Figures, Tally
from aspect_ci.compare.verdicts import verdict_of
from aspect_ci.records.run import UNUSABLE, Comparison
from aspect_ci.report import numbers
from aspect_ci.report.blocks import Code, Line, Strong
from aspect_ci.report.limits import clip
from aspect_ci.report.numbers import count, dollars, number, p_value, points

WITHHELD = {
    "missing": "too many answers are missing to judge",
    "unread": "the changed text never reached the model",
}


def name(text: str) -> Code:
    return Code(clip(text, 80))


def some(names: Iterable[str]) -> tuple[str, ...]:
    first, *rest = dict.fromkeys(names)
    if len(rest) == 1:
        return name(first), " and ", name(rest[0])
    return (name(first), f" and {len(rest):,} others") if rest else (name(first),)


def pair(tally: Tally) -> tuple[str, ...]:
    first, *later = map(name, tally.arms)
    return (later[0], " against ", first) if later else (first,)


def no_room(comparison: Comparison, tally: Tally) -> str:
    """Why the arms tie, if it is that the tasks leave no room for an effect."""
    tally = tally.by("model").get(comparison.model, tally)
    scores = {score for task in comparison.per_task for score in (task.a, task.b)}
    if scores == {1}:
        return "Both resolved every one: these tasks are too easy for this model to show an effect."
    cells = [cell for group in tally.paired for arm in tally.arms for cell in group.scored(arm)]
    if not scores or comparison.differing or any(cell.status == "resolved" for cell in cells):
        return ""
    if all(cell.status in UNUSABLE for cell in cells):
        return "No answer could be applied, so no effect could show."
    return "Neither resolved any: these tasks may be too hard for this model to show an effect."


def interval(comparison: Comparison) -> str:
    if not comparison.interval:
        return "too few tasks for an interval"
    return "95% interval " + " to ".join(map(points, comparison.interval))


def _effect_sentence(comparison: Comparison, tally: Tally) -> str:
    """With the reason for a tie, if the tasks leave no room for an effect."""
    if comparison.effect is None:
        return "No task with hidden tests was scored in both arms."
    why = no_room(comparison, tally)
    return (
        f"The score moves by {points(comparison.effect)} points ({interval(comparison)}, "
        f"{p_value(comparison.p)}). The arms differ on {comparison.differing:,} of "
        f"{count(comparison.tasks, 'task')}. {why}"
    ).strip()


def _effect(comparison: Comparison, tally: Tally) -> Line:
    if comparison.withheld:
        return Strong("No verdict"), f": {WITHHELD[comparison.withheld]}."
    text = _effect_sentence(comparison, tally)
    if comparison.effect is None or no_room(comparison, tally):
        pass
    elif comparison.verdict == "equivalent":
        text += f" Any effect is within {points(comparison.margin, sign=False)} points."
    elif comparison.verdict == "inconclusive" and comparison.detectable is not None:
        text += f" This suite can detect about {points(comparison.detectable, sign=False)} points."
    elif comparison.verdict == "inconclusive":
        text += " More tasks are needed to detect an effect."
    if shift := comparison.guards:
        guards = f"{points(shift.b - shift.a)} points ({p_value(shift.p)})"
        text += f" On {count(shift.tasks, 'other task')}, kept as a guard: {guards}."
    if (shift := comparison.breaking) and (shift.a or shift.b):
        text += f" Answers that break a test: {shift.a:.0%} → {shift.b:.0%} ({p_value(shift.p)})."
    why = ""
    if comparison.because == ("rule",):
        why = f", as a rule is followed {'more' if comparison.verdict == 'better' else 'less'}"
    return Strong(verdict_of(comparison).capitalize()), f"{why}. {text}"


def _shifts(comparison: Comparison) -> list[Line]:
    sentences = []
    for label, shift, show in (
        ("Token use", comparison.tokens, numbers.tokens),
        ("Cost", comparison.cost, dollars),
    ):
        if shift:
            moved = (
                "shows no clear change" if shift.direction == "unclear" else f"is {shift.direction}"
            )
            tasks = f"{count(shift.tasks, 'task')}, " if shift.tasks != comparison.tasks else ""
            amounts = f"{show(shift.a)} → {show(shift.b)} a task"
            if shift.direction != "unclear" and show(shift.a) == show(shift.b):
                amounts = f"by {show(abs(shift.b - shift.a))} on {show(shift.a)} a task"
            sentences.append(f"{label} {moved}: {amounts} ({tasks}{p_value(shift.p)}).")
    return [" ".join(sentences)] if sentences else []


def _arrival(tally: Tally) -> list[Line]:
    lines: list[Line] = []
    for field, subject in (("kb_seen", "The KB"), ("change_seen", "The changed text")):
        parts: list[str] = []
        for arm in tally.arms:
            seen = [getattr(cell, field) for group in tally.groups for cell in group.scored(arm)]
            if watched := len(seen) - seen.count(None):
                share = f"{seen.count(True):,} of {count(watched, 'cell')} of "
                parts += [" and ", share, name(arm)]
        if parts:
            lines.append((f"{subject} reached the model in ", *parts[1:], "."))
    return lines


def _tries(tally: Tally) -> list[Line]:
    def both(arm: str, measure: str) -> str:
        return " → ".join(number(tally.total(arm, m)) for m in (f"first_{measure}", measure))

    return [
        (
            "First try → last try in ",
            name(arm),
            f": net tests {both(arm, 'net')}, tasks resolved {both(arm, 'resolved')}.",
        )
        for arm in tally.arms
        if any(cell.first_try for group in tally.paired for cell in group.scored(arm))
    ]


def findings(figures: Figures, model: str, tally: Tally) -> list[Line]:
    """What can be said of one model in one pair of arms."""
    comparison = figures.comparison(model, tally.arms)
    lines = [_effect(comparison, tally), *_shifts(comparison)] if comparison else []
    lines += [
        f"Noise: runs with identical inputs differ by up to {points(noise.spread, sign=False)}"
        f" points 95% of the time (from {count(noise.runs, 'nightly run')})."
        for noise in figures.run.noise
        if noise.model == model
    ]
    lines += dict.fromkeys(
        (name(arm.name), " is answered by ", name(arm.models[model]), ".")
        for arm in figures.run.arms
        if arm.name in tally.arms and model in arm.models
    )
    return [*lines, *_arrival(tally), *_tries(tally)]
