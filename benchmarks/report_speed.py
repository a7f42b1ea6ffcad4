"""Time the reports on made-up runs: `python benchmarks/report_speed.py`.

Each size runs in a new process, so the figures include the report's imports.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHAPES = {"60": (2, 5, 1), "2016": (4, 42, 2), "20160": (10, 84, 4)}  # repos, tasks, models


def measure(size: str) -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from support.runs import busy_run

    from aspect_ci.compare import conclude

    run = conclude(busy_run(*SHAPES[size], seed=7))
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        from aspect_ci import report

        report.write_run(run, Path(out))
        written = time.process_time()
        text = report.comment(run)
        commented = time.process_time()
        page = Path(out, "report.html").stat().st_size
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{len(run.cells):>6} cells: files {written - start:.2f} s CPU, "
        f"comment {commented - written:.2f} s and {len(text.encode()) / 1000:.0f} kB, "
        f"page {page / 1e6:.2f} MB, peak memory {peak:.0f} MB"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        for size in SHAPES:
            subprocess.run([sys.executable, __file__, size], check=True)
