"""The top of every report: the verdict, the reviewer's three questions, and what to do next."""

from typing import Literal, NamedTuple

from aspect_ci.compare.tally import Figures
from aspect_ci.compare.verdicts import verdict_of
from aspect_ci.records.run import Comparison, RuleResult
from aspect_ci.report import questions, rule_lines, wording
from aspect_ci.report.blocks import Block, Bullets, Code, Line, NextStep, Paragraph, Strong, spans
from aspect_ci.report.lead import Lead, lead_of
from aspect_ci.report.limits import clip
from aspect_ci.report.numbers import count
from aspect_ci.report.wording import WITHHELD, name

Tone = Literal["good", "bad", "warn", "plain"]
_TONES: dict[str, Tone] = {
    "Better": "good",
    "Worse": "bad",
    "Caution": "warn",
    "No verdict": "warn",
    "Not run": "warn",
}
_CLAIMS = {
    "better": (" does better than ", ""),
    "worse": (" does worse than ", ""),
    "equivalent": (" does about as well as ", ""),
    "inconclusive": (" can't be told apart from ", " on these tasks"),
    "breaks": (" breaks tests more often than ", ""),
    "guards": (" does worse than ", " on tasks that the edit does not concern"),
}
_MOST_ASIDE = 2  # arms that only explore, and are named


class Title(NamedTuple):
    label: str
    sentence: tuple[str, ...]

    @property
    def tone(self) -> Tone:
        return _TONES.get(self.label, "plain")


def _about_rules(lead: Lead) -> str:
    """The headline's sentence, if it is about rules."""
    found, meant = lead.comparison, lead.meant
    pronoun = "this edit's" if lead.figures.run.base else "the KB's"

    def subject(some: list[RuleResult]) -> str:
        if len(some) == len(meant):
            return f"{pronoun} rule{'s' if meant[1:] else ''}"
        return f"{len(some)} of {pronoun} {len(meant)} rules"

    if found.because[:1] == ("rule",) and found.verdict == "worse":
        first, *more = lead.slipped
        others = f" and {count(len(more), 'other rule')}" if more else ""
        return f"the model now follows {rule_lines.quoted(first, 60)}{others} less often"
    if found.because[:1] == ("rule",):
        risen = [rule for rule in meant if rule.finding == "now_followed"]
        if all(map(rule_lines.in_full, risen)):
            return f"the model now follows {subject(risen)}"
        return f"the model follows {subject(risen)} more often"
    findings = {rule.finding for rule in meant or lead.rules} if not found.because else set()
    if findings == {"ignored"} and meant:
        return f"the model ignores {subject(meant)}"
    if findings == {"already_followed"} and meant:
        return f"the model already follows {subject(meant)}"
    if findings == {"already_followed"}:
        return f"the model still follows the {count(len(lead.rules), 'removed rule')}"
    return ""


def _arms(figures: Figures, found: Comparison) -> list[tuple[str, ...]]:
    """Each with the model that answers for it, if that differs."""
    swapped = {arm.name: arm.models.get(found.model) for arm in figures.run.arms}
    models = {arm: swapped.get(arm) or found.model for arm in (found.a, found.b)}
    differ = len(set(models.values())) > 1
    return [
        (name(arm), " (", name(model), ")") if differ else (name(arm),)
        for arm, model in models.items()
    ]


def _claim(figures: Figures, found: Comparison) -> tuple[str, ...]:
    cause = next(iter(found.because), "score")
    claim, tail = _CLAIMS[found.verdict if cause in ("score", "rule") else cause]
    first, later = _arms(figures, found)
    return *later, claim, *first, tail


def _caveat(lead: Lead) -> str:
    """What a verdict other than `worse` would hide. It follows the later arm's name."""
    if new := len(lead.new_failures):
        kind = "new failure" if lead.head.catastrophic else "new regression"
        return f"causes {count(new, kind)}"
    if lead.given_up:
        return f"removes {count(len(lead.given_up), 'rule')} that the model then follows less"
    if lead.dearer_by and lead.comparison.verdict != "better":
        return f"costs {lead.dearer_by:,}% more, and shows no gain"
    return ""


