"""How often agents loaded each skill that the change adds, edits or removes."""

from aspect_ci.records.run import Run, SkillUse
from aspect_ci.report.blocks import Block, Heading, Line, Paragraph
from aspect_ci.report.limits import Limits
from aspect_ci.report.wording import name

_COLUMNS = {True: "Requests it is for", False: "Other requests", None: "Any request"}


def _share(uses: list[SkillUse], wanted: bool | None) -> str:
    loaded = [use.loaded for use in uses if use.wanted is wanted]
    return f"{sum(loaded):,} of {len(loaded):,}" if loaded else "–"


def skills_loaded(run: Run, limits: Limits) -> list[Block]:
    found: dict[tuple[str, str, str, str], list[SkillUse]] = {}
    for cell in run.cells:
        for skill, use in cell.skills.items():
            found.setdefault((cell.repo, skill, cell.model, cell.arm), []).append(use)
    if not found:
        return []
    present = {use.wanted for uses in found.values() for use in uses}
    kinds = [kind for kind in _COLUMNS if kind in present]
    rows: list[list[Line]] = [
        [
            name(f"{repo}/{skill}" if len(run.repos) > 1 else skill),
            name(model),
            name(arm),
            *(_share(uses, kind) for kind in kinds),
        ]
        for (repo, skill, model, arm), uses in sorted(found.items(), key=lambda item: item[0][:3])
    ]
    key = "Answers that loaded it. An arm that lacks the skill has no row."
    if None in present:
        key += " A rule with `skill` says which requests it is for."
    header = ["Skill", "Model", "Arm", *(_COLUMNS[kind] for kind in kinds)]
    return [Heading("Changed skills"), *limits.table(header, rows, 3), Paragraph(key, small=True)]
