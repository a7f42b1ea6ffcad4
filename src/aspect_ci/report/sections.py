"""The parts that the comment, the terminal and the files are put together from."""

from collections import Counter
from collections.abc import Callable, Sequence

from aspect_ci.compare.tally import Break, Figures, Tally, Trial
from aspect_ci.records.run import UNUSABLE, Cell
from aspect_ci.report import numbers, wording
from aspect_ci.report.blocks import Block, Fold, Heading, Line, Paragraph, Strong, Table
from aspect_ci.report.limits import Limits, clip, more
from aspect_ci.report.numbers import count, number
from aspect_ci.report.wording import name

COLUMNS: dict[str, tuple[str, Callable[[float | None, bool], str]]] = {
    "net": ("Net tests", number),
    "fixed": ("Fixed", number),
    "broken": ("Broken", number),
    "resolved": ("Resolved", number),
    "catastrophic": ("Catastrophic", number),
    "timeout": ("Timeouts", number),
    "unusable": ("Unusable", number),
    "tokens": ("Tokens", numbers.tokens),
    "cost": ("Cost", numbers.dollars),
    "lines": ("Lines", number),
    "files": ("Files", number),
}


def notices(figures: Figures, room: Limits) -> list[Block]:
    """What a reader must know before trusting any figure."""
    run = figures.run
    notes: list[Line] = [clip(note, room.width * 8) for note in run.notes]
    blocks = room.unfolded().bullets(notes, "note")
    if figures.missing:
        arms = Counter(cell.arm for cell in figures.missing).most_common(room.rows)
        where = [span for arm, n in arms for span in (", ", f"{n:,} in ", name(arm))][1:]
        share = f"{len(figures.missing):,} of {count(len(run.cells), 'cell')} missing"
        reason, _ = Counter(cell.reason for cell in figures.missing).most_common(1)[0]
        why = (" Most common cause: ", room.code(reason)) if reason.strip() else ()
        blocks.append(Paragraph((Strong(share), " and not scored: ", *where, ".", *why)))
    aimless = sum(not task.targets for task in run.tasks)
    if aimless and run.comparisons:
        text = f"In the tables but not the verdict: {count(aimless, 'task')} with no target tests."
        blocks.append(Paragraph(text))
    return blocks


def _task_count(tally: Tally) -> str:
    left_out = len(tally.paired) < len(tally.trials)
    return (f"{len(tally.paired):,} of " if left_out else "") + count(len(tally.trials), "task")


def _repo_rows(repo: str, tally: Tally, measures: Sequence[str]) -> list[list[Line]]:
    def shown(measure: str, value: float | None, sign: bool) -> str:
        return COLUMNS[measure][1](value, sign) if tally.paired else "–"

    rows: list[list[Line]] = [
        ["", name(arm), *(shown(m, tally.total(arm, m), False) for m in measures)]
        for arm in tally.arms
    ]
    if len(rows) == 1:
        rows[0][0] = (name(repo), f" {_task_count(tally)}")
        return rows
    rows[0][0], rows[1][0] = name(repo), _task_count(tally)
    return [
        *rows,
        ["", Strong("change"), *(Strong(shown(m, tally.change(m), True)) for m in measures)],
    ]


def _columns(tally: Tally) -> list[str]:
    """The measures, without those that no cell has anything for."""
    cells = [cell for trial in tally.trials for arm in tally.arms for cell in trial.scored(arm)]
    wanted = {
        "timeout": any(cell.status == "timeout" for cell in cells),
        "tokens": any(cell.tokens for cell in cells),
        "cost": any(cell.tokens or cell.uncached_cost is not None for cell in cells),
    }
    return [measure for measure in COLUMNS if wanted.get(measure, True)]


def _totals(tally: Tally, room: Limits, upright: bool) -> list[Block]:
    measures = _columns(tally)
    header = ["Repo", "Arm", *(COLUMNS[measure][0] for measure in measures)]
    repos = list(tally.by("repo").items())
    blocks: list[Block] = []
    if upright:
        for repo, part in repos[: room.rows]:
            columns = [header, *_repo_rows(repo, part, measures)]
            _, (_, *arms), *rows = zip(*columns, strict=True)
            blocks.append(Table([(name(repo), f", {_task_count(part)}"), *arms], rows, 1))
    else:
        parts = [_repo_rows(repo, part, measures) for repo, part in repos[: room.rows]]
        blocks.append(Table(header, [row for part in parts for row in part], 2))
    return [*blocks, *more(len(repos) - room.rows, "repo")]


