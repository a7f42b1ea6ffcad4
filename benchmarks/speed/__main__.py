"""Prints one table of ratios, on the bundled suites with an instant model and the sandbox on."""

import argparse
import os
import platform
import sys

from aspect_ci.report.tables import plain_table
from benchmarks.speed.bench import bundled_bench
from benchmarks.speed.model import SHARES
from benchmarks.speed.rows import NAMES, Row, Rows


def table(rows: list[Row]) -> str:
    verdicts = {True: "met", False: "MISSED", None: ""}
    return plain_table(
        ("Work", "Measured", "Against", "Ratio", "Target", ""),
        [(r.work, r.measured, r.against, r.ratio, r.target, verdicts[r.met]) for r in rows],
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"default: all of {', '.join(NAMES)}")
    parser.add_argument("--tasks", type=int, metavar="N", help="only the first N of each repo")
    parser.add_argument("--full", action="store_true", help="no subsets for baseline and ten-times")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(NAMES):
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(NAMES)}")
    load, found = os.getloadavg()[0], []
    with bundled_bench(options.tasks) as bench:
        rows = Rows(bench, options.full)
        for name in (name for name in NAMES if name in (options.rows or NAMES)):
            print(f"Measuring {name}", file=sys.stderr)
            found += getattr(rows, name.replace("-", "_"))()
    shares = ", ".join(f"{n / sum(SHARES.values()):.0%} {kind}" for kind, n in SHARES.items())
    print(table(found), end="\n\n")
    print(f"Answers are reference solutions, made distinct: {shares}.", *rows.notes, sep="\n")
    print(
        f"Wall times on {len(os.sched_getaffinity(0))} cores, with Python "
        f"{platform.python_version()}. The load was {load:.1f} at the start."
    )
    if rows.differing:
        sys.exit("\n".join(["Fixed and broken tests differ from the baseline's:", *rows.differing]))


if __name__ == "__main__":
    main()
