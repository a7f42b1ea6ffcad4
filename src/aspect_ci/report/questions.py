"""The answers to a reviewer's three questions."""

from math import ceil

from aspect_ci.compare.headline import headline_of
from aspect_ci.compare.regressions import Regression
from aspect_ci.compare.significance import ALPHA
from aspect_ci.compare.tally import Figures
from aspect_ci.records.run import RuleResult
from aspect_ci.report import numbers, rule_lines, wording
from aspect_ci.report.blocks import Code, Line, Strong
from aspect_ci.report.lead import Lead
from aspect_ci.report.limits import clip
from aspect_ci.report.numbers import count, dollars, number, points

_MOST_NAMED = 2  # rules or failures that are spelled out
_CHANCE = ", which could be chance"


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
    beyond = f", beyond chance ({numbers.p_value(rule.p)})"
    unsure = ", too few to be sure" if rule.p <= ALPHA else _CHANCE  # rules share their limit
    sure = {"now_followed": beyond, "no_longer_followed": beyond, "unclear": unsure}
    which = {"removed": "The removed rule ", "kept": "The unedited rule "}.get(rule.change, "")
    return f"{which}{words} was {counts}{sure.get(rule.finding, '')}."


def _score_sentence(lead: Lead) -> str:
    found = lead.comparison
    if found.effect is None:
        return "No task with hidden tests was scored in both arms."
    if tie := wording.no_room(found, lead.tally):
        return f"Tasks score the same. {tie}"
    moved = "the same"
    if found.effect:
        way = "higher" if found.effect > 0 else "lower"
        moved = f"{points(abs(found.effect), sign=False)} points {way}"
    sure = _CHANCE if found.effect and not lead.score_moves else ""
    return f"Tasks score {moved}{sure} ({wording.interval(found)})."


def _rules_answer(rules: list[RuleResult]) -> str:
    held = [rule for rule in rules if rule.held]
    findings = {rule.finding for rule in held}
    if "now_followed" in findings:
        followed = findings <= {"now_followed", "already_followed"}
        return "Yes. " if followed and all(map(rule_lines.in_full, held)) else "In part. "
    if findings == {"already_followed"}:
        return "It makes no difference. "
    if findings and findings <= {"ignored", "no_longer_followed"}:
        return "No. "
    return "Can't tell. " if findings else ""


def the_edit(figures: Figures) -> str:
    """In the reader's words."""
    edits = figures.run.edits.values()
    summary = " ".join(dict.fromkeys(edit.summary for edit in edits if edit.summary))
    return summary and f"The edit: {clip(summary, 300)}"


def does_what_it_says(lead: Lead) -> str:
    found = lead.comparison
    rules = [rule for rule in lead.rules if rule.change != "kept"]
    gain = lead.score_moves > 0
    if not rules:
        adds_rules = any(edit.kind == "rules" for edit in lead.figures.run.edits.values())
        answer = f"{'It helps.' if gain else 'No gain shows.'} {_score_sentence(lead)}"
        if lead.score_moves < 0:  # the next answer has the figures
            answer = "Results get worse."
        unchecked = "None of its rules was checked." if adds_rules else ""
        return " ".join(filter(None, (answer, the_edit(lead.figures), unchecked)))
    left = len(rules) - _MOST_NAMED
    rest = [f"The table has {count(left, 'more rule')}."] if left > 0 else []
    tie = not found.because and wording.no_room(found, lead.tally)
    rest += [_score_sentence(lead)] if gain or tie else []
    return _rules_answer(rules) + " ".join([*map(_rule_sentence, rules[:_MOST_NAMED]), *rest])


def _failure_sentence(failure: Regression) -> tuple[str, ...]:
    pairs = zip(failure.counts, failure.samples, strict=True)
    before, after = (f"{n:,} of {of:,}" for n, of in pairs)
    counts = f"on {count(len(failure.tasks), 'task')}: in {before} answers before and {after} after"
    if not failure.tests:
        return "The code fails to load (", Code(clip(failure.why, 80)), f") {counts}. "
    more = f" and {len(failure.tests) - 1:,} more break" if failure.tests[1:] else " breaks"
    return Code(clip(failure.tests[0], 100)), f"{more} {counts}. "


def _harms(lead: Lead) -> list[str]:
    """Each sentence ends with a space."""
    found = lead.comparison
    kept = [rule for rule in lead.slipped if rule.change == "kept"]
    harms = [f"{_rule_sentence(rule)} " for rule in kept[:_MOST_NAMED]]
    if len(kept) < len(lead.slipped):
        harms.append("A rule that it edits is followed less. ")
    if lead.score_moves < 0:
        harms.append(f"{_score_sentence(lead)} ")
    if "breaks" in found.because and (shift := found.breaking):
        harms.append(f"{shift.b:.0%} of answers break a test, up from {shift.a:.0%}. ")
    if "guards" in found.because and (shift := found.guards):
        harms.append(f"Other tasks score {points(shift.a - shift.b, sign=False)} points lower. ")
    return harms + [span for f in lead.new_failures[:_MOST_NAMED] for span in _failure_sentence(f)]


