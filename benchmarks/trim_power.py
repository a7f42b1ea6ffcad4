"""Prints how often `trim`'s design, and leaving out one section at a time, get a KB right."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.simulated_trims import one_at_a_time, screened, share_right

RUNS = 100

if __name__ == "__main__":
    for method, sizes in ((screened, (192, 400, 720)), (one_at_a_time, (1440, 4800, 6400))):
        for answers in sizes:
            print(f"{method.__name__}, {answers} answers: {share_right(method, answers, RUNS):.0%}")
