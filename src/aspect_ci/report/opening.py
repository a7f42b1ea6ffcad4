"""The top of every report: the verdict, the reviewer's three questions, and what to do next."""

from aspect_ci.compare.headline import Headline, headline_of
from aspect_ci.compare.tally import Figures
from aspect_ci.records.run import Comparison, RuleResult
from aspect_ci.report import numbers, rule_lines, wording
from aspect_ci.report.blocks import Block, Bullets, Line, Paragraph, Strong, spans
from aspect_ci.report.limits import clip
from aspect_ci.report.numbers import count, dollars, number, points
from aspect_ci.report.wording import WITHHELD, name

_CLAIMS = {
    "better": (" does better than ", ""),
    "worse": (" does worse than ", ""),
    "equivalent": (" does about as well as ", ""),
    "inconclusive": (" can't be told apart from ", " on these tasks"),
    "breaks": (" breaks tests more often than ", ""),
    "guards": (" does worse than ", " on tasks that the edit does not concern"),
}
_SMALL_LOSS = 0.15  # a run that can't rule out more says little about harm
_MOST_RULES = 2  # that are spelled out


def _lead(figures: Figures) -> Comparison | None:
    """The comparison that the headline is about."""
    own = [c for c in figures.deciding if (c.a, c.b) == figures.tallies[0].arms]
    return min(own, key=lambda comparison: bool(comparison.withheld), default=None)


def _rules(figures: Figures) -> list[RuleResult]:
    lead = _lead(figures)
    rules = figures.rules(figures.tallies[0].arms) if lead and not lead.withheld else []
    return rule_lines.changed([rule for rule in rules if lead and rule.model == lead.model])


def _slipped(rules: list[RuleResult]) -> list[RuleResult]:
    return [rule for rule in rules if rule.held and rule.finding == "no_longer_followed"]


def _about_rules(figures: Figures, lead: Comparison) -> str:
    """The headline's sentence, if it is about rules."""
    rules = _rules(figures)
    meant = [rule for rule in rules if rule.meant_to_rise]
    pronoun = "this edit's" if figures.run.base else "the KB's"

    def subject(some: list[RuleResult]) -> str:
        return (
            f"{pronoun} rule" if len(meant) == 1 else f"{len(some)} of {pronoun} {len(meant)} rules"
        )

    if lead.because[:1] == ("rule",) and lead.verdict == "worse":
        return f"the model follows {count(len(_slipped(rules)), 'rule')} of the KB less often"
    if lead.because[:1] == ("rule",):
        risen = [rule for rule in meant if rule.finding == "now_followed"]
        if all(map(rule_lines.in_full, risen)):
            return f"the model now follows {subject(risen)}"
        return f"the model follows {subject(risen)} more often"
    findings = {rule.finding for rule in meant} if not lead.because else set()
    all_of = f"{pronoun} rule{'s' if meant[1:] else ''}"
    if findings == {"ignored"}:
        return f"the model ignores {all_of}"
    return f"the model already follows {all_of}" if findings == {"already_followed"} else ""


def _unreached(figures: Figures) -> bool:
    edits = figures.run.edits.values()
    return bool(edits) and all(edit.reach == "none" for edit in edits)


def verdict(figures: Figures) -> tuple[str, tuple[str, ...]]:
    """A label, and the sentence that it opens."""
    run, lead = figures.run, _lead(figures)
    if run.outcome == "unchanged":
        return "Unchanged", ("neither the KB nor the template changed, so no model was called.",)
    if run.outcome == "not_run" and _unreached(figures):
        return "Nothing to measure", ("no coding task reaches this edit, so none was run.",)
    if run.outcome == "not_run":
        return "Not run", ("no model was given a task, so nothing was measured.",)
    if len(figures.arms) == 1:
        return "No comparison", ("only ", name(figures.arms[0]), " ran.")
    if not lead:
        return "No comparison", ("this run compared no arms.",)
    alike = (lead.a, lead.b, lead.withheld, lead.because[:1])
    models = [c.model for c in figures.deciding if (c.a, c.b, c.withheld, c.because[:1]) == alike]
    about_rules = _about_rules(figures, lead)
    models = [lead.model] if about_rules else models
    scope = (" with ", *wording.some(models)) if len(models) < len(figures.models) else ()
    if lead.withheld:
        return "No verdict", (WITHHELD[lead.withheld], *scope, ".")
    if about_rules:
        return lead.verdict.capitalize(), (about_rules, *scope, ".")
    cause = next(iter(lead.because), "score")
    claim, tail = _CLAIMS[lead.verdict if cause == "score" else cause]
    return lead.verdict.capitalize(), (name(lead.b), claim, name(lead.a), tail, *scope, ".")


