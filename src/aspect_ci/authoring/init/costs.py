"""Estimates what runs will cost, before there is any task, from the sizes of a repo's files."""

from collections.abc import Sequence
from statistics import fmean

from aspect_ci.answers import AskSettings, Request, estimate
from aspect_ci.common.file_roles import is_instructions, is_test_file
from aspect_ci.prompts import default_template, layout
from aspect_ci.records.answer import Prompt
from aspect_ci.records.base import CellId
from aspect_ci.records.suite import Tree
from aspect_ci.suite import Project

_NIGHTS = 30
_SOURCE = (".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".go", ".rs", ".java", ".kt")
# Characters, as in mined tasks: a request, and the neighbours that are shown with a changed file.
_REQUEST, _NEIGHBOURS, _MOST_FOR_NEIGHBOURS = 1500, 3, 40_000
_GENERATED_KB = 8000
_LARGEST_SHOWN = 400_000


def _prompt_sizes(tree: Tree) -> tuple[int, int, int]:
    """The characters of the KB, of the rest that all tasks share, and of a usual task."""
    sizes = {path: (tree.path / path).lstat().st_size for path in tree.blobs}
    kb = sum(size for path, size in sizes.items() if is_instructions(path)) or _GENERATED_KB
    source = [
        size
        for path, size in sizes.items()
        if path.endswith(_SOURCE) and not is_test_file(path) and 0 < size < _LARGEST_SHOWN
    ] or [1]
    changed = fmean(source, weights=source)  # a larger file is changed more often
    others = min(_NEIGHBOURS, len(source) - 1) * fmean(source)
    shared = len(default_template().text) + len(layout(tree.blobs))
    return kb, shared, round(_REQUEST + changed + min(others, _MOST_FOR_NEIGHBOURS))


def _arm_cost(project: Project, shared: int, own: int) -> float | None:
    config = project.config
    requests = [
        Request(
            CellId("", str(number), model.label, "", 1),
            model,
            Prompt(shared="." * shared, rest=str(number).ljust(own)),
        )
        for model in config.models
        for number in range(config.max_answers)
    ]
    return estimate(requests, AskSettings(project.cache, project.env, config.max_cost)).cost


def cost_lines(project: Project, trees: Sequence[Tree]) -> list[str]:
    """A pull request has one batch of answers. A night has one with the KB and one without."""
    config = project.config
    if not config.models:
        return []
    kb, shared, own = (round(fmean(s)) for s in zip(*map(_prompt_sizes, trees), strict=True))
    with_kb, without = (_arm_cost(project, size, own) for size in (kb + shared, shared))
    if with_kb is None or without is None:
        return ["A model has no known price, so there is no estimate of cost. Give it a `price`."]
    pull_request, night = (min(cost, config.max_cost) for cost in (with_kb, with_kb + without))
    return [
        f"Rough cost of answers from {', '.join(model.label for model in config.models)}:",
        f"  ${pull_request:,.2f} for a pull request that changes the KB; others are free.",
        f"  ${night * _NIGHTS:,.0f} for a month of nightly runs, if every night has a change.",
    ]
