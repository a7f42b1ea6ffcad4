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


def write_reports(run: Run, out: Path, stored_in: Path | None = None) -> None:
    """Write `report.md` and `report.html`. Transcripts are read from `stored_in`, or else `out`."""
    from aspect_ci.report.page import page

    figures = Figures(run)
    write_atomically(out / "report.md", encode(full_report(figures)))
    write_atomically(out / "report.html", encode(page(figures, stored_in or out)))


def net_tests_svg(run: Run) -> str:
    """Net tests in the first two arms, as an SVG file that follows the reader's colour scheme."""
    from aspect_ci.report.chart_style import standalone
    from aspect_ci.report.charts import net_tests

    return standalone(net_tests(Figures(run).tallies[0]))
