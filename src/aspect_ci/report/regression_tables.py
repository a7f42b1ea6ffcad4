"""What the answers broke, with one row for each cause."""

from collections.abc import Mapping, Sequence

from aspect_ci.compare.regressions import Regression, Standing
from aspect_ci.compare.tally import Figures, Tally
from aspect_ci.records.base import CellId
from aspect_ci.report.blocks import Block, CellLink, Fold, Heading, Line, Paragraph, Strong
from aspect_ci.report.limits import Limits, more
from aspect_ci.report.wording import name

_STANDINGS: dict[Standing, Line] = {
    "new": Strong("new"),
    "both": "in both arms",
    "rare": "too rare to tell",
    "gone": Strong("gone"),
}


def _some(names: Sequence[str], limits: Limits, cells: Mapping[str, CellId]) -> Line:
    """Two names, or the first and a count."""
    first, *rest = (
        CellLink.to(cells[text], limits.code(text)) if text in cells else limits.code(text)
        for text in sorted(names, key=lambda text: text not in cells)[:3]
    )
    if len(rest) == 1:
        return first, ", ", rest[0]
    return first, f" and {len(names) - 1:,} more" if rest else ""


def _table(tally: Tally, found: Sequence[Regression], limits: Limits) -> list[Block]:
    compared = len(tally.arms) > 1

    def row(item: Regression) -> list[Line]:
        pairs = zip(item.counts, item.samples, strict=True)
        return [
            *([_some(item.tests, limits, {})] if item.tests else []),
            _some(item.tasks, limits, item.examples),
            limits.code(item.why),
            *([_STANDINGS[item.standing]] if compared else []),
            *(f"{n}/{of}" if of else "missing" for n, of in pairs),
        ]

    labels = [*(["Test"] if found[0].tests else []), "Task", "Why it failed"]
    labels += ["Finding"] if compared else []
    rows = [row(item) for item in found[: limits.rows]]
    table = limits.table([*labels, *map(name, tally.arms)], rows, len(labels))
    return [*table, *more(len(found) - limits.rows, "cause")]


def regression_tables(figures: Figures, limits: Limits) -> list[Block]:
    """What the later arm broke. What only the first arm broke is folded, unless it is gone."""
    blocks: list[Block] = []
    folds: list[Block] = []
    for tally in figures.tallies[: limits.rows]:
        arm = (" in ", name(tally.arms[-1])) if figures.tallies[1:] else ()
        kinds = (("Regressions", tally.breaks), ("Catastrophic failures", tally.catastrophes))
        for title, found in kinds:
            shown, earlier = list[Regression](), list[Regression]()
            for item in found:
                is_open = item.counts[-1] or not item.samples[-1] or item.standing == "gone"
                (shown if is_open else earlier).append(item)
            if shown:
                shown.sort(key=lambda item: (item.standing != "new", item.standing != "gone"))
                new = sum(item.standing == "new" for item in shown)
                size = f"{new:,} new" if new else "none is new"
                heading = (title, *arm, f": {size if tally.arms[1:] else f'{len(shown):,}'}")
                blocks += [Heading(heading), *_table(tally, shown, limits)]
            if earlier:
                label = (f"{title} seen only in ", name(tally.arms[0]), f" ({len(earlier):,})")
                folds.append(Fold(label, _table(tally, earlier, limits.unfolded())))
    if blocks:
        key = "A row is one cause. 2/3 means in two of that arm's three answers to those tasks."
        if figures.run.scale == 1:
            key = "2/3 means in two of three samples. It is new if the first arm never had it."
        elif len(figures.arms) > 1:
            key += " It is new, or gone, only if chance does not explain the difference."
        blocks.append(Paragraph(key, small=True))
    return [*blocks, *more(len(figures.tallies) - limits.rows, "arm"), *folds]
