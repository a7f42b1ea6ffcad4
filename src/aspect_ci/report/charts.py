"""The charts of one run."""

from xml.etree.ElementTree import Element

from aspect_ci.compare.tally import Tally
from aspect_ci.records.run import Comparison
from aspect_ci.report.chart_style import inline, label, new_chart
from aspect_ci.report.numbers import count, number, points

_MOST_BARS = 24  # pairs of bars; the tables hold the rest
_MOST_NAMED = 32  # tasks; with more, a dot's name is its tooltip


def net_tests(tally: Tally, titled: bool = False) -> str:
    models = tally.by("model")
    short = {model: model.partition(":")[2] or model for model in models}
    if len(set(short.values())) < len(models):
        short = {model: model for model in models}
    rows = [
        (f"{label(repo, 16)} · {label(short[model], 24)}", part)
        if len(models) > 1
        else (label(repo), part)
        for model, of_model in models.items()
        for repo, part in of_model.by("repo").items()
    ]
    shown = rows[:_MOST_BARS][::-1]  # pygal draws from the bottom up
    series = {arm: [part.total(arm, "net") for _, part in shown] for arm in tally.arms}
    known = [0, *(value for values in series.values() for value in values if value is not None)]
    margin = (max(known) - min(known)) * 0.14 or 1  # room for the printed figures
    title = "Net tests" + (f" with {label(next(iter(models)), 40)}" if len(models) == 1 else "")
    cut = f"The first {_MOST_BARS} of {len(rows):,}" if len(rows) > _MOST_BARS else None
    chart = new_chart(
        "HorizontalBar",
        height=90 + 30 * titled + len(shown) * (22 * len(series) + 6),
        title=title if titled else None,
        x_title=cut,
        x_labels=[text + ("" if part.paired else " (missing)") for text, part in shown],
        range=(min(known) - margin if min(known) < 0 else 0, max(known) + margin),
        value_formatter=number,
        print_values=True,
        print_values_position="top",
        legend_at_bottom_columns=2,
        rounded_bars=2,
        no_data_text="No task was scored",
    )
    for arm, values in series.items():
        chart.add(label(arm, 20), values)
    chart.add_xml_filter(_figures_clear_of_bars)
    return inline(chart, f"{title}, by repo and arm")


def _figures_clear_of_bars(root: Element) -> Element:
    """pygal centres a bar's figure on the bar's end."""
    for text in root.iter("text"):
        if "value" in text.get("class", ""):
            text.set("text-anchor", "end" if (text.text or "").startswith("−") else "start")
    return root


def effects(comparison: Comparison) -> str:
    """Each task's effect as a dot, above the overall effect and its interval."""
    tasks = sorted(comparison.per_task, key=lambda task: task.b - task.a)
    named = len(tasks) <= _MOST_NAMED
    gap = 1.5 if named else len(tasks) / 12
    several = len({task.repo for task in tasks}) > 1
    ticks = [{"value": 0, "label": "Overall"}]
    dots: dict[str, list[dict[str, object]]] = {"loss": [], "tie": [], "gain": []}
    reach = [0.25, *map(abs, comparison.interval or ())]
    for row, task in enumerate(tasks):
        effect = round(task.b - task.a, 9)
        name = f"{task.repo}/{task.task}" if several else task.task
        kind = "gain" if effect > 0 else "loss" if effect < 0 else "tie"
        tooltip = f"{label(name, 120)}: {points(effect)} points"
        dots[kind].append({"value": (100 * effect, gap + row), "tooltip": tooltip})
        reach.append(abs(effect))
        if named:
            ticks.append({"value": gap + row, "label": label(name, 32)})
    if not named:
        ticks.append({"value": gap + len(tasks) / 2, "label": count(len(tasks), "task")})
    edge = next((step for step in (50, 100, 150) if 100 * max(reach) <= step), 200)
    chart = new_chart(
        "XY",
        classes=["chart", "effects"],
        height=100 + 17 * len(tasks) if named else 380,
        show_legend=False,
        show_x_guides=True,
        stroke=False,
        dots_size=4 if named else 2,
        xrange=(-edge, edge),
        range=(-gap / 2, gap + len(tasks) - 0.5),
        x_labels=[edge * n // 2 for n in range(-2, 3)],
        x_value_formatter=lambda value: number(value, sign=True),
        y_labels=ticks,
        x_title=f"Points, {label(comparison.b, 16)} minus {label(comparison.a, 16)}",
    )
    for kind, values in dots.items():
        chart.add(kind, values)
    ends = [(100 * end, 0) for end in comparison.interval or ()]
    chart.add("95% interval", ends, stroke=True, show_dots=False)
    overall = comparison.effect or 0
    tooltip = f"Overall: {points(overall)} points"
    chart.add("overall", [{"value": (100 * overall, 0), "tooltip": tooltip}], dots_size=4.5)
    return inline(chart, f"Each task's effect with {comparison.model}. {tooltip}")
