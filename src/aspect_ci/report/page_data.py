"""What the page's script needs for the task grid and for a cell's detail.

Detail, prompts and transcripts are compressed piece by piece, and the browser opens a piece only
when it is asked for. That keeps a page of 20,000 cells quick to load.
"""

import base64
import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from aspect_ci.compare.groups import CellGroup
from aspect_ci.compare.tally import Figures
from aspect_ci.records.run import Cell, TaskRecord
from aspect_ci.report import numbers
from aspect_ci.report.highlight import diff_files
from aspect_ci.report.page_transcripts import read_transcripts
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


def _detail(
    cell: Cell, task: TaskRecord, rules: Mapping[tuple[str, str], str]
) -> dict[str, object]:
    def with_finding(wanted: str) -> list[tuple[str, str]]:
        return [
            (rules.get((cell.repo, rule), rule), cell.violations.get(rule, ""))
            for rule, seen in cell.rules.items()
            if seen == wanted
        ]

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
        "violated": with_finding("violated"),
        "followed": with_finding("followed"),
        "files": diff_files(cell.diff),
        "answer": cell.answer,
        "prompt": cell.prompt,
        "transcript": cell.transcript,
    }


class _TestLists:
    """Test names for searching. Each name is held once, and so is each list of them."""

    def __init__(self) -> None:
        self.names: dict[str, int] = {}
        self.lists: dict[tuple[int, ...], int] = {}

    def add(self, tests: Iterable[str]) -> int:
        listed = tuple(self.names.setdefault(test, len(self.names)) for test in tests)
        return self.lists.setdefault(listed, len(self.lists))


def page_data(figures: Figures, folder: Path) -> dict[str, object]:
    run, tests = figures.run, _TestLists()
    compared = [tally for tally in figures.tallies if len(tally.arms) == 2]
    effects = [task_effects(figures, tally) for tally in compared]
    rules = {(rule.repo, rule.id): rule.says for rule in run.rules}
    transcripts = [cell.transcript for cell in run.cells if cell.transcript]

    def square(cell: Cell) -> dict[str, object]:
        finished = cell.status not in ("catastrophic", "timeout")  # or it took down every test
        return {
            "sample": cell.sample,
            "look": "broke" if cell.status == "unresolved" and cell.broken else cell.status,
            "tests": tests.add(cell.broken if finished else ()),
            "violates": [rule for rule, seen in cell.rules.items() if seen == "violated"],
        }

    def row(group: CellGroup) -> dict[str, object]:
        task = group.record
        sides = [group.cells.get(arm, []) for arm in figures.arms]
        moves = [found.get((group.repo, group.task, group.model)) for found in effects]
        return {
            "task": group.name,
            "title": task.name,
            "model": group.model,
            "targets": tests.add(task.targets),
            "cells": [list(map(square, side)) for side in sides],
            "earlier": [len(group.pooled.get(arm, ())) for arm in figures.arms],
            "effects": [None if move is None else (move, numbers.points(move)) for move in moves],
            "detail": _packed([[_detail(cell, task, rules) for cell in side] for side in sides]),
        }

    rows = [row(group) for group in figures.groups]
    return {
        "arms": figures.arms,
        "contrasts": [list(map(figures.arms.index, tally.arms)) for tally in compared],
        "models": figures.models,
        "rows": rows,
        "tests": list(tests.names),
        "testLists": list(tests.lists),
        "texts": {key: _packed(text) for key, text in run.texts.items()},
        "transcripts": {p: _packed(steps) for p, steps in read_transcripts(folder, transcripts)},
    }