def _rule_sentence(rule: RuleResult) -> str:
    words = rule_lines.quoted(rule)
    if rule.needs_agent:
        return f"{words} is about process, which only an agent can show."
    if rule.finding == "not_exercised":
        return f"Too few answers met {words} to tell."
    counts = (
        f"followed in {rule_lines.share(rule, rule.a)} answers before and "
        f"{rule_lines.share(rule, rule.b)} after"
    )
    sure = {
        "now_followed": f", which is not chance ({numbers.p_value(rule.p)})",
        "no_longer_followed": f", which is not chance ({numbers.p_value(rule.p)})",
        "unclear": ", which could be chance",
    }
    removed = "" if rule.held else ", which it removes,"
    return f"{words}{removed} was {counts}{sure.get(rule.finding, '')}."


def _does_what_it_says(figures: Figures, lead: Comparison) -> str:
    rules = [rule for rule in _rules(figures) if rule.change != "kept"]
    if not rules:
        effect = wording.effect_sentence(lead, figures.tallies[0])
        return f"{'No rule was checked. ' if not figures.run.rules else ''}{effect}"
    findings = {rule.finding for rule in rules if rule.held}
    answer = ""
    if "now_followed" in findings:
        full = all(
            rule.finding in ("now_followed", "already_followed") and rule_lines.in_full(rule)
            for rule in rules
            if rule.held
        )
        answer = "Yes. " if full else "In part. "
    elif findings and findings <= {"ignored", "no_longer_followed"}:
        answer = "No. "
    elif findings == {"already_followed"}:
        answer = "It changes nothing. "
    elif findings:
        answer = "Can't tell. "
    left = len(rules) - _MOST_RULES
    rest = f" The table has {count(left, 'more rule')}." if left > 0 else ""
    gain = (
        f" {wording.effect_sentence(lead, figures.tallies[0])}"
        if lead.verdict == "better" and "score" in lead.because
        else ""
    )
    return answer + " ".join(map(_rule_sentence, rules[:_MOST_RULES])) + rest + gain


def _harm(figures: Figures, lead: Comparison, head: Headline) -> str:
    found = [
        _rule_sentence(rule)
        for rule in _slipped(_rules(figures))[:_MOST_RULES]
        if rule.change == "kept"
    ]
    if lead.verdict == "worse" and "score" in (lead.because or ("score",)) and lead.effect:
        found.append(f"Tasks score {points(-lead.effect, sign=False)} points lower.")
    if "breaks" in lead.because and (shift := lead.breaking):
        found.append(f"{shift.b:.0%} of answers break a test, up from {shift.a:.0%}.")
    if "guards" in lead.because and (shift := lead.guards):
        found.append(f"Other tasks score {points(shift.a - shift.b, sign=False)} points lower.")
    if found or head.regressions or head.catastrophic:
        return " ".join(["Yes.", *found])
    if lead.interval:
        loss = max(0, -lead.interval[0])
        bound = f"no loss larger than {round(100 * loss)} points" if loss else "no loss"
        return f"Nothing found: {bound} on {count(lead.tasks, 'task')}, at 95% confidence."
    if (shift := lead.breaking) and not lead.tasks:
        return (
            f"Nothing found on {count(shift.tasks, 'probe')}, which have no hidden tests: "
            f"{shift.a:.0%} of answers broke a test before and {shift.b:.0%} after."
        )
    return "Too few tasks ran to tell."


def _tests(figures: Figures, head: Headline) -> Line:
    tally = figures.tallies[0]
    if head.net_tests is None:
        return ()
    details = []
    if interval := tally.net_interval:
        details.append(
            f"95% interval {' to '.join(number(round(end), sign=True) for end in interval)}"
        )
    if unfinished := round(tally.change("net_unfinished") or 0, 9):
        details.append(f"{number(unfinished, sign=True)} from answers that did not load or finish")
    net = (
        (Strong(number(head.net_tests, sign=True)), " net tests")
        if head.net_tests
        else ("No change in net tests",)
    )

    def new(n: int, noun: str) -> str:
        return (Strong if n else str)(count(n, f"new {noun}"))

    return (
        " ",
        *net,
        f" ({'; '.join(details)})" if details else "",
        " · ",
        new(head.regressions, "regression"),
        " · ",
        new(head.catastrophic, "catastrophic failure"),
    )


