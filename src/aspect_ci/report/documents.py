"""The comment, the job summary, the terminal text and `report.md`."""

from collections.abc import Sequence

from aspect_ci.compare.tally import Figures
from aspect_ci.records.run import Run
from aspect_ci.report import opening, sections, task_detail
from aspect_ci.report.blocks import Block, Code, Fold, Heading, Link, Listing, Paragraph
from aspect_ci.report.console import console
from aspect_ci.report.limits import Limits
from aspect_ci.report.markdown import markdown
from aspect_ci.report.regression_tables import regression_tables
from aspect_ci.report.rule_lines import rule_tables
from aspect_ci.report.skills import skills_loaded

# In UTF-8 bytes, which are never fewer than characters however GitHub counts them.
COMMENT_BYTES = 65_536 - 512  # the rest is for the hidden marker
SUMMARY_BYTES = 1_000_000

_TIGHTER = (
    Limits(rows=10, folded=60, width=120, totals=4),
    Limits(rows=8, folded=20, width=100, totals=4),
    Limits(rows=4, folded=8, width=80, totals=4),
    Limits(rows=1, folded=1, width=40),
)
_SUMMARY = Limits(rows=100, folded=500, width=200)
_TERMINAL = Limits(rows=10, folded=60, width=80)
_ICONS = {"good": "🟢", "bad": "🔴", "warn": "🟡", "plain": "⚪"}


def _opening(figures: Figures, icon: bool = True) -> list[Block]:
    title = opening.title(figures)
    mark = f"{_ICONS[title.tone]} " if icon else ""
    return [Heading((f"{mark}{title.label}: ", *title.sentence), 3), *opening.answers(figures)]


def _body(figures: Figures, limits: Limits, upright: bool = False) -> list[Block]:
    return [
        *sections.notices(figures, limits),
        *rule_tables(figures, limits),
        *sections.results(figures, limits, upright),
        *skills_loaded(figures.run, limits),
        *regression_tables(figures, limits),
    ]


def _fitted(run: Run, link: str, limit: int, sizes: Sequence[Limits]) -> str:
    figures = Figures(run)
    top = _opening(figures)
    closing: list[Block] = [sections.provenance(figures)]
    if link:
        closing.insert(0, Link("Full report" if run.cells else "Workflow run", link))
    for limits in sizes:
        tasks = task_detail.task_tables(figures, limits)
        folded = [*([Fold("Each task", tasks)] if tasks else []), *sections.asides(figures, limits)]
        text = markdown([*top, *_body(figures, limits), *folded, *closing])
        if len(text.encode()) <= limit:
            return text
    return markdown([*top, *sections.notices(figures, _TIGHTER[-1]), *closing])


def comment(run: Run, link: str = "") -> str:
    """Markdown that fits a pull-request comment. `link` leads to what was cut."""
    return _fitted(run, link, COMMENT_BYTES, _TIGHTER)


def summary(run: Run, link: str = "") -> str:
    """Markdown that fits a step's job summary."""
    return _fitted(run, link, SUMMARY_BYTES, (_SUMMARY, *_TIGHTER))


def terminal(run: Run) -> str:
    figures, limits = Figures(run), _TERMINAL
    blocks = [*_body(figures, limits, upright=True), *sections.asides(figures, limits)]
    blocks += sections.stale_names(figures, limits)
    if folds := [block.title for block in blocks if isinstance(block, Fold)]:
        blocks += [Paragraph("The full report also lists:"), *limits.bullets(folds, "list")]
    return console([*_opening(figures, icon=False), *blocks])


def full_report(figures: Figures) -> str:
    limits = Limits()
    blocks = [*_opening(figures), *_body(figures, limits), *sections.asides(figures, limits)]
    blocks += sections.stale_names(figures, limits)
    if changed := [arm for arm in figures.run.arms if arm.diff]:
        blocks.append(Heading("The change under test", 3))
        blocks += [
            Fold((Code(arm.name), " in ", Code(arm.repo)), [Listing(arm.diff)]) for arm in changed
        ]
    if figures.groups:
        blocks += [Heading("Each task", 3), *task_detail.task_tables(figures, limits)]
        blocks += task_detail.task_pages(figures)
    return markdown([*blocks, sections.provenance(figures)])
