"""Each rule's violating lines, with links to their cells."""

from collections import defaultdict

from aspect_ci.compare.tally import Figures
from aspect_ci.records.run import Cell
from aspect_ci.report import rule_lines
from aspect_ci.report.blocks import Block, CellLink, Code, Fold, Heading, Line, Paragraph
from aspect_ci.report.limits import Limits
from aspect_ci.report.wording import name


def violations(figures: Figures, limits: Limits) -> list[Block]:
    cells: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in figures.run.cells:
        for rule_id, seen in cell.rules.items():
            if seen == "violated":
                cells[cell.repo, rule_id].append(cell)
    rules = figures.run.rules
    models = ["Model"] if figures.models[1:] else []
    blocks: list[Block] = []
    for key, rule in {(r.repo, r.id): r for r in (*rule_lines.changed(rules), *rules)}.items():
        found = sorted(cells[key], key=lambda cell: cell.arm == figures.arms[0])
        rows: list[list[Line]] = [
            [
                CellLink.to(cell.id, name(f"{cell.repo}/{cell.task}")),
                *([name(cell.model)] if models else []),
                (name(cell.arm), f" sample {cell.sample}"),
                limits.code(cell.violations.get(rule.id, "")),
            ]
            for cell in found
        ]
        if rows:
            header = ["Task", *models, "Arm", "What shows it"]
            table = limits.unfolded().table(header, rows, len(header))
            check = [Paragraph(("Checked by ", Code(rule.check)), small=True)] if rule.check else []
            blocks.append(Fold(f"{rule_lines.quoted(rule)} ({len(rows):,})", [*check, *table]))
    return [Heading("Answers that violate a rule"), *blocks] if blocks else []