def _cost(figures: Figures, lead: Comparison | None, head: Headline) -> str:
    run, sentences = figures.run, []
    if growth := max(run.added_tokens.values(), key=abs, default=0):
        way = "adds about {} tokens to" if growth > 0 else "takes about {} tokens from"
        sentences.append(f"It {way.format(numbers.tokens(abs(growth)))} every request.")
    if lead and (shift := lead.cost) and head.cost_change is not None:
        sure = "" if shift.direction != "unclear" else ", which could be chance"
        sentences.append(
            f"A task costs {dollars(shift.a)} before and {dollars(shift.b)} after "
            f"({number(head.cost_change, sign=True)}%{sure})."
        )
    if head.cost is not None and (run.cells or head.cost):
        sentences.append(f"This run spent {dollars(head.cost)}.")
    elif any(cell.tokens or cell.served_by for cell in run.cells):  # a model was called
        sentences.append("This run spent an unknown amount.")
    return " ".join(sentences)


def _disagreement(lead: Comparison, head: Headline) -> str:
    direction = {"better": 1, "worse": -1}.get(lead.verdict, 0)
    if direction * (head.net_tests or 0) >= 0:
        return ""
    if lead.because == ("rule",):
        return "Net tests point the other way, but tests did not decide this: the rule did."
    return (
        "Net tests point the other way because they count every test, so a few answers can sway "
        "them. The verdict counts each task once."
    )


def _next_step(figures: Figures, lead: Comparison, head: Headline) -> str:
    run = figures.run
    if lead.withheld == "missing":
        return "Run it again: only the missing answers are paid for."
    if lead.withheld:
        return "Put the changed text where the agent loads it, or point to it from there."
    if lead.verdict == "worse" and run.pooled and lead.because != ("rule",):
        return (
            "Don't merge this as it is. If the model may have changed today, confirm with --full."
        )
    if lead.verdict == "worse":
        return "Don't merge this as it is." if run.base else "Find and mend what does the harm."
    if head.regressions or head.catastrophic:
        return f"Look at the new failures below{' before you merge' if run.base else ''}."
    if lead.verdict == "better":
        return "Merge it." if run.base else f"Keep {clip(lead.b, 40)}."
    findings = {rule.finding for rule in _rules(figures) if rule.meant_to_rise}
    if advice := [text for found, text in rule_lines.ADVICE.items() if found in findings]:
        return advice[0]
    if lead.interval and -lead.interval[0] <= _SMALL_LOSS:
        return f"Nothing here speaks against {'merging' if run.base else clip(lead.b, 40)}."
    return "No harm showed, but this run could miss a sizeable one. Go by your own review."


def answers(figures: Figures) -> list[Block]:
    """What stands under the headline. All of it is about the headline's contrast."""
    run, lead, head = figures.run, _lead(figures), headline_of(figures)
    summaries = dict.fromkeys(
        clip(edit.summary, 300) for edit in run.edits.values() if edit.summary
    )
    cost = _cost(figures, lead, head)
    if run.outcome != "ran" or len(figures.arms) == 1:
        next_step = "Review it as text. To run the tasks anyway, use --full or the input `full`."
        lines = [" ".join(summaries), cost, next_step if _unreached(figures) else ""]
        return [Paragraph(line) for line in lines if line]
    asked: list[tuple[str, Line]] = []
    judged = lead and not lead.withheld
    if lead and judged:
        asked.append(("Does it do what it says?", _does_what_it_says(figures, lead)))
    harm = _harm(figures, lead, head) if lead and judged else "Can't tell."
    asked.append(("Does it break anything?", (harm, *spans(_tests(figures, head)))))
    asked += [("What does it cost?", cost)] if cost else []
    blocks: list[Block] = []
    if figures.tallies[1:] or (lead and figures.models[1:]):
        model = (
            (", with ", name(lead.model), " (test counts are of all models)")
            if lead and figures.models[1:]
            else ()
        )
        blocks.append(Paragraph((*wording.pair(figures.tallies[0]), *model, ":")))
    blocks.append(Bullets([(Strong(question), " ", *spans(text)) for question, text in asked]))
    if lead:
        why = _disagreement(lead, head) if judged else ""
        blocks += [Paragraph(why)] if why else []
        blocks.append(Paragraph((Strong("Next:"), " ", _next_step(figures, lead, head))))
    return blocks