def results(figures: Figures, room: Limits, upright: bool = False) -> list[Block]:
    """For each model and pair of arms, the statistics and the table. `upright` suits 80 columns."""
    parts = [part for tally in figures.tallies for part in tally.by("model").items()]
    if len(parts) > room.rows:  # what decided the verdict is never among the cut
        decided = {(found.model, found.b) for found in figures.deciding}
        parts.sort(key=lambda part: (part[0], part[1].arms[-1]) not in decided)
    crowded = sum(len(tally.by("repo")) for _, tally in parts) > room.totals
    blocks: list[Block] = []
    for model, tally in parts[: room.rows]:
        arms = (": ", *wording.pair(tally)) if len(figures.tallies) > 1 else ()
        blocks.append(Heading((name(model), *arms)))
        blocks += Limits().bullets(wording.findings(figures, model, tally), "finding")
        totals = _totals(tally, room, upright)
        blocks += [Fold("Totals by repo", totals)] if crowded else totals
    if not parts:
        return []
    key = "Each task's samples are averaged, then summed over the tasks scored"
    key += " in both arms." if len(figures.arms) > 1 else "."
    if any(cell.uncached_cost is not None for cell in figures.run.cells):
        key += " Cost is at uncached prices."
    if figures.run.comparisons:
        key += " Points are the percentage of target tests fixed, less 100 for breaking anything."
    return [*blocks, *more(len(parts) - room.rows, "comparison"), Paragraph(key, small=True)]


def task_label(figures: Figures, trial: Trial) -> Line:
    return (
        (name(trial.name), " ", name(trial.model)) if len(figures.models) > 1 else name(trial.name)
    )


def _break_table(
    figures: Figures, tally: Tally, found: Sequence[Break], room: Limits, noun: str
) -> list[Block]:
    """One bad import breaks hundreds of tests, so a task's like breaks share a few rows."""
    alike: dict[tuple[int, tuple[int, ...]], list[Break]] = {}
    for item in found:
        alike.setdefault((id(item.trial), item.counts), []).append(item)
    shown: list[tuple[Break, int]] = []  # a break, and how many more its row stands for
    for items in alike.values():
        *single, last = items[: room.per_task]
        shown += [*((item, 0) for item in single), (last, len(items) - len(single) - 1)]
    del shown[room.rows :]
    rows: list[list[Line]] = []
    for item, rest in shown:
        test = [(room.code(item.test), f" and {rest:,} more" if rest else "")] if item.test else []
        pairs = zip(item.counts, item.samples, strict=True)
        shares = [f"{n}/{of}" if of else "missing" for n, of in pairs]
        if item.new:
            shares[-1] = Strong(shares[-1])
        rows.append([task_label(figures, item.trial), *test, room.code(item.why), *shares])
    labels = ["Task", *(["Test"] if found[0].test else []), "Why it failed"]
    table = Table([*labels, *map(name, tally.arms)], rows, len(labels))
    return [table, *more(len(found) - sum(1 + rest for _, rest in shown), noun)]


def _breaks_title(title: str, tally: Tally, found: Sequence[Break], named: bool) -> Heading:
    new = sum(item.new for item in found)
    size = f"{new:,} new" if tally.arms[1:] else f"{len(found):,}"
    if tally.arms[1:] and new < len(found):
        size += f" of {len(found):,}"
    return Heading((title, *((" in ", name(tally.arms[-1])) if named else ()), f": {size}"))


