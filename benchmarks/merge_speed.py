"""Times the report job on 20,000 cells from 100 shards, and the trend of a year of nights.

PYTHONPATH=tests python benchmarks/merge_speed.py
"""

import os
import random
import resource
import tempfile
import time
from pathlib import Path

from support.big_merge import big_merge
from support.hosted import Hosted
from support.nights import night, sampled
from support.shop import Shop

from aspect_ci.history.entry import History
from aspect_ci.history.trend import trend_of
from aspect_ci.report.history import trend_pages


def merge() -> None:
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Benchmark", f"GIT_{role}_EMAIL": "b@example.com"}
    with tempfile.TemporaryDirectory() as name, Hosted(Shop(Path(name), Path(name))) as hosted:
        _, status, used = os.wait4(big_merge(hosted).start("report").pid, 0)
        # A child starts with its parent's peak, so only a higher one is its own.
        assert used.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        [comment] = hosted.hub.bodies()
        print(
            f"Merge: exit {os.waitstatus_to_exitcode(status)}, "
            f"{used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss >> 10} MB at most, "
            f"a comment of {len(comment):,} characters"
        )


def trend(years: int = 10) -> None:
    """Each task has its own chance of being solved, from 0 to 1; 30 tasks, 3 samples."""
    rng, falls, seconds = random.Random(2027), 0, 0.0
    for _ in range(years):
        chances = [rng.random() for _ in range(30)]
        history = History(tuple(night(day, sampled(rng, chances)) for day in range(365)))
        began = time.process_time()
        trend_pages(found := trend_of(history))
        seconds += time.process_time() - began
        falls += sum(n.move == "down" for n in found.series[0].nights)
    print(f"Trend: {seconds / years:.1f} s of CPU a year; {falls} false drops in {years} years")
    for kept in (0.8, 0.6, 0.4):
        caught = 0
        for _ in range(200):
            chances = [rng.random() for _ in range(30)]
            rows = [
                sampled(rng, [c * (kept if day > 6 else 1) for c in chances]) for day in range(10)
            ]
            history = History(tuple(night(day, row) for day, row in enumerate(rows)))
            caught += trend_of(history).series[0].drop is not None
        print(
            f"A drop of {50 * (1 - kept):.0f} points is open by its third night: {caught / 200:.0%}"
        )


if __name__ == "__main__":
    merge()
    trend()
