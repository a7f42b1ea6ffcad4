"""One look for every chart. pygal lays a chart out; `assets/chart.css` colours it."""

from typing import Any

import pygal  # type: ignore[import-untyped]

from aspect_ci.report.assets import asset
from aspect_ci.report.escape import one_line
from aspect_ci.report.limits import clip

Chart = Any  # pygal has no type hints


def new_chart(kind: str, **options: object) -> Chart:
    """`kind` names a pygal class, such as "DateTimeLine". Pass outside text through `label`."""
    sizes = ("label", "major_label", "value", "legend")
    style = pygal.style.Style(title_font_size=13, **{f"{part}_font_size": 12 for part in sizes})
    defaults = {
        "width": 520,
        "margin": 10,
        "margin_right": 24,
        "style": style,
        "css": [],
        "js": [],
        "classes": ["chart"],
        "no_prefix": True,
        "disable_xml_declaration": True,
        "legend_at_bottom": True,
        "truncate_label": -1,
        "truncate_legend": -1,
        "max_scale": 7,
    }
    return getattr(pygal, kind)(**defaults | options)


def label(text: str, width: int = 28) -> str:
    return clip(one_line(text), width)


def inline(chart: Chart, description: str) -> str:
    """An `<svg>` for a page that holds `theme.css` and `chart.css`. It has no script."""

    def tidy(root: Any) -> Any:
        for node in list(root.iter()):
            node.attrib.pop("id", None)  # ids would repeat between a page's charts
            for child in list(node):
                if child.tag in ("defs", "desc") or not isinstance(child.tag, str):
                    node.remove(child)
        root.remove(root.find("title"))
        root.attrib.update({"role": "img", "aria-label": one_line(description)})
        return root

    chart.add_xml_filter(tidy)
    return str(chart.render())


def standalone(svg: str) -> str:
    """An `inline` chart as a file of its own."""
    styles = f"<style>{asset('theme.css')}{asset('chart.css')}</style>"
    return svg.removesuffix("</svg>") + styles + "</svg>\n"