def regressions(figures: Figures, room: Limits) -> list[Block]:
    """What the later arm broke. What only the first arm broke is folded."""
    blocks: list[Block] = []
    folds: list[Block] = []
    named = len(figures.tallies) > 1
    for tally in figures.tallies[: room.rows]:
        for title, found, noun in (
            ("Regressions", tally.breaks, "broken test"),
            ("Catastrophic failures", tally.catastrophes, "failure"),
        ):
            if present := [item for item in found if not item.gone]:
                blocks.append(_breaks_title(title, tally, present, named))
                blocks += _break_table(figures, tally, present, room, noun)
            if gone := [item for item in found if item.gone]:
                first, later = map(name, tally.arms)
                label = (f"{title} in ", first, " but not in ", later, f" ({len(gone):,})")
                folds.append(Fold(label, _break_table(figures, tally, gone, room.unfolded(), noun)))
    if blocks:
        key = "2/3 means in two of that arm's three scored samples."
        if len(figures.arms) > 1:
            key += " A break is new, and comes first, if no sample of the first arm had it."
        blocks.append(Paragraph(key, small=True))
    return [*blocks, *more(len(figures.tallies) - room.rows, "arm"), *folds]


def efficiency(figures: Figures, room: Limits) -> list[Block]:
    """What a resolved task took, counting the answers that failed."""

    def each(tally: Tally, arm: str, measure: str) -> str:
        total, resolved = tally.total(arm, measure), tally.total(arm, "resolved")
        if not resolved:
            return "–"
        return COLUMNS[measure][1](None if total is None else total / resolved, False)

    blocks: list[Block] = []
    for tally in figures.tallies[: room.rows]:
        measures = [m for m in _columns(tally) if m in ("tokens", "cost", "lines", "files")]
        rows: list[list[Line]] = [
            [name(model), name(arm), *(each(part, arm, measure) for measure in measures)]
            for model, part in tally.by("model").items()
            for arm in tally.arms
        ]
        blocks += room.table(["Model", "Arm", *(COLUMNS[m][0] for m in measures)], rows, 2)
    key = "The totals of all answers, failed ones too, divided by the tasks resolved."
    return [Heading("For each resolved task"), *blocks, Paragraph(key, small=True)]


def asides(figures: Figures, room: Limits) -> list[Block]:
    """Folded lists of what was not scored as usual."""
    room, run = room.unfolded(), figures.run
    blocks: list[Block] = []
    for title, heading, details in _ASIDES:
        if found := [(cell, text) for cell in run.cells if (text := details(cell)) is not None]:
            rows: list[list[Line]] = [
                [
                    task_label(figures, Trial(cell.repo, cell.task, cell.model, {})),
                    (name(cell.arm), f" sample {cell.sample}"),
                    cell.status.replace("_", " "),
                    room._replace(width=room.width * 4).code(text),
                ]
                for cell, text in found[: room.rows]
            ]
            table = Table(["Task", "Arm", "Status", heading], rows, 4)
            inner = [table, *more(len(found) - room.rows, "cell")]
            blocks.append(Fold(f"{title} ({len(found):,})", inner))
    flaky = [
        [name(f"{task.repo}/{task.id}"), room.code(test)]
        for task in run.tasks
        for test in task.flaky
    ]
    if flaky:
        title = f"Flaky tests, left out ({len(flaky):,})"
        blocks.append(Fold(title, room.table(["Task", "Test"], flaky, 2)))
    return blocks


def _unusable(cell: Cell) -> str | None:
    if cell.status == "no_edit":
        return cell.answer.strip() or cell.reason
    return cell.reason if cell.status in UNUSABLE else None


_ASIDES: tuple[tuple[str, str, Callable[[Cell], str | None]], ...] = (
    ("Missing cells", "Cause", lambda cell: cell.reason if cell.status == "missing" else None),
    ("Unusable answers", "What it said, or the fault", _unusable),
    ("Timeouts", "Cause", lambda cell: cell.reason if cell.status == "timeout" else None),
    ("Dropped edits to tests", "Files", lambda cell: ", ".join(cell.dropped) or None),
)


def provenance(figures: Figures) -> Paragraph:
    run = figures.run
    line: list[str] = [f"aspect-ci {clip(run.version, 40)} · ", name(run.suite)]
    if run.commit:
        line += [" at ", name(run.commit[:10])]
    if run.base:
        line += [", base ", name(run.base[:10])]
    if run.cells:
        reused = sum(cell.reused for cell in run.cells)
        line.append(f" · {count(len(run.cells), 'cell')}, {reused:,} from stored answers")
    return Paragraph(tuple(line), small=True)
