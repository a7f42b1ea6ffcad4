"""The charts of one run. Charts of one kind share their scale."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement

from aspect_ci.compare.tally import Tally
from aspect_ci.records.run import Comparison, TaskEffect
from aspect_ci.report.chart_style import inline, label, new_chart
from aspect_ci.report.escape import cell_address
from aspect_ci.report.numbers import number, points

_MOST_BARS = 24  # pairs of bars; the tables hold the rest
_PAGE_SIZE = {"width": 420, "height": 230}  # narrow enough to be read on a phone
_COLUMNS = 40  # dots that fit side by side
_ROWS = 12  # dots that fit above each other; more overlap


def _bars(tally: Tally) -> list[tuple[str, Tally]]:
    models = tally.by("model")
    short = {model: model.partition(":")[2] or model for model in models}
    if len(set(short.values())) < len(models):
        short = {model: model for model in models}
    return [
        (f"{label(repo, 12)} · {label(short[model], 18)}", part)
        if len(models) > 1
        else (label(repo), part)
        for model, of_model in models.items()
        for repo, part in of_model.by("repo").items()
    ]


def _net_range(tallies: Sequence[Tally]) -> tuple[float, float]:
    parts = [part for tally in tallies for _, part in _bars(tally)[:_MOST_BARS]]
    known = [0, *(part.total(arm, "net") or 0 for part in parts for arm in part.arms)]
    margin = (max(known) - min(known)) * 0.3 or 1  # room for the printed figures
    return min(known) - margin if min(known) < 0 else 0, max(known) + margin


def net_tests(tally: Tally, beside: Sequence[Tally] = ()) -> str:
    """With `beside`, it is one of a page's charts. Alone, it has a title."""
    models, rows = tally.by("model"), _bars(tally)
    shown = rows[:_MOST_BARS][::-1]  # pygal draws from the bottom up
    title = "Net tests" + (f" with {label(next(iter(models)), 40)}" if len(models) == 1 else "")
    height = 90 + len(shown) * (22 * len(tally.arms) + 6)
    layout: dict[str, object] = {"height": height + 30, "title": title}
    if beside:
        layout = {**_PAGE_SIZE, "height": max(height, _PAGE_SIZE["height"]), "max_scale": 4}
    chart = new_chart(
        "HorizontalBar",
        **layout,
        x_title=f"The first {_MOST_BARS} of {len(rows):,}" if rows[_MOST_BARS:] else None,
        x_labels=[text + ("" if part.paired else " (missing)") for text, part in shown],
        range=_net_range([tally, *beside]),
        value_formatter=number,
        print_values=True,
        print_values_position="top",
        legend_at_bottom_columns=2,
        rounded_bars=2,
        no_data_text="No task was scored",
    )
    for arm in tally.arms:
        chart.add(label(arm, 20), [part.total(arm, "net") for _, part in shown])
    chart.add_xml_filter(_figures_clear_of_bars)
    return inline(chart, f"{title}, by repo and arm")


def _figures_clear_of_bars(root: Element) -> Element:
    """pygal centres a bar's figure on the bar's end."""
    for text in root.iter("text"):
        if "value" in text.get("class", ""):
            text.set("text-anchor", "end" if (text.text or "").startswith("−") else "start")
    return root


def _effect(task: TaskEffect) -> float:
    return round(100 * (task.b - task.a), 7)


def _edge(comparisons: Sequence[Comparison]) -> int:
    sizes = [abs(_effect(task)) for found in comparisons for task in found.per_task]
    sizes += [abs(100 * end) for found in comparisons for end in found.interval or ()]
    return next((step for step in (50, 100, 150) if max(sizes) <= step), 200)


def _piled(tasks: Sequence[TaskEffect], edge: int) -> list[tuple[TaskEffect, int]]:
    """Each task with its height: one that would cover another stands above it."""
    piled: list[tuple[TaskEffect, int]] = []
    last: list[float] = []  # the rightmost effect at each height
    for task in sorted(tasks, key=_effect):
        free = (n for n, at in enumerate(last) if _effect(task) - at >= 2 * edge / _COLUMNS)
        height = next(free, len(last))
        last[height : height + 1] = [_effect(task)]
        piled.append((task, height))
    return piled


def effects(comparison: Comparison, beside: Sequence[Comparison]) -> str:
    """Each task's effect as a dot that opens its cell, above the overall effect's interval."""
    edge = _edge(beside)
    rows = max(_ROWS, *(n + 1 for found in beside for _, n in _piled(found.per_task, edge)))
    gap = rows / 5
    dots: dict[str, list[dict[str, object]]] = {"loss": [], "tie": [], "gain": []}
    addresses = []  # in the order that the dots are drawn
    for task, height in _piled(comparison.per_task, edge):
        effect, name = _effect(task), f"{task.repo}/{task.task}"
        tooltip = f"{label(name, 120)}: {points(effect / 100)} points"
        kind = "gain" if effect > 0 else "loss" if effect < 0 else "tie"
        dots[kind].append({"value": (effect, gap + height), "tooltip": tooltip})
        addresses.append(cell_address(name, comparison.model, comparison.b))

    def linked(root: Element) -> Element:
        groups = [node for node in root.iter("g") if node.get("class") == "dots"]
        for group, address in zip(groups, addresses, strict=False):
            parts = list(group)
            group[:] = []
            SubElement(group, "a", href=address, tabindex="-1").extend(parts)
        return root

    chart = new_chart(
        "XY",
        **_PAGE_SIZE,
        classes=["chart", "effects"],
        show_legend=False,
        show_x_guides=True,
        stroke=False,
        dots_size=4.5,
        xrange=(-edge, edge),
        range=(-gap / 2, gap + rows),
        x_labels=[edge * n // 2 for n in range(-2, 3)],
        x_value_formatter=lambda value: number(value, sign=True),
        y_labels=[{"value": 0, "label": "Overall"}, {"value": gap, "label": "Each task"}],
        x_title=f"Points, {label(comparison.b, 16)} minus {label(comparison.a, 16)}",
    )
    for kind, values in dots.items():
        chart.add(kind, values)
    ends = [(100 * end, 0) for end in comparison.interval or ()]
    chart.add("95% interval", ends, stroke=True, show_dots=False)
    overall = comparison.effect or 0
    tooltip = f"Overall: {points(overall)} points"
    chart.add("overall", [{"value": (100 * overall, 0), "tooltip": tooltip}])
    chart.add_xml_filter(linked)
    return inline(chart, f"Each task's effect with {comparison.model}. {tooltip}")