def _judged(lead: Lead) -> Title:
    figures, found = lead.figures, lead.comparison
    alike = (found.a, found.b, found.withheld, found.because[:1])
    models = [c.model for c in figures.deciding if (c.a, c.b, c.withheld, c.because[:1]) == alike]
    about_rules, caveat = _about_rules(lead), "" if found.verdict == "worse" else _caveat(lead)
    if about_rules or (caveat and not lead.new_failures):
        models = [found.model]
    scope = (" with ", *wording.some(models)) if len(models) < len(figures.models) else ()
    if found.withheld:
        return Title("No verdict", (WITHHELD[found.withheld], *scope, "."))
    claim = (about_rules,) if about_rules else _claim(figures, found)
    if caveat and found.verdict == "better":
        gain = about_rules or "tasks score higher"
        return Title("Caution", (name(found.b), f" {caveat}, though {gain}", *scope, "."))
    if caveat:
        scope = () if lead.new_failures else scope  # they are counted over all models
        return Title("Caution", (name(found.b), f" {caveat}", *scope, "."))
    label = found.verdict.capitalize()
    if about_rules and not found.because:
        ignored = any(rule.finding == "ignored" for rule in lead.meant)
        label = "Caution" if ignored else "No effect seen"
    return Title(label, (*claim, *scope, "."))


def _unreached(figures: Figures) -> bool:
    edits = figures.run.edits.values()
    return bool(edits) and all(edit.reach == "none" for edit in edits)


def title(figures: Figures) -> Title:
    run, lead = figures.run, lead_of(figures)
    if run.outcome == "unchanged":
        said = "neither the KB nor the template changed, so no model was called."
        return Title("Unchanged", (said,))
    if run.outcome == "not_run" and _unreached(figures):
        return Title("Nothing to measure", ("no coding task reaches this edit, so none was run.",))
    if run.outcome == "not_run":
        return Title("Not run", ("no model was given a task, so nothing was measured.",))
    if len(figures.arms) == 1:
        return Title("No comparison", ("only ", name(figures.arms[0]), " ran."))
    return _judged(lead) if lead else Title("No comparison", ("this run compared no arms.",))


def _disagreement(lead: Lead) -> str:
    found, net = lead.comparison, lead.head.net_tests or 0
    if lead.new_failures and net > 0 and found.verdict != "worse":
        return "They are up because it fixes more tests than it breaks."
    if {"better": 1, "worse": -1}.get(verdict_of(found), 0) * net >= 0:
        return ""
    if found.because == ("rule",):
        return "The verdict rests on how often the model follows the rules, not on this figure."
    if found.verdict == "worse" and "breaks" in found.because:
        return (
            "They point against the verdict, but fixing some tests does not excuse breaking others."
        )
    return (
        "They point against the verdict because they count every test, so a few answers can sway "
        "them. The verdict counts each task once."
    )


def _after_harm(lead: Lead) -> str:
    run = lead.figures.run
    step = "Don't merge this as it is." if run.base else "Find and mend what does the harm."
    if lead.comparison.because == ("rule",):
        return f"{step} Reword it so that it does not work against the rule that slipped."
    if run.pooled:
        return f"{step} If the model may have changed today, confirm with --full."
    return step


def _next_step(lead: Lead) -> str:
    run, found = lead.figures.run, lead.comparison
    take = "Merge it" if run.base else f"Keep {clip(found.b, 40)}"
    wait = "Don't merge yet. " if run.base else ""
    findings = {rule.finding for rule in lead.meant}
    if found.withheld == "missing":
        return f"{wait}Mend the cause below if it lasts, and run again: stored answers are free."
    if found.withheld:
        return f"{wait}Put the changed text where the agent loads it, or point to it from there."
    if found.verdict == "worse":
        return _after_harm(lead)
    if lead.new_failures:
        return f"{wait}Find what in the change causes the new failure, and mend it."
    if lead.given_up:
        return f"{take} only if you mean to give up what the removed text asked for."
    if found.verdict == "better":
        terms = [f"the gain is worth {lead.dearer_by:,}% more"] if lead.dearer_by else []
        terms += [] if lead.rules_out_harm else ["your own review finds no harm"]
        advice = f" {rule_lines.ADVICE['ignored']}" if "ignored" in findings else ""
        return f"{take}{', if ' if terms else ''}{' and '.join(terms)}.{advice}"
    if lead.dearer_by:
        return f"{take} only if it does something that these tasks can't show."
    if "ignored" in findings:
        return f"{wait}{rule_lines.ADVICE['ignored']}"
    if findings == {"already_followed"}:
        return rule_lines.ADVICE["already_followed"]
    if "unclear" in findings and all(map(rule_lines.was_usual, lead.meant)):
        return "Go by your own review: the model mostly does this anyway, so any gain is small."
    if any(rule.needs_agent for rule in lead.meant):
        return "Go by your own review, or add an agent to the suite's models to check the rule."
    if lead.rules_out_harm:
        return f"Nothing here speaks against {'merging' if run.base else clip(found.b, 40)}."
    return "Go by your own review, or run more tasks: these show no gain, and could miss harm."


