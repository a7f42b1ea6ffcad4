"""The verdict and the statistics, in sentences."""

from collections.abc import Iterable
from typing import NamedTuple

from aspect_ci.compare.headline import headline_of
from aspect_ci.compare.tally import Break, Figures, Tally
from aspect_ci.compare.verdicts import verdict_of
from aspect_ci.records.run import UNUSABLE, Comparison
from aspect_ci.report import numbers
from aspect_ci.report.blocks import Code, Line, Strong
from aspect_ci.report.limits import clip
from aspect_ci.report.numbers import count, dollars, number, p_value, points

_WITHHELD = {
    "missing": "too many cells are missing to judge",
    "unread": "the changed text never reached the model",
}
_CLAIMS = {
    "better": (" does better than ", ""),
    "worse": (" does worse than ", ""),
    "equivalent": (" does about as well as ", ""),
    "inconclusive": (" can't be told apart from ", " on these tasks"),
}


def name(text: str) -> Code:
    return Code(clip(text, 80))


def _some(names: Iterable[str]) -> tuple[str, ...]:
    first, *rest = dict.fromkeys(names)
    if len(rest) == 1:
        return name(first), " and ", name(rest[0])
    return (name(first), f" and {len(rest):,} others") if rest else (name(first),)


def verdict(figures: Figures) -> tuple[str, tuple[str, ...]]:
    """A label, and the sentence that it opens."""
    run, decided = figures.run, figures.deciding
    if run.outcome == "unchanged":
        return "Unchanged", ("neither the KB nor the template changed, so no model was called.",)
    if run.outcome == "not_run":
        return "Not run", ("no model was called, so nothing was measured.",)
    if len(figures.arms) == 1:
        return "No comparison", ("only ", name(figures.arms[0]), " ran.")
    if not decided:
        return "No comparison", ("this run compared no arms.",)
    judged = [c for c in decided if not c.withheld and (c.a, c.b) == figures.tallies[0].arms]
    first = (judged or decided)[0]
    models = [c.model for c in judged or decided if c.withheld == first.withheld]
    scope = (" with ", *_some(models)) if len(models) < len(figures.models) else ()
    if first.withheld:
        return "No verdict", (_WITHHELD[first.withheld], *scope, ".")
    claim, tail = _CLAIMS[first.verdict]
    return first.verdict.capitalize(), (name(first.b), claim, name(first.a), tail, *scope, ".")


class KeyFigure(NamedTuple):
    figure: str
    words: str
    alarming: bool = False


def _new(n: int, noun: str, found: Iterable[Break]) -> KeyFigure:
    # Chance alone makes some breaks new and others gone, so neither count stands alone.
    gone = sum(item.gone for item in found)
    figure, _, words = count(n, f"new {noun}").partition(" ")
    return KeyFigure(figure, words + (f" ({gone:,} gone)" if gone else ""), n > 0)


def key_figures(figures: Figures) -> list[KeyFigure]:
    head, tally = headline_of(figures), figures.tallies[0]
    facts = []
    if head.net_tests is not None:
        net = KeyFigure(number(head.net_tests, sign=True), "net tests")
        facts += [
            net if head.net_tests else KeyFigure("No change", "in net tests"),
            _new(head.regressions, "regression", tally.breaks),
            _new(head.catastrophic, "catastrophic failure", tally.catastrophes),
        ]
    if head.cost_change is not None:
        facts.append(KeyFigure(f"{number(head.cost_change, sign=True)}%", "cost"))
    if head.cost is not None:
        facts.append(KeyFigure(dollars(head.cost), "spent on this run"))
    elif any(cell.tokens or cell.served_by for cell in figures.run.cells):  # a model was called
        facts.append(KeyFigure("Unknown amount", "spent on this run"))
    return facts


def key_line(figures: Figures) -> Line:
    facts = key_figures(figures)
    line = [span for fact in facts for span in (" · ", Strong(fact.figure), f" {fact.words}")][1:]
    scope = (*pair(figures.tallies[0]), ": ") if figures.tallies[1:] else ()
    return (*scope, *line) if line else ()


def pair(tally: Tally) -> tuple[str, ...]:
    first, *later = map(name, tally.arms)
    return (later[0], " against ", first) if later else (first,)


def _out_of_range(comparison: Comparison, tally: Tally) -> str:
    """Why the arms tie, if it is that the tasks leave no room for an effect."""
    scores = {score for task in comparison.per_task for score in (task.a, task.b)}
    if scores == {1}:
        return "Both resolved every one: these tasks are too easy for this model to show an effect."
    cells = [cell for trial in tally.paired for arm in tally.arms for cell in trial.scored(arm)]
    if not scores or comparison.differing or any(cell.status == "resolved" for cell in cells):
        return ""
    if all(cell.status in UNUSABLE for cell in cells):
        return "No answer could be applied, so no effect could show."
    return "Neither resolved any: these tasks may be too hard for this model to show an effect."


def _effect(comparison: Comparison, tally: Tally) -> Line:
    if comparison.withheld:
        return Strong("No verdict"), f": {_WITHHELD[comparison.withheld]}."
    label = Strong(verdict_of(comparison).capitalize())
    if comparison.effect is None:
        return label, ": no task was scored in both arms."
    interval = "too few tasks for an interval"
    if comparison.interval:
        interval = "95% interval " + " to ".join(map(points, comparison.interval))
    text = (
        f": {points(comparison.effect)} points ({interval}, {p_value(comparison.p)})."
        f" The arms differ on {comparison.differing:,} of {count(comparison.tasks, 'task')}."
    )
    if why := _out_of_range(comparison, tally):
        text += f" {why}"
    elif comparison.verdict == "equivalent":
        text += f" Any effect is within {points(comparison.margin, sign=False)} points."
    elif comparison.verdict == "inconclusive" and comparison.detectable is not None:
        text += f" This suite can detect about {points(comparison.detectable, sign=False)} points."
    elif comparison.verdict == "inconclusive":
        text += " More tasks are needed to detect an effect."
    return label, text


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
            seen = [getattr(cell, field) for trial in tally.trials for cell in trial.scored(arm)]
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
        if any(cell.first_try for trial in tally.paired for cell in trial.scored(arm))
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
