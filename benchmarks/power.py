"""Prints how often the real planner and verdict find what is true, in seeded simulated runs."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from tabulate import tabulate

from aspect_ci.compare import detectable_effect
from aspect_ci.compare.headline import headline
from aspect_ci.compare.tally import Figures

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.simulated_pulls import GUARDED, World, simulate_pulls
from support.simulated_runs import alarm_share, simulate

SUITES = ((15, 3), (30, 1), (30, 3))
EFFECTS = (0.1, 0.2, 0.3)
LARGEST_EFFECT = 0.38  # the later arm then solves nearly everything


def red(run) -> bool:
    figures = headline(run)
    return run.verdict == "worse" or bool(figures.regressions or figures.catastrophic)


def better(run) -> bool:
    return run.verdict == "better"


def worse(run) -> bool:
    return run.verdict == "worse"


def named(run) -> bool:
    return any(GUARDED in r.tests and r.standing == "new" for r in Figures(run).tallies[0].breaks)


def now_followed(run) -> bool:
    return run.rules[0].finding == "now_followed" and better(run)


def pool_dropped(run) -> bool:
    return not run.pooled


STEADY = tuple(("added", chance, chance) for chance in (0.5, 0.2, 0.8, 0.95) * 10)
RISING = ("added", 0.1, 0.8)
WORLDS = {
    "Identical arms": (World(), red, better),
    "Each task's chance jitters": (World(jitter=0.5), red, better),
    "+10 points, by rescue": (World(0.1), better),
    "−10 points, by rescue": (World(-0.1), worse),
    "+10 points, in log-odds": (World(0.1, "log-odds"), better),
    "−10 points, in log-odds": (World(-0.1, "log-odds"), worse),
    "+5 points, on a sixth of the tasks": (World(0.05, share=1 / 6), better),
    "−5 points, on a sixth of the tasks": (World(-0.05, share=1 / 6), worse),
    "No effect, aimed at a sixth": (World(share=1 / 6), red, better),
    "One test breaks on six tasks": (World(breaks_on=6), named),
    "The model silently loses 10 points": (World(drift=-0.1), worse, pool_dropped),
    "A rule goes from 10% to 80%": (World(rules=(RISING,)), now_followed),
    "1 rule that stays at 50%": (World(rules=STEADY[:1]), red, better),
    "40 rules that stay": (World(rules=STEADY), red, better),
}


def pull_requests(runs: int, only: str) -> str:
    rows = []
    for name, (world, *signs) in WORLDS.items():
        if only not in name:
            continue
        columns = []
        for nights in (7, 0):
            found = simulate_pulls(replace(world, nights=nights), runs)
            results = [[len(run.cells), *(sign(run) for sign in signs)] for run in found]
            columns.append([fmean(column) for column in zip(*results, strict=True)])
        for at, sign in enumerate(signs, 1):
            shares = (f"{column[at]:.1%}" for column in columns)
            answers = " / ".join(f"{column[0]:.0f}" for column in columns)
            rows.append([name, sign.__name__.replace("_", " "), *shares, answers])
            print(*rows[-1], sep=" | ", file=sys.stderr)
    headers = ["World", "Says", "A week of nights", "No nights", "New answers"]
    return tabulate(rows, headers, tablefmt="github", disable_numparse=True)


def full_grid(tasks: int, samples: int, runs: int) -> list[str]:
    planned = detectable_effect(tasks, samples) or 0
    effects = {0, *EFFECTS, *([planned] if planned <= LARGEST_EFFECT else [])}
    results = {effect: list(simulate(tasks, samples, effect, runs)) for effect in effects}

    def found(effect: float) -> str:
        return f"{fmean(result.verdict == 'better' for result in results[effect]):.0%}"

    coverage = min(
        fmean(result.interval[0] <= effect <= result.interval[1] for result in results[effect])
        for effect in effects
    )
    return [
        f"{tasks} × {samples}",
        f"{fmean(map(alarm_share, results[0][:20])):.2%}",
        *map(found, EFFECTS),
        f"{planned * 100:.0f}" + (f" ({found(planned)})" if planned in results else ""),
        f"{coverage:.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500, help="for each world")
    parser.add_argument("--only", default="", help="the worlds whose names hold this text")
    parser.add_argument("--grid", action="store_true", help="full grids, in place of pull requests")
    options = parser.parse_args()
    if not options.grid:
        print(pull_requests(options.runs, options.only))
        return
    found = (f"+{effect * 100:.0f} found" for effect in EFFECTS)
    headers = ["Tasks × samples", "False alarms", *found, "Planned (found)", "Lowest coverage"]
    rows = [full_grid(tasks, samples, options.runs) for tasks, samples in SUITES]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
