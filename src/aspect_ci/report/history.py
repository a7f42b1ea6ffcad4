"""The nightly trend: as a page with a chart and a badge, as an issue, and in a terminal."""

from datetime import UTC

from aspect_ci.history.entry import Entry
from aspect_ci.history.findings import Drop, Night, Series, Trend
from aspect_ci.records.run import RuleCounts
from aspect_ci.report import escape
from aspect_ci.report.blocks import Block, Bullets, Heading, Line, Link, Paragraph, Strong, Table
from aspect_ci.report.console import console
from aspect_ci.report.limits import clip
from aspect_ci.report.markdown import markdown
from aspect_ci.report.numbers import count, dollars, number, points
from aspect_ci.report.wording import name

_MOST_ROWS = 14
_MOST_TASKS = 30
_MOST_MODELS = 10
_MOST_DRAWN = 180  # nights
_GREEN, _RED, _GREY = "#17784a", "#c4302b", "#5b6573"
_BADGE = """\
<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="20" role="img" \
aria-label="KB: {text}"><rect width="{width}" height="20" rx="3" fill="{colour}"/>\
<path d="M3 0h27v20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3z" fill="#333"/>\
<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">\
<text x="15" y="14">KB</text><text x="{middle}" y="14">{text}</text></g></svg>
"""


def _day(entry: Entry) -> str:
    return f"{entry.created.astimezone(UTC):%Y-%m-%d}"


def _coincidence(night: Night) -> str:
    if not night.changed:
        return "with no change of KB, tasks, code or model"
    return f"together with a change of {' and '.join(night.changed)}"


def _move(night: Night) -> str:
    verb = "rose" if night.move == "up" else "fell"
    size = points(abs(night.change or 0), sign=False)
    return f"On {_day(night.entry)} the score {verb} by {size} points, {_coincidence(night)}."


def _drop(drop: Drop) -> Line:
    depth = points(drop.depth, sign=False)
    return Strong("Drop"), f": {depth} points below where it was before {_day(drop.first.entry)}."


def _row(night: Night, model: str) -> list[Line]:
    entry = night.entry
    start: list[Line] = [_day(entry), name(entry.commit[:7]), ", ".join(night.changed)]
    if night.score is None or night.baseline is None:
        return [*start, "too much missing", "", "", "", "", dollars(entry.spent)]
    change = "" if night.change is None else points(night.change)
    return [
        *start,
        entry.models[model].verdict,
        points(night.baseline, sign=False),
        points(night.score, sign=False),
        points(night.score - night.baseline),
        Strong(f"{change} (real)") if night.move else change,
        dollars(entry.spent),
    ]


def _series(series: Series) -> list[Block]:
    moves = [_move(night) for night in series.nights if night.move][::-1]
    lines: list[Line] = [_drop(series.drop)] if series.drop else []
    lines += moves[:5] or ["The score has made no real move."]
    if len({night.entry.scale for night in series.nights[-_MOST_DRAWN:]}) > 1:
        lines.append(
            "Older nights scored a break below 0, so they are not compared with newer ones."
        )
    if noise := series.noise:
        lines.append(
            f"Noise: runs with identical inputs differ by up to {points(noise.spread, sign=False)} "
            f"points 95% of the time (from {count(noise.runs, 'run')})."
        )
    header = ["Night", "Commit", "Changed", "KB is", "Baseline", "With KB", "Gain", "Move", "Spent"]
    rows = [_row(night, series.model) for night in series.nights[::-1][:_MOST_ROWS]]
    return [Heading((name(series.model),)), Bullets(lines), Table(header, rows, 4), *_rules(series)]


def _rules(series: Series) -> list[Block]:
    def share(counts: RuleCounts) -> str:
        return f"{counts.followed:,} of {counts.exercised:,}" if counts.exercised else "–"

    rows: list[list[Line]] = [
        [clip(" ".join(rule.says.split()), 160), *map(share, rule[1:])]
        for rule in series.rules[:_MOST_TASKS]
    ]
    header = [
        "Rule, and the answers that follow it",
        "Baseline",
        "With KB, earlier",
        "With KB, latest",
    ]
    return [Table(header, rows, 1)] if rows else []


def _tasks(title: str, runs: dict[str, int], words: str) -> list[Block]:
    lines: list[Line] = [(name(task), f": {words} {count(n, 'run')}") for task, n in runs.items()]
    more = [f"and {len(lines) - _MOST_TASKS:,} more"] if len(lines) > _MOST_TASKS else []
    return [Heading(title), Bullets([*lines[:_MOST_TASKS], *more])] if lines else []


