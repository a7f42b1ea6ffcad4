"""`report.html`: one file that needs no network."""

import base64
import hashlib
from pathlib import Path
from string import Template

from aspect_ci.compare.tally import Figures
from aspect_ci.report import escape, opening, sections, wording
from aspect_ci.report.assets import asset
from aspect_ci.report.blocks import Block, Heading, Line, Listing, plain
from aspect_ci.report.html_blocks import html_blocks, html_line
from aspect_ci.report.limits import Limits
from aspect_ci.report.page_rules import violations
from aspect_ci.report.regression_tables import regression_tables
from aspect_ci.report.rule_lines import rule_tables
from aspect_ci.report.skills import skills_loaded

_LIMITS = Limits(rows=50, folded=200, width=300)
_MOST_CHARTS = 12  # of each kind
_SCRIPTS = ("elements", "address", "tables", "cell", "filters", "grid", "start")


def _figure(caption: Line, svg: str) -> str:
    return f"<figure><figcaption>{html_line(caption)}</figcaption>{svg}</figure>"


def _charts(figures: Figures) -> str:
    from aspect_ci.report import charts

    def scope(arms: tuple[str, ...]) -> tuple[str, ...]:
        return (", ", wording.name(arms[-1])) if figures.tallies[1:] else ()

    comparisons = [c for c in figures.run.comparisons if c.per_task and not c.withheld]
    tallies, drawn = figures.tallies[:_MOST_CHARTS], comparisons[:_MOST_CHARTS]
    bars = [
        _figure(("Net tests: fixed minus broken", *scope(t.arms)), charts.net_tests(t, tallies))
        for t in tallies
    ]
    dots = [
        _figure(
            ("Each task's effect with ", wording.name(c.model), *scope((c.b,))),
            charts.effects(c, drawn),
        )
        for c in drawn
    ]
    left = [f'<p class="small">{len(comparisons) - _MOST_CHARTS:,} more are not drawn.</p>']
    rest = left if len(comparisons) > _MOST_CHARTS else []
    columns = (f"<div>{''.join(column)}</div>" for column in (bars, [*dots, *rest]) if column)
    return f'<div class="charts">{"".join(columns)}</div>'


def _change(figures: Figures) -> list[Block]:
    repos: dict[tuple[str, str], list[str]] = {}
    for arm in figures.run.arms:
        if arm.diff:
            repos.setdefault((arm.name, arm.diff), []).append(arm.repo)
    blocks: list[Block] = []
    for (name, diff), where in repos.items():
        blocks += [
            Heading((wording.name(name), " in ", wording.name(", ".join(where)))),
            Listing(diff),
        ]
    return blocks


def _parts(figures: Figures, folder: Path) -> list[tuple[str, str, str]]:
    """Each section's anchor, title and content."""
    results = grid = ""
    if figures.groups:
        from aspect_ci.report.page_data import page_data

        tables = [*sections.results(figures, _LIMITS), *sections.efficiency(figures, _LIMITS)]
        tables += skills_loaded(figures.run, _LIMITS)
        results = _charts(figures) + html_blocks(tables)
        data = escape.script_data(page_data(figures, folder))
        grid = f'{asset("grid.html")}<script type="application/json" id="data">{data}</script>'
    failures = [*regression_tables(figures, _LIMITS), *sections.asides(figures, _LIMITS)]
    rules = [*rule_tables(figures, _LIMITS), *violations(figures, _LIMITS)]
    parts = [
        ("rules", "Rules", html_blocks(b for b in rules if b != Heading(("Rules",)))),
        ("results", "Results", results),
        ("failures", "Failures", html_blocks(failures)),
        ("change", "The change", html_blocks(_change(figures))),
        ("tasks", "Tasks", grid),
    ]
    return [part for part in parts if part[2]]


def page(figures: Figures, folder: Path) -> str:
    """`folder` is the run's, which holds its transcripts."""
    label, sentence = title = opening.title(figures)
    parts = _parts(figures, folder)
    notices = html_blocks(sections.notices(figures, _LIMITS))
    names = _SCRIPTS if figures.groups else ()
    script = "\n".join(['"use strict";', *(asset(f"{name}.js") for name in names)])
    return Template(asset("page.html")).substitute(
        title=escape.html(f"{label}: {plain(sentence)}"),
        styles="".join(map(asset, ("theme.css", "chart.css", "page.css"))),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        links="".join(f'<a href="#{anchor}">{title}</a>' for anchor, title, _ in parts),
        tone=title.tone,
        label=label,
        sentence=html_line(sentence),
        answers=html_blocks(opening.answers(figures)),
        notices=f'<aside class="notices">{notices}</aside>' if notices else "",
        sections="\n".join(
            f'<section id="{anchor}"><h2>{title}</h2>\n{content}</section>'
            for anchor, title, content in parts
        ),
        provenance=html_line(sections.provenance(figures).line),
        created=escape.html(f"{figures.run.created:%Y-%m-%d %H:%M %Z}"),
    )