def _no_harm(lead: Lead) -> str:
    found = lead.comparison
    nothing = "No new regression" if lead.given_up else "Nothing found"
    if not lead.tally.tested:
        return "Can't tell: the probes faced no tests."
    if found.interval:
        loss, tasks = ceil(round(-100 * found.interval[0], 6)), count(found.tasks, "task")
        if not lead.rules_out_harm:
            return f"Can't tell. {nothing}, but {tasks} can't rule out a drop of {loss} points."
        bound = "The score does not drop"
        if loss > 0:
            bound = f"Any drop in score is at most {count(loss, 'point')}"
        return f"{nothing} on {tasks}. {bound}, at 95% confidence."
    if (shift := found.breaking) and not found.tasks:
        return (
            f"{nothing} on {count(shift.tasks, 'probe')}, which have no hidden tests: "
            f"{shift.a:.0%} of answers broke a test before and {shift.b:.0%} after."
        )
    return "Too few tasks ran to tell."


def net_tests(figures: Figures) -> tuple[str, ...]:
    """Stressed only if chance does not explain it."""
    net = headline_of(figures).net_tests
    if net is None:
        return ()
    tally = figures.tallies[0]
    interval = tally.net_interval
    sure = interval is not None and round(interval[0]) * round(interval[1]) > 0
    details = []
    if interval and (net or any(group.record.targets for group in tally.paired)):
        ends = " to ".join(number(round(end), sign=True) for end in interval)
        details.append(f"95% interval {ends}")
    if unfinished := round(tally.change("net_unfinished") or 0, 9):
        sides = ([s.finished for g in tally.paired for s in g.observed(a)] for a in tally.arms)
        before, after = (f"{side.count(False):,} of {len(side):,}" for side in sides)
        details.append(
            f"{number(unfinished, sign=True)} from answers that did not load or finish: "
            f"{before} before, {after} after"
        )
    more = f" ({'; '.join(details)})" if details else ""
    if not net:
        return (f"No change in net tests{more}.",)
    figure = number(net, sign=True)
    return Strong(figure) if sure else figure, " net tests", "" if sure else _CHANCE, f"{more}."


def breaks_anything(figures: Figures, lead: Lead | None) -> Line:
    head = headline_of(figures)
    new = [
        Strong(count(n, f"new {noun}"))
        for n, noun in (
            (head.regressions, "regression"),
            (head.catastrophic, "catastrophic failure"),
        )
        if n
    ]
    answer = ["Can't tell. "]
    if lead and not lead.comparison.withheld:
        harms = _harms(lead)
        found = harms or lead.comparison.verdict == "worse"
        shift = lead.comparison.breaking
        fixes_less = len(harms) == 1 and lead.score_moves < 0 and shift and shift.b <= shift.a
        yes = "It breaks tests no more often, but fixes fewer. " if fixes_less else "Yes. "
        answer = [yes, *harms] if found else [f"{_no_harm(lead)} "]
    counts = [span for figure in new for span in (" and ", figure)][1:]
    return (*answer, "In all: ", *counts, ".") if counts else tuple(answer)


def costs(figures: Figures, lead: Lead | None) -> str:
    run, sentences = figures.run, []
    if growth := max(run.added_tokens.values(), key=abs, default=0):
        way = "adds about {} tokens to" if growth > 0 else "saves about {} tokens in"
        sentences.append(f"It {way.format(numbers.tokens(abs(growth)))} every request.")
    if lead and (shift := lead.comparison.cost) and lead.cost_change is not None:
        if shift.direction == "unclear":
            sentences.append(f"A task costs {dollars(shift.b)}, with no clear change.")
        else:
            change = f"{number(lead.cost_change, sign=True)}%"
            before, after = dollars(shift.a), dollars(shift.b)
            amounts = f"about {after}" if before == after else f"{before} before and {after} after"
            sentences.append(f"A task costs {amounts} ({change}).")
    if run.spent is not None and (run.cells or run.spent):
        purpose = " on reading the edit" if run.edits and not run.cells else ""
        sentences.append(f"This run spent {dollars(run.spent)}{purpose}.")
    elif any(cell.tokens or cell.served_by for cell in run.cells):  # a model was called
        sentences.append("This run spent an unknown amount.")
    return " ".join(sentences)
