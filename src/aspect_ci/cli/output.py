"""What commands print and write."""

import sys
from pathlib import Path

from aspect_ci.common.log_text import log_text
from aspect_ci.records.run import Run
from aspect_ci.report import terminal, write_run


def publish(run: Run, out: Path) -> None:
    write_run(run, out)
    print(terminal(run))
    print(log_text(f"Reports: {out / 'report.html'}, report.md and run.json"), file=sys.stderr)
