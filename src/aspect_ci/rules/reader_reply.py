"""Keeps what holds of the reader's reply: real quotes, proven checks and fair probes."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from aspect_ci.records.rules import CHECKS, ActiveRule, Edit, Probe, Reading, Rule
from aspect_ci.rules.checks import check, disproof, files_concerned
from aspect_ci.rules.evidence import Evidence
from aspect_ci.rules.patterns import BadPattern
from aspect_ci.rules.quotes import as_written, holds
from aspect_ci.rules.reader_prompt import Kb, RepoView
from aspect_ci.rules.replies import json_in

MOST_RULES, MOST_PROBES = 40, 24
_MOST_SHOWN = 100_000  # bytes of a probe's files
_QUOTED_WORDS = 6  # in a row: a probe that shares so many with a rule gives it away

Json = dict[str, Any]
M = TypeVar("M", bound=BaseModel)


def _valid(kind: type[M], data: Json) -> M | None:
    try:
        return kind.model_validate({k: v for k, v in data.items() if k in kind.model_fields and v})
    except ValidationError:
        return None


def _items(reply: Json, key: str) -> list[Json]:
    found = reply.get(key)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def _unique(wanted: object, taken: Iterable[str]) -> str:
    stem = re.sub(r"[^a-z0-9]+", "-", str(wanted).lower())[:48].strip("-") or "unnamed"
    names = (stem, *(f"{stem}-{number}" for number in range(2, 100)))
    taken = set(taken)
    return next(name for name in names if name not in taken)


def _proven(rule: Rule) -> bool:
    if disproof(rule) or not rule.violates:
        return False
    return any(check(rule, Evidence.of_example(e)).compliance == "followed" for e in rule.follows)


def _filter_holds(rule: Rule) -> bool:
    """Whether `paths` and `when` let through the examples that violate the rule."""
    try:
        files_concerned(rule, Evidence({"a": ("a",)}))
        return all(files_concerned(rule, Evidence.of_example(e)) for e in rule.violates)
    except BadPattern:
        return False


def _with_check(item: Json) -> ActiveRule | None:
    """A check that is not proven goes to the judge. So does a command, which no reader may set."""
    rule = _valid(ActiveRule, item)
    if rule and not rule.judge and not rule.command and _proven(rule):
        return rule
    judged = {key: value for key, value in item.items() if key not in CHECKS} | {"judge": True}
    if (rule := _valid(ActiveRule, judged)) and _filter_holds(rule):
        return rule.model_copy(update={"follows": (), "violates": ()})
    return _valid(ActiveRule, {key: judged.get(key) for key in ("id", "says", "edited", "judge")})


def _mentions(description: str, rule: Rule) -> bool:
    words = rule.says.split()
    runs = (words[at : at + _QUOTED_WORDS] for at in range(max(1, len(words) - _QUOTED_WORDS + 1)))
    return any(holds([description], " ".join(run)) for run in runs)


def _probe(item: Json, rules: dict[str, ActiveRule], view: RepoView) -> Probe | None:
    if not (probe := _valid(Probe, item)):
        return None
    meant = [rules[name] for name in probe.rules if name in rules]
    files = tuple(dict.fromkeys(path.removeprefix("./") for path in probe.files))
    if (
        any(path not in view.sizes for path in files)
        or sum(view.sizes[path] for path in files) > _MOST_SHOWN
        or (probe.rules and not meant)
        or any(_mentions(probe.description, rule) for rule in rules.values())
    ):
        return None
    return probe.model_copy(update={"files": files, "rules": tuple(rule.id for rule in meant)})


def reading_of(reply: str, view: RepoView, after: Kb, before: Kb | None = None) -> Reading | None:
    """With `before`, the reply is about an edit. None if it can't be used at all."""
    found = json_in(reply, "rules" if before is None else "reach")
    edit = _valid(Edit, found) if found and before is not None else None
    if found is None or (before is not None and not edit):
        return None
    texts = [*after.values(), *(before or {}).values()]
    rules: dict[str, ActiveRule] = {}  # by the reader's own ids
    misquoted = 0
    for item in _items(found, "rules")[:MOST_RULES]:
        if not (says := as_written(texts, str(item.get("says")))):
            misquoted += 1
            continue
        name = _unique(item.get("id"), (rule.id for rule in rules.values()))
        own = {"id": name, "says": says[:2000], "written": False, "edited": edit is not None}
        if rule := _with_check(item | own):
            rules[name if str(item.get("id")) in rules else str(item.get("id"))] = rule
    probes: list[Probe] = []
    for item in _items(found, "probes")[:MOST_PROBES]:
        name = _unique(item.get("id"), (probe.id for probe in probes))
        probes += filter(None, [_probe(item | {"id": name}, rules, view)])
    if edit and edit.reach == "none" and rules:
        edit = edit.model_copy(update={"reach": "some"})
    if edit and edit.kind == "rules" and (misquoted or not rules):
        edit = edit.model_copy(update={"kind": "rewrite"})
    note = f"The reader named {misquoted} rule(s) that the KB does not hold; they are left out."
    return Reading(
        edit=edit,
        rules=tuple(rules.values()),
        probes=tuple(probes),
        notes=(note,) if misquoted else (),
    )
