"""The parts that the comment, the terminal and the files are put together from."""

from collections import Counter
from collections.abc import Callable, Sequence

from aspect_ci.compare.tally import Figures, Tally
from aspect_ci.records.run import UNUSABLE, Cell
from aspect_ci.report import numbers, wording
from aspect_ci.report.blocks import Block, CellLink, Fold, Heading, Line, Paragraph, Strong, Table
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


def notices(figures: Figures, limits: Limits) -> list[Block]:
    """What a reader must know before trusting any figure."""
    run = figures.run
    notes: list[Line] = [clip(note, limits.width * 8) for note in run.notes]
    blocks = limits.unfolded().bullets(notes, "note")
    if figures.missing:
        arms = Counter(cell.arm for cell in figures.missing).most_common(limits.rows)
        sizes = Counter(cell.arm for cell in run.cells)
        shares = [(", ", f"{n:,} of {sizes[arm]:,} in ", name(arm)) for arm, n in arms]
        where = [span for one in shares for span in one][1:]
        share = f"{len(figures.missing):,} of {count(len(run.cells), 'cell')} missing"
        reason, _ = Counter(cell.reason for cell in figures.missing).most_common(1)[0]
        cause = limits._replace(width=limits.width * 16).code(reason)
        why = (" Most common cause: ", cause) if reason.strip() else ()
        blocks.append(Paragraph((Strong(share), " and not scored: ", *where, ".", *why)))
    aimless = sum(not (task.targets or task.probe) for task in run.tasks)
    if aimless and run.comparisons:
        text = f"In the tables but not the verdict: {count(aimless, 'task')} with no target tests."
        blocks.append(Paragraph(text))
    return blocks


def _task_count(tally: Tally) -> str:
    left_out = len(tally.paired) < len(tally.groups)
    return (f"{len(tally.paired):,} of " if left_out else "") + count(len(tally.groups), "task")


def _repo_rows(repo: str, tally: Tally, measures: Sequence[str]) -> list[list[Line]]:
    def shown(measure: str, value: float | None, sign: bool) -> str:
        return COLUMNS[measure][1](value, sign) if tally.paired else "–"

    rows: list[list[Line]] = [
        ["", name(arm), *(shown(m, tally.total(arm, m), False) for m in measures)]
        for arm in tally.arms
    ]
    rows[0][0] = (name(repo), f" ({_task_count(tally)})")
    if len(rows) == 1:
        return rows
    return [
        *rows,
        ["", Strong("change"), *(shown(m, tally.change(m), True) for m in measures)],
    ]


def _columns(tally: Tally) -> list[str]:
    """The measures, without those that no cell has anything for."""
    cells = [cell for group in tally.groups for arm in tally.arms for cell in group.scored(arm)]
    wanted = {
        **dict.fromkeys(("net", "fixed", "broken", "resolved", "catastrophic"), tally.tested),
        "timeout": any(cell.status == "timeout" for cell in cells),
        "tokens": any(cell.tokens for cell in cells),
        "cost": any(cell.tokens or cell.uncached_cost is not None for cell in cells),
    }
    return [measure for measure in COLUMNS if wanted.get(measure, True)]


def _totals(tally: Tally, limits: Limits, upright: bool) -> list[Block]:
    measures = _columns(tally)
    header = ["Repo", "Arm", *(COLUMNS[measure][0] for measure in measures)]
    repos = list(tally.by("repo").items())
    blocks: list[Block] = []
    if upright:
        for repo, part in repos[: limits.rows]:
            columns = [header, *_repo_rows(repo, part, measures)]
            _, (_, *arms), *rows = zip(*columns, strict=True)
            blocks.append(Table([(name(repo), f", {_task_count(part)}"), *arms], rows, 1))
    else:
        parts = [_repo_rows(repo, part, measures) for repo, part in repos[: limits.rows]]
        blocks.append(Table(header, [row for part in parts for row in part], 2))
    return [*blocks, *more(len(repos) - limits.rows, "repo")]


