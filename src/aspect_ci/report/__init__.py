"""Turns a stored run into a pull-request comment, a job summary, terminal text and files."""

from pathlib import Path

from aspect_ci.common.json_files import save
from aspect_ci.common.store import write_atomically
from aspect_ci.common.text import encode
from aspect_ci.compare.headline import Headline, headline
from aspect_ci.compare.tally import Figures
from aspect_ci.records.run import Run
from aspect_ci.report.documents import comment, full_report, summary, terminal

__all__ = [
    "Headline",
    "comment",
    "headline",
    "net_tests_svg",
    "summary",
    "terminal",
    "write_reports",
    "write_run",
]


def write_run(run: Run, out: Path) -> None:
    """Write `run.json`, then the reports, so a fault in a report never loses the record."""
    save(out / "run.json", run, defaults=True)
    write_reports(run, out)


def write_reports(run: Run, out: Path) -> None:
    """Write `report.md` and `report.html`."""
    from aspect_ci.report.page import page

    figures = Figures(run)
    for name, render in (("report.md", full_report), ("report.html", page)):
        write_atomically(out / name, encode(render(figures)))


def net_tests_svg(run: Run) -> str:
    """Net tests in the first two arms, as an SVG file that follows the reader's colour scheme."""
    from aspect_ci.report.chart_style import standalone
    from aspect_ci.report.charts import net_tests

    return standalone(net_tests(Figures(run).tallies[0], titled=True))
