"""Prints how often the verdict finds an effect, from seeded simulated runs."""

import argparse
import sys
from pathlib import Path
from statistics import fmean

from tabulate import tabulate

from aspect_ci.compare import detectable_effect

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.simulated_runs import alarm_share, simulate

SUITES = ((15, 1), (15, 3), (30, 1), (30, 3), (30, 10))
EFFECTS = (0.05, 0.1, 0.2, 0.3)
LARGEST_EFFECT = 0.4  # arm b then solves nearly everything


def row(tasks: int, samples: int, runs: int) -> list[str]:
    planned = detectable_effect(tasks, samples) or 0
    effects = {0, *EFFECTS, *([planned] if planned <= LARGEST_EFFECT else [])}
    results = {effect: list(simulate(tasks, samples, effect, runs)) for effect in effects}

    def share(effect: float, *verdicts: str) -> float:
        return fmean(result.verdict in verdicts for result in results[effect])

    coverage = min(
        fmean(result.interval[0] <= effect <= result.interval[1] for result in results[effect])
        for effect in effects
    )
    return [
        f"{tasks} × {samples}",
        f"{fmean(map(alarm_share, results[0])):.2%}",
        *(f"{share(effect, 'better'):.0%}" for effect in EFFECTS),
        f"{planned * 100:.0f}"
        + (f" ({share(planned, 'better'):.0%})" if planned in results else ""),
        f"{coverage:.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300, help="for each effect")
    runs = parser.parse_args().runs
    headers = [
        "Tasks × samples",
        "False alarms",
        *(f"+{effect * 100:.0f} found" for effect in EFFECTS),
        "Planned effect (found)",
        "Lowest coverage",
    ]
    rows = [row(tasks, samples, runs) for tasks, samples in SUITES]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
