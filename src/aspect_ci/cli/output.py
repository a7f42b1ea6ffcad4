"""What commands print and write."""

import sys
from pathlib import Path

from aspect_ci.plain import log_text
from aspect_ci.report import terminal, write_run
from aspect_ci.run_record import Run


def publish(run: Run, out: Path) -> None:
    write_run(run, out)
    print(terminal(run))
    print(log_text(f"Reports: {out / 'report.html'}, report.md and run.json"), file=sys.stderr)
