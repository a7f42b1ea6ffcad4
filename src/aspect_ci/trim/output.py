"""What `trim` prints and writes."""

import os
from collections.abc import Mapping
from pathlib import Path

from aspect_ci import report
from aspect_ci.answers import prices
from aspect_ci.answers.sizes import USUAL_TURNS, characters_per_token
from aspect_ci.common.store import write_atomically
from aspect_ci.common.text import encode
from aspect_ci.edits import describe
from aspect_ci.records.answer import Usage
from aspect_ci.records.model import ModelSpec
from aspect_ci.report import numbers
from aspect_ci.report.blocks import Block, Bullets, Heading, Line, Paragraph, Strong, Table
from aspect_ci.report.limits import clip
from aspect_ci.report.markdown import markdown
from aspect_ci.report.numbers import count, dollars
from aspect_ci.suite import Project
from aspect_ci.trim.screen import Screening, Trimmed
from aspect_ci.trim.sections import Section

_HEADER = ("Section", "Finding", "Tokens", "$ per 1,000 tasks", "Rules followed", "Points")
_KEY = (
    "Rules followed: without the section, then with it. Points: what having it does to the score, "
    "which is noise unless the finding says otherwise. Tokens and dollars are estimates."
)


def _tokens(model: ModelSpec, text: str) -> int:
    return round(len(text) / characters_per_token(model))


def _per_thousand(model: ModelSpec, tokens: int) -> float | None:
    """A plain model reads it once, uncached. An agent rereads it, cached, in each call."""
    calls = [Usage(input=tokens, output=0)]
    if model.agent:
        calls += [Usage(input=tokens, output=0, cache_read=tokens)] * (USUAL_TURNS - 1)
    costs = [prices.cost(model, usage) for usage in calls]
    return None if None in costs else 1000 * sum(filter(None, costs))


def _sizes(screening: Screening, section: Section) -> list[Line]:
    model = screening.plan.suite.models[0]
    tokens = _tokens(model, section.text)
    return [f"{tokens:,}", dollars(_per_thousand(model, tokens))]


def _title(screening: Screening, section: Section) -> str:
    several = len({one.file for one in screening.sections}) > 1 and section.title != section.file
    return clip(f"{section.file}: {section.title}" if several else section.title, 60)


def preview(screening: Screening) -> list[Block]:
    rows = [[_title(screening, one), *_sizes(screening, one)] for one in screening.sections]
    plan = screening.plan
    cost = f"about {dollars(screening.cost)}, and at most {dollars(plan.settings.max_cost)}"
    if _per_thousand(plan.suite.models[0], 1) is None:
        cost = "this model's price is unknown"
    size = (
        f"Screening takes {count(len(plan.requests), 'answer')} on {count(len(plan.tasks), 'task')}"
        f", and confirming {2 * len(screening.confirming):,} more: {cost}."
    )
    table = Table([_HEADER[0], *_HEADER[2:4]], rows, 1)
    return [Heading("What trim would screen", 3), table, Bullets([size, *screening.notes])]


def findings(trimmed: Trimmed) -> list[Block]:
    screening, run = trimmed.screening, trimmed.confirmation or trimmed.run
    rows: list[list[Line]] = [
        [
            _title(screening, section),
            result.finding,
            *_sizes(screening, section),
            "{:.0%} → {:.0%}".format(*result.followed) if result.followed else "–",
            "–" if result.effect is None else numbers.points(result.effect),
        ]
        for section, result in zip(screening.sections, trimmed.results, strict=True)
    ]
    scored = sum(cell.status != "missing" for cell in trimmed.run.cells)
    notes = [f"From {scored:,} of {count(len(trimmed.run.cells), 'answer')}."]
    notes += [] if run.spent is None else [f"This spent {dollars(run.spent)}."]
    return [
        Heading("Which sections earn their tokens", 3),
        Table(_HEADER, rows, 2),
        Paragraph(_KEY, small=True),
        *_about_the_patch(trimmed),
        Bullets(list(dict.fromkeys([*notes, *screening.notes, *trimmed.run.notes]))),
    ]


def _about_the_patch(trimmed: Trimmed) -> list[Block]:
    if not trimmed.confirmation:
        return [Paragraph("Nothing was shown to be unneeded, so there is no patch.")]
    screening = trimmed.screening
    model, whole = screening.plan.suite.models[0], screening.repo.arms[0].kb
    saved = _tokens(model, "".join(whole.values())) - _tokens(model, "".join(trimmed.kb.values()))
    label = f"trim.patch drops about {saved:,} tokens." if trimmed.confirmed else "No patch."
    outcome = "that cut held" if trimmed.confirmed else "no cut was shown to hold"
    cells = count(len(trimmed.confirmation.cells), "fresh answer")
    said = f" On {cells}, {outcome}. report.md has that run."
    return [Paragraph((Strong(label), said))]


def _patch(project: Project, whole: Mapping[str, str], smaller: Mapping[str, str]) -> str:
    """For `git apply`, with each file's own BOM and line ends."""
    files = {}
    for name, text in smaller.items():
        file = (project.root / name).resolve()
        if text != whole[name] and file.is_relative_to(project.top):
            old = file.read_bytes()
            new = text.replace("\n", "\r\n") if b"\r\n" in old else text
            bom = "\ufeff" if old.startswith(encode("\ufeff")) else ""
            files[os.path.relpath(file, project.top)] = encode(bom + new)
    return describe(files, project.top).diff


def write(trimmed: Trimmed, out: Path) -> None:
    screening = trimmed.screening
    write_atomically(out / "trim.md", encode(markdown(findings(trimmed))))
    (out / "trim.patch").unlink(missing_ok=True)
    if trimmed.confirmed:
        patch = _patch(screening.plan.project, screening.repo.arms[0].kb, trimmed.kb)
        write_atomically(out / "trim.patch", encode(patch))
    if trimmed.confirmation:
        report.write_run(trimmed.confirmation, out)
