"""Each rule's finding, in words."""

from collections.abc import Sequence

from aspect_ci.compare.tally import Figures
from aspect_ci.records.run import Finding, RuleResult
from aspect_ci.report.blocks import Block, Code, Fold, Heading, Line, Paragraph, Strong
from aspect_ci.report.limits import Limits, clip
from aspect_ci.report.numbers import count
from aspect_ci.report.wording import name, pair

FINDINGS: dict[Finding, str] = {
    "no_longer_followed": "followed less",
    "now_followed": "now followed",
    "ignored": "ignored",
    "already_followed": "already followed",
    "unclear": "unclear",
    "not_exercised": "not exercised",
}
ADVICE: dict[Finding, str] = {
    "ignored": "Reword the ignored rule with an example, or enforce it with a linter or a hook.",
    "already_followed": "You can leave the new text out: this model does it anyway.",
}
_MOSTLY = 0.75


def quoted(rule: RuleResult, width: int = 120) -> str:
    says = " ".join(rule.says.replace("`", "").replace("**", "").split())
    return f"“{says if len(says) <= width else says[: width - 1].rstrip() + '…'}”"


def in_full(rule: RuleResult) -> bool:
    """Whether the later arm mostly follows it, and not merely more often."""
    return (rule.counts[rule.b].share or 0) >= _MOSTLY


def was_usual(rule: RuleResult) -> bool:
    """Whether the first arm mostly followed it, which leaves little to gain."""
    return (rule.counts[rule.a].share or 0) >= _MOSTLY


def finding(rule: RuleResult) -> str:
    if rule.finding == "now_followed" and not in_full(rule):
        return "followed more"
    if rule.finding == "already_followed" and rule.change in ("removed", "kept"):
        return "still followed"
    if rule.finding == "not_exercised" and any(c.exercised for c in rule.counts.values()):
        return "too few to tell"
    return "needs an agent" if rule.needs_agent else FINDINGS[rule.finding]


def share(rule: RuleResult, arm: str) -> str:
    counts = rule.counts.get(arm)
    return f"{counts.followed:,} of {counts.exercised:,}" if counts and counts.exercised else "–"


def changed(rules: Sequence[RuleResult]) -> list[RuleResult]:
    """Those that the edit touches, and any other that moved. The most telling come first."""
    moved = ("now_followed", "no_longer_followed")
    shown = [r for r in rules if r.change not in ("kept", "unknown") or r.finding in moved]
    return sorted(shown, key=lambda rule: list(FINDINGS).index(rule.finding))


def _table(figures: Figures, rules: Sequence[RuleResult], limits: Limits) -> list[Block]:
    several = len(figures.models) > 1
    repos = len({rule.repo for rule in figures.run.rules}) > 1

    def row(rule: RuleResult) -> list[Line]:
        compared = figures.comparison(rule.model, (rule.a, rule.b))
        words = "not judged" if compared and compared.withheld else finding(rule)
        earlier = rule.violation and rule.b in rule.counts and not rule.counts[rule.b].violated
        place = {"removed": " (removed)", "kept": " (not edited)"}.get(rule.change, "")
        decided = rule.finding in ("now_followed", "no_longer_followed")
        return [
            (*([name(rule.repo), " "] if repos else []), quoted(rule, limits.width * 2), place),
            *([name(rule.model)] if several else []),
            Strong(words) if decided else words,
            (
                *(("in ", name(rule.a), ": ") if earlier else ()),
                Code(clip(rule.violation, limits.width)),
            ),
            share(rule, rule.a),
            share(rule, rule.b),
        ]

    labels = ["Rule", *(["Model"] if several else []), "Finding", "A violation"]
    header = [*labels, name(rules[0].a), name(rules[0].b)]
    return limits.table(header, list(map(row, rules)), len(labels))


def rule_tables(figures: Figures, limits: Limits) -> list[Block]:
    blocks: list[Block] = []
    for tally in figures.tallies[: limits.rows]:
        rules = figures.rules(tally.arms)
        shown = changed(rules)
        rest = [rule for rule in rules if rule not in shown]
        if shown:
            arms = (": ", *pair(tally)) if figures.tallies[1:] else ()
            blocks += [Heading(("Rules", *arms)), *_table(figures, shown, limits)]
            key = "Answers that follow the rule, of those that exercise it."
            blocks.append(Paragraph(key, small=True))
        if rest:
            title = f"No clear change in {count(len(rest), 'other rule')}"
            blocks.append(Fold(title, _table(figures, rest, limits.unfolded())))
    return blocks
