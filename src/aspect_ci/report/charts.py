"""The report's charts."""

import pygal  # type: ignore[import-untyped]

from aspect_ci.report.figures import Figures


def net_tests(figures: Figures, standalone: bool = False) -> str:
    chart = pygal.HorizontalBar(js=[])
    tally = figures.tallies[0]
    for arm in tally.arms:
        chart.add(arm, [part.total(arm, "net") for part in tally.by("repo").values()])
    return str(chart.render(is_unicode=True))
