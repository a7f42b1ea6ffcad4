"""What nightly runs show: real moves of the score, drops that last, and tasks of little use."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from aspect_ci.compare import ALPHA, paired_test
from aspect_ci.history.entry import Entry, History, RuleState
from aspect_ci.history.findings import Drop, Night, RuleTrend, Series, Trend
from aspect_ci.history.noise import RECENT, noise_of
from aspect_ci.records.run import Noise, RuleCounts

LEVEL = 7  # the most earlier runs that a run is compared with
LEAST_MOVE = 0.05
_MOST = 2 / 3  # of those runs
_LEAST_TASKS = 6  # with fewer in common, no test could show a move


def _against(
    entry: Entry, earlier: Sequence[Entry], model: str, alpha: float
) -> tuple[float | None, bool]:
    """The mean change, and whether it is real: significant against most of the earlier runs.

    Each test pairs one run with one run, which keeps it exact. Against an average it would not be.
    """
    now = entry.scores(model)
    pairs = [
        differences
        for scores in (other.scores(model) for other in earlier)
        if (differences := [now[task] - score for task, score in scores.items() if task in now])
    ]
    if not pairs:
        return None, False
    change = fmean(map(fmean, pairs))
    if abs(change) < LEAST_MOVE:
        return change, False
    clear = sum(fmean(pair) * change > 0 and paired_test(pair) <= alpha for pair in pairs)
    return change, clear >= _MOST * len(pairs)


def _still(drop: Drop, night: Night, model: str, alpha: float) -> Drop | None:
    """A drop ends once most of it is made up, so that noise does not open and close it in turn."""
    shared = night.entry.scores(model).keys() & drop.before[-1].scores(model).keys()
    change, real = _against(night.entry, drop.before, model, alpha)
    if change is None or len(shared) < _LEAST_TASKS:
        return None
    if -change < drop.deepest / 3 and not (real and change < 0):
        return None
    if night.move == "down":
        drop = replace(drop, latest=night, deepest=max(drop.deepest, -change))
    return replace(drop, depth=-change)


def _series(entries: Sequence[Entry], model: str, noise: Noise | None) -> Series:
    nights, drop = [], None
    level: list[Entry] = []
    for entry in entries:
        if (state := entry.models.get(model)) is None:
            continue
        if not (state.complete and state.scores):
            nights.append(Night(entry))
            continue
        if level and level[-1].scale != entry.scale:
            level, drop = [], None
        alpha = ALPHA / len(entry.models)
        change, real = _against(entry, level, model, alpha)
        inputs, earlier = entry.inputs(model), (level[-1] if level else entry).inputs(model)
        baseline, score = map(fmean, zip(*state.scores.values(), strict=True))
        night = Night(
            entry,
            baseline,
            score,
            change,
            move=("up" if change > 0 else "down") if real and change else None,
            changed=tuple(name for name in inputs if inputs[name] != earlier[name]),
        )
        nights.append(night)
        if drop:
            drop = _still(drop, night, model, alpha)
        if not drop and change and night.move == "down":
            drop = Drop(night, night, tuple(level), -change, -change)
        level = [entry] if night.move else [*level, entry][-LEVEL:]
    return Series(model, tuple(nights), drop, noise, _rules(entries, model))


def _total(counts: Sequence[RuleCounts]) -> RuleCounts:
    names = RuleCounts.model_fields
    return RuleCounts(**{name: sum(getattr(one, name) for one in counts) for name in names})


def _rules(entries: Sequence[Entry], model: str) -> tuple[RuleTrend, ...]:
    """Those of the current KB, the least followed first. Judged rules rest on some nights."""
    current = (e for e in entries[-RECENT:] if e.kb == entries[-1].kb and model in e.models)
    wanted = {(name, r.digest) for e in current for name, r in e.models[model].rules.items()}
    states: dict[str, list[RuleState]] = {}
    for entry in entries[-RECENT:]:
        for name, rule in entry.models[model].rules.items() if model in entry.models else ():
            if (name, rule.digest) in wanted:
                states.setdefault(rule.digest + name, []).append(rule)
    trends = (
        RuleTrend(
            runs[-1].says,
            _total([run.baseline for run in runs]),
            _total([run.kb for run in runs[:-1]]),
            runs[-1].kb,
        )
        for runs in states.values()
    )
    return tuple(sorted(trends, key=lambda t: 2 if t.latest.share is None else t.latest.share))


def steady_nights(history: History, model: str) -> list[Entry]:
    """The complete runs with answers of their own, from the last real move on."""
    nights = _series(history.entries[-RECENT:], model, None).nights
    start = max((index for index, night in enumerate(nights) if night.move), default=0)
    entries = (night.entry for night in nights[start:])
    return [entry for entry in entries if entry.fresh and entry.models[model].complete]


def trend_of(history: History) -> Trend:
    """The history has at least one entry."""
    entries = history.entries
    latest, recent = entries[-1], entries[-RECENT:]
    flaky: Counter[str] = Counter()
    scored: Counter[str] = Counter()
    telling = set()
    for entry in recent:
        for name, task in entry.tasks.items():
            if name in latest.tasks and latest.tasks[name].digest == task.digest:
                scores = [s.scores[name] for s in entry.models.values() if name in s.scores]
                flaky[name] += task.flaky > 0
                scored[name] += bool(scores)
                if any(baseline != kb for baseline, kb in scores):
                    telling.add(name)
    noise = {found.model: found for found in noise_of(entries, latest)}
    return Trend(
        history,
        tuple(_series(entries, model, noise.get(model)) for model in latest.models),
        len(recent),
        dict((+flaky).most_common()),
        {name: runs for name, runs in scored.items() if runs > 1 and name not in telling},
    )
