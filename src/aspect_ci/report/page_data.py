"""What the page's script needs for the task grid and for a cell's detail.

Detail and prompts are compressed piece by piece, and the browser opens a piece only when it is
asked for. That keeps a page of 20,000 cells quick to load.
"""

import base64
import json
import zlib

from aspect_ci.compare.groups import CellGroup
from aspect_ci.compare.tally import Figures
from aspect_ci.records.run import Cell, TaskRecord
from aspect_ci.report import numbers
from aspect_ci.report.highlight import line_kinds
from aspect_ci.report.task_detail import task_effects


def _packed(data: object) -> str:
    return base64.b64encode(zlib.compress(json.dumps(data).encode(), 1)).decode()


def _facts(cell: Cell, task: TaskRecord) -> list[str]:
    count = numbers.count
    facts = []
    if cell.status != "missing":
        facts += [
            f"{len(cell.fixed):,} of {count(len(task.targets), 'target')} fixed",
            f"{len(cell.broken):,} broken",
            f"+{cell.lines_added:,} −{cell.lines_removed:,} in {count(cell.files_changed, 'file')}",
        ]
    if cell.tokens:
        used = map(numbers.tokens, (cell.tokens.input, cell.tokens.output))
        facts.append("{} tokens in, {} out".format(*used))
    if cell.uncached_cost is not None:
        facts.append(f"{numbers.dollars(cell.uncached_cost)} uncached")
    if cell.turns > 1:
        facts.append(count(cell.turns, "model call"))
    if first := cell.first_try:
        status = first.status.replace("_", " ")
        facts.append(f"first try: {status}, {first.fixed:,} fixed, {first.broken:,} broken")
    for subject, seen in (("KB", cell.kb_seen), ("changed text", cell.change_seen)):
        if seen is not None:
            facts.append(f"{subject} {'reached' if seen else 'never reached'} the model")
    if cell.served_by:
        facts.append(f"served by {cell.served_by}")
    return [*facts, "stored answer"] if cell.reused else facts


def _detail(cell: Cell, task: TaskRecord) -> dict[str, object]:
    done = {*cell.fixed, *cell.broken}
    tried = task.targets if cell.status == "unresolved" else ()
    failing = [test for test in dict.fromkeys([*tried, *cell.failures]) if test not in done]
    return {
        "facts": _facts(cell, task),
        "reason": cell.reason,
        "broken": [(test, cell.failures.get(test, "")) for test in cell.broken],
        "failing": [(test, cell.failures.get(test, "")) for test in failing],
        "fixed": [(test, "") for test in cell.fixed],
        "dropped": [(path, "") for path in cell.dropped],
        "diff": cell.diff,
        "kinds": line_kinds(cell.diff) if cell.diff else "",
        "answer": cell.answer,
        "prompt": cell.prompt,
        "transcript": cell.transcript,
    }


def page_data(figures: Figures) -> dict[str, object]:
    effects = [task_effects(figures, tally) for tally in figures.tallies if tally.arms[1:]]

    def row(group: CellGroup) -> dict[str, object]:
        task = group.record
        sides = [group.cells.get(arm, []) for arm in figures.arms]
        moves = [found.get((group.repo, group.task, group.model)) for found in effects]
        return {
            "task": group.name,
            "title": task.name,
            "model": group.model,
            "cells": [[(cell.sample, cell.status, len(cell.broken)) for cell in s] for s in sides],
            "effects": [None if move is None else (move, numbers.points(move)) for move in moves],
            "detail": _packed([[_detail(cell, task) for cell in side] for side in sides]),
        }

    return {
        "arms": figures.arms,
        "models": figures.models,
        "rows": [row(group) for group in figures.groups],
        "texts": {key: _packed(text) for key, text in figures.run.texts.items()},
    }
