"""Each task by itself: who won, the counts before and after, and the diffs."""

from collections import Counter
from collections.abc import Sequence

from aspect_ci.compare.groups import CellGroup
from aspect_ci.compare.tally import Figures, Tally, mean
from aspect_ci.records.run import Cell, Observation
from aspect_ci.report.blocks import Block, Code, Fold, Heading, Line, Listing, Paragraph, Table
from aspect_ci.report.limits import Limits, more
from aspect_ci.report.numbers import count, number, points
from aspect_ci.report.sections import task_label
from aspect_ci.report.wording import name, pair

_Effects = dict[tuple[str, str, str], float]


def task_effects(figures: Figures, tally: Tally) -> _Effects:
    """The later arm's score minus the first's, by repo, task and model."""
    return {
        (task.repo, task.task, comparison.model): round(task.b - task.a, 9)
        for comparison in figures.run.comparisons
        if (comparison.a, comparison.b) == tally.arms
        for task in comparison.per_task
    }


def _winner(tally: Tally, effect: float | None) -> Line:
    if effect is None:
        return "not compared"
    if not effect:
        return "tie"
    return name(tally.arms[effect > 0]), f" by {points(abs(effect), sign=False)} points"


def _outcomes(group: CellGroup, arm: str) -> str:
    seen: list[Cell | Observation] = [*group.cells.get(arm, ()), *group.pooled.get(arm, ())]
    statuses = Counter(one.status.replace("_", " ") for one in seen)
    return ", ".join(f"{n} {status}" for status, n in statuses.most_common()) or "not run"


def _net(group: CellGroup, arm: str) -> str:
    return number(mean(group, arm, "net"), sign=True) if group.observed(arm) else "–"


def task_tables(figures: Figures, limits: Limits) -> list[Block]:
    limits = limits.unfolded()
    blocks: list[Block] = []
    for tally in [tally for tally in figures.tallies if tally.tested][: limits.rows]:
        effects = task_effects(figures, tally)
        ranked = [(effects.get((t.repo, t.task, t.model)), t) for t in tally.groups]
        ranked.sort(key=lambda item: (not item[0], item[0] or 0))  # losses, wins, then the rest
        compared = bool(effects)
        labels: list[Line] = ["Task", *(["Winner"] if compared else []), *map(name, tally.arms)]
        rows = [
            [
                task_label(figures, group.name, group.model),
                *([_winner(tally, effect)] if compared else []),
                *(_outcomes(group, arm) for arm in tally.arms),
                " → ".join(_net(group, arm) for arm in tally.arms),
            ]
            for effect, group in ranked[: limits.rows]
        ]
        if len(figures.tallies) > 1:
            blocks.append(Paragraph(pair(tally)))
        blocks.append(Table([*labels, "Net tests"], rows, len(labels)))
        blocks += more(len(ranked) - limits.rows, "task")
    return blocks


def _counts(group: CellGroup, cells: Sequence[Cell]) -> Table:
    task = group.record
    rows: list[list[Line]] = [["untouched", "", f"{task.passing:,}", "", ""]]
    for cell in cells:
        fixed, broken = len(cell.fixed), len(cell.broken)
        counts = [f"{task.passing + fixed - broken:,}", f"{fixed:,}", f"{broken:,}"]
        rows.append(
            [
                (name(cell.arm), f" sample {cell.sample}"),
                cell.status.replace("_", " "),
                *(["–"] * 3 if cell.status == "missing" else counts),
            ]
        )
    targets = f"Fixed, of {count(len(task.targets), 'target')}"
    return Table(["Code", "Status", "Passing", targets, "Broken"], rows, 2)


def _failing(group: CellGroup, cells: Sequence[Cell]) -> list[Block]:
    targets = set(group.record.targets)
    rows: list[list[Line]] = [
        [
            (name(cell.arm), f" sample {cell.sample}"),
            Code(test),
            "target" if test in targets else "broken",
            Limits().code(cell.failures.get(test, "")),
        ]
        for cell in cells
        for test in dict.fromkeys([*cell.failures, *cell.broken])
    ]
    table = Table(["Code", "Test", "Kind", "Message"], rows, 4)
    return [Fold(f"Tests that fail ({len(rows):,})", [table])] if rows else []


def task_pages(figures: Figures) -> list[Block]:
    blocks: list[Block] = []
    for group in figures.groups:
        cells = [cell for arm in figures.arms for cell in group.cells.get(arm, ())]
        blocks.append(Heading(task_label(figures, group.name, group.model)))
        if all(cell.status == "missing" for cell in cells):  # its tests may never have run
            blocks.append(Paragraph("All of its cells are missing."))
            continue
        blocks.append(_counts(group, cells))
        blocks += _failing(group, cells)
        authors: dict[str, list[str]] = {}
        for cell in cells:
            if cell.diff:
                authors.setdefault(cell.diff, []).append(f"{cell.arm} sample {cell.sample}")
        blocks += [
            Fold(("Diff of ", Code(", ".join(by))), [Listing(diff)]) for diff, by in authors.items()
        ]
    return blocks
