"""Each task by itself: who won, the counts before and after, and the diffs."""

from collections import Counter
from collections.abc import Sequence

from aspect_ci.compare.tally import Figures, Tally, Trial, mean
from aspect_ci.records.run import Cell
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


def _outcomes(cells: Sequence[Cell]) -> str:
    statuses = Counter(cell.status.replace("_", " ") for cell in cells)
    return ", ".join(f"{n} {status}" for status, n in statuses.most_common()) or "not run"


def _net(trial: Trial, arm: str) -> str:
    scored = trial.scored(arm)
    return number(mean(scored, "net"), sign=True) if scored else "–"


def task_tables(figures: Figures, room: Limits) -> list[Block]:
    room = room.unfolded()
    blocks: list[Block] = []
    for tally in figures.tallies[: room.rows] if figures.trials else ():
        effects = task_effects(figures, tally)
        ranked = [(effects.get((t.repo, t.task, t.model)), t) for t in tally.trials]
        ranked.sort(key=lambda item: (not item[0], item[0] or 0))  # losses, wins, then the rest
        compared = len(tally.arms) > 1
        labels: list[Line] = ["Task", *(["Winner"] if compared else []), *map(name, tally.arms)]
        rows = [
            [
                task_label(figures, trial),
                *([_winner(tally, effect)] if compared else []),
                *(_outcomes(trial.cells.get(arm, ())) for arm in tally.arms),
                " → ".join(_net(trial, arm) for arm in tally.arms),
            ]
            for effect, trial in ranked[: room.rows]
        ]
        if len(figures.tallies) > 1:
            blocks.append(Paragraph(pair(tally)))
        blocks.append(Table([*labels, "Net tests"], rows, len(labels)))
        blocks += more(len(ranked) - room.rows, "task")
    return blocks


def _counts(figures: Figures, trial: Trial, cells: Sequence[Cell]) -> Table:
    task = figures.tasks[trial.repo, trial.task]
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


def task_pages(figures: Figures) -> list[Block]:
    blocks: list[Block] = []
    for trial in figures.trials:
        cells = [cell for arm in figures.arms for cell in trial.cells.get(arm, ())]
        blocks.append(Heading(task_label(figures, trial)))
        if all(cell.status == "missing" for cell in cells):  # its tests may never have run
            blocks.append(Paragraph("All of its cells are missing."))
            continue
        blocks.append(_counts(figures, trial, cells))
        authors: dict[str, list[str]] = {}
        for cell in cells:
            if cell.diff:
                authors.setdefault(cell.diff, []).append(f"{cell.arm} sample {cell.sample}")
        blocks += [
            Fold(("Diff of ", Code(", ".join(by))), [Listing(diff)]) for diff, by in authors.items()
        ]
    return blocks