def _blocks(trend: Trend) -> list[Block]:
    runs = count(len(trend.history.entries), "nightly run")
    unread = trend.history.unread[:_MOST_TASKS]
    return [
        Paragraph(f"From {runs}. Scores are in points: 100 is every task resolved."),
        *([Bullets(unread)] if unread else []),
        *(block for series in trend.series[:_MOST_MODELS] for block in _series(series)),
        *_tasks("Flaky tasks", trend.flaky, "a test varied on the untouched repo in"),
        *_tasks("Tasks that never tell the arms apart", trend.alike, "the same score in"),
    ]


def trend_text(trend: Trend) -> str:
    return console(_blocks(trend))


def trend_markdown(trend: Trend) -> str:
    return markdown([Heading("Nightly trend", 3), *_blocks(trend)])


def drop_issue(trend: Trend, suite: str, page: str) -> tuple[str, str]:
    """The title and the text."""
    dropped = [series for series in trend.series if series.drop][:_MOST_MODELS]
    opening = "The nightly score of ", name(suite), " with its KB has dropped by more than chance."
    blocks: list[Block] = [
        Paragraph(opening) if dropped else Paragraph("The nightly score is no longer in a drop."),
        *(block for series in dropped or trend.series[:_MOST_MODELS] for block in _series(series)),
        Link("Trend", page),
    ]
    if url := trend.history.entries[-1].url:
        blocks.append(Link("Latest run", url))
    closing = "This issue closes when the score recovers. Close it yourself to accept the drop."
    title = f"aspect-ci: the nightly score of {escape.one_line(suite)[:150]} has dropped"
    return title, markdown([*blocks, Paragraph(closing, small=True)])


def _badge(trend: Trend) -> str:
    nights = [(series, series.nights[-1]) for series in trend.series]
    gains = [
        n.score - n.baseline for _, n in nights if n.score is not None and n.baseline is not None
    ]
    verdicts = {night.entry.models[series.model].verdict for series, night in nights}
    if any(series.drop for series in trend.series):
        text, colour = "score dropped", _RED
    elif not gains or len(gains) < len(nights):
        text, colour = "no verdict", _GREY
    else:
        verdict = (
            verdicts.pop() if len(verdicts) == 1 else "worse" if "worse" in verdicts else "mixed"
        )
        text = f"{points(sum(gains) / len(gains))} points, {verdict}"
        colour = {"better": _GREEN, "worse": _RED}.get(verdict, _GREY)
    width = 42 + round(6.5 * len(text))
    return _BADGE.format(width=width, middle=15 + width // 2, text=text, colour=colour)


def _chart(trend: Trend) -> str:
    from aspect_ci.report.chart_style import inline, label, new_chart, standalone

    entries = trend.history.entries[-_MOST_DRAWN:]
    shown = trend.series[:3]  # the chart has six colours
    step = -(-len(entries) // 6)
    scores = [
        100 * score
        for series in shown
        for night in series.nights[-_MOST_DRAWN:]
        for score in (night.baseline, night.score)
        if score is not None
    ]
    chart = new_chart(
        "Line",
        width=760,
        height=320,
        margin_right=44,
        title="Nightly score, in points",
        x_labels=[_day(entry) for entry in entries],
        x_labels_major_every=step,
        show_minor_x_labels=False,
        range=(min([0, *scores]), 100),
        dots_size=3 if len(entries) < 60 else 1.5,
        legend_at_bottom_columns=2,
        value_formatter=number,
        no_data_text="No run was complete",
    )
    for series in shown:
        nights = {night.entry.workflow: night for night in series.nights}
        for arm, field in (("baseline", "baseline"), ("with KB", "score")):
            values = (getattr(nights.get(entry.workflow), field, None) for entry in entries)
            chart.add(
                f"{label(series.model, 36)}, {arm}",
                [None if value is None else 100 * value for value in values],
            )
    return standalone(inline(chart, "The nightly score with and without the KB"))


def trend_pages(trend: Trend) -> dict[str, str]:
    """By file name."""
    images = "![The latest result](badge.svg)\n\n![The score on each night](trend.svg)\n\n"
    return {
        "README.md": images + trend_markdown(trend),
        "trend.svg": _chart(trend),
        "badge.svg": _badge(trend),
    }