def _other_arms(figures: Figures) -> list[Block]:
    """What arms that only explore have found."""
    exploring = {contrast.arms for contrast in figures.run.contrasts if not contrast.gates}
    exploring.discard((figures.tallies[0].arms[0], figures.tallies[0].arms[-1]))
    found = [
        c
        for c in figures.run.comparisons
        if (c.a, c.b) in exploring and verdict_of(c) in ("better", "worse")
    ]
    alike: dict[tuple[str, ...], list[str]] = {}
    for comparison in found:
        alike.setdefault(_claim(figures, comparison), []).append(comparison.model)
    blocks: list[Block] = []
    for claim, models in list(alike.items())[:_MOST_ASIDE]:
        scope = (" with ", *wording.some(models)) if len(models) < len(figures.models) else ()
        why = ". The config sets it up as a separate trial, so it is no part of the verdict."
        blocks.append(Paragraph(("The extra arm ", *claim, *scope, why)))
    return blocks


def _key(figures: Figures) -> list[Block]:
    """What the figures at the top mean."""
    if not any(found.tasks and not found.withheld for found in figures.run.comparisons):
        return []
    penalty = "less 100" if figures.run.scale == 1 else "or 0"
    key = (
        "An answer's score, in points, is the percentage of its task's target tests that it fixes, "
        f"{penalty} if it breaks any test. Net tests are those fixed minus those broken."
    )
    return [Paragraph(key, small=True)]


def _next(line: Line) -> NextStep:
    return NextStep((Strong("Next:"), " ", *spans(line)))


def _unmeasured(figures: Figures) -> list[Block]:
    lines = [questions.the_edit(figures), questions.costs(figures, None)]
    blocks: list[Block] = [Paragraph(line) for line in lines if line]
    if _unreached(figures):
        step = "Review it as text. To run the tasks anyway, use "
        blocks.append(_next((step, Code("--full"), " or the input ", Code("full"), ".")))
    return blocks


def answers(figures: Figures) -> list[Block]:
    """What stands under the headline. Its figures are all of the headline's contrast."""
    if figures.run.outcome != "ran" or len(figures.arms) == 1:
        return _unmeasured(figures)
    lead = lead_of(figures)
    judged = lead and not lead.comparison.withheld
    asked: dict[str, Line] = {
        "Does it do what it says?": questions.does_what_it_says(lead) if lead and judged else "",
        "Does it break anything?": questions.breaks_anything(figures, lead),
        "What does it cost?": questions.costs(figures, lead),
    }
    blocks: list[Block] = []
    if lead and figures.models[1:]:
        model = (", with ", name(lead.comparison.model), " (test counts are of all models):")
        blocks.append(Paragraph((*wording.pair(lead.tally), *model)))
    elif figures.tallies[1:] and name(figures.tallies[0].arms[-1]) not in title(figures).sentence:
        blocks.append(Paragraph((*wording.pair(figures.tallies[0]), ":")))
    blocks.append(
        Bullets([(Strong(ask), " ", *spans(text)) for ask, text in asked.items() if text])
    )
    blocks += [_next(_next_step(lead))] if lead else []
    if (judged or not lead) and (net := questions.net_tests(figures)):
        blocks.append(Paragraph((*net, " ", _disagreement(lead) if lead else "")))
    return [*blocks, *_other_arms(figures), *_key(figures)]