def results(figures: Figures, limits: Limits, upright: bool = False) -> list[Block]:
    """For each model and pair of arms, the statistics and the table. `upright` suits 80 columns."""
    parts = [part for tally in figures.tallies for part in tally.by("model").items()]
    decided = {(found.model, found.b) for found in figures.deciding}
    parts.sort(key=lambda part: (part[0], part[1].arms[-1]) not in decided)  # first, so never cut
    crowded = sum(len(tally.by("repo")) for _, tally in parts) > limits.totals
    blocks: list[Block] = []
    for model, tally in parts[: limits.rows]:
        arms = (": ", *wording.pair(tally)) if len(figures.tallies) > 1 else ()
        blocks.append(Heading((name(model), *arms)))
        blocks += Limits().bullets(wording.findings(figures, model, tally), "finding")
        totals = _totals(tally, limits, upright)
        blocks += [Fold("Totals by repo", totals)] if crowded else totals
    if not parts:
        return []
    key = "Each task's samples are averaged, then summed over the tasks scored"
    key += " in both arms." if len(figures.arms) > 1 else "."
    if any(cell.uncached_cost is not None for cell in figures.run.cells):
        key += " Cost is at uncached prices."
    if figures.tallies[0].tested and any(task.probe for task in figures.run.tasks):
        key += " A probe has no target tests, and is resolved if it breaks nothing."
    key = f"{clip(figures.run.choice, 1000)} {key}".strip()
    return [*blocks, *more(len(parts) - limits.rows, "comparison"), Paragraph(key, small=True)]


def task_label(figures: Figures, task: str, model: str, cell: Cell | None = None) -> Line:
    label = CellLink.to(cell.id, name(task)) if cell else name(task)
    return (label, " ", name(model)) if len(figures.models) > 1 else label


def efficiency(figures: Figures, limits: Limits) -> list[Block]:
    """What a resolved task took, counting the answers that failed."""

    def each(tally: Tally, arm: str, measure: str) -> str:
        total, resolved = tally.total(arm, measure), tally.total(arm, "resolved")
        if not resolved:
            return "–"
        return COLUMNS[measure][1](None if total is None else total / resolved, False)

    blocks: list[Block] = []
    for tally in figures.tallies[: limits.rows]:
        measures = [m for m in _columns(tally) if m in ("tokens", "cost", "lines", "files")]
        rows: list[list[Line]] = [
            [name(model), name(arm), *(each(part, arm, measure) for measure in measures)]
            for model, part in tally.by("model").items()
            for arm in tally.arms
        ]
        blocks += limits.table(["Model", "Arm", *(COLUMNS[m][0] for m in measures)], rows, 2)
    key = "The totals of all answers, failed ones too, divided by the tasks resolved."
    return [Heading("For each resolved task"), *blocks, Paragraph(key, small=True)]


def asides(figures: Figures, limits: Limits) -> list[Block]:
    """Folded lists of what was not scored as usual."""
    limits, run = limits.unfolded(), figures.run
    wide = limits._replace(width=limits.width * 4)
    blocks: list[Block] = []
    for title, heading, details in _ASIDES:
        if found := [(cell, text) for cell in run.cells if (text := details(cell)) is not None]:
            rows: list[list[Line]] = [
                [
                    task_label(figures, f"{cell.repo}/{cell.task}", cell.model, cell),
                    (name(cell.arm), f" sample {cell.sample}"),
                    cell.status.replace("_", " "),
                    "as above" if at and text == found[at - 1][1] else wide.code(text),
                ]
                for at, (cell, text) in enumerate(found[: limits.rows])
            ]
            table = Table(["Task", "Arm", "Status", heading], rows, 4)
            inner = [table, *more(len(found) - limits.rows, "cell")]
            blocks.append(Fold(f"{title} ({len(found):,})", inner))
    flaky = [
        [name(f"{task.repo}/{task.id}"), limits.code(test)]
        for task in run.tasks
        for test in task.flaky
    ]
    if flaky:
        title = f"Flaky tests, left out ({len(flaky):,})"
        blocks.append(Fold(title, limits.table(["Task", "Test"], flaky, 2)))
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


def stale_names(figures: Figures, limits: Limits) -> list[Block]:
    """Never in the comment: on GitHub they are annotations."""
    lines: list[Line] = [
        (
            name(f"{found.file}:{found.line}"),
            " names ",
            name(found.name),
            f". This change {found.fate}.",
        )
        for found in figures.run.stale
    ]
    return [Heading("Stale names in the KB"), *limits.bullets(lines, "name")] if lines else []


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
