"""The checks that need neither a model nor a sandbox, and their proof on examples."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from aspect_ci.records.rules import Compliance, Rule
from aspect_ci.rules.evidence import Evidence
from aspect_ci.rules.patterns import BadPattern, first_line, matching_paths


class Checked(NamedTuple):
    compliance: Compliance
    line: str = ""  # what shows a violation


FOLLOWED, NOT_EXERCISED = Checked("followed"), Checked("not_exercised")


def files_concerned(rule: Rule, evidence: Evidence) -> list[str] | None:
    """The changed files that a rule is about. None if the answer does not exercise it."""
    paths = matching_paths(rule.paths, evidence.added)
    if rule.when:
        paths = [p for p in paths if first_line(rule.when, evidence.added[p]) is not None]
    unconditional = rule.about_process and not (rule.paths or rule.when)
    return paths if paths or unconditional else None


def _find(pattern: str, evidence: Evidence, paths: Iterable[str]) -> str | None:
    for path in paths:
        if (line := first_line(pattern, evidence.added[path])) is not None:
            return f"{path}: {line.strip()}"
    return None


def _unless(violation: str | None) -> Checked:
    return FOLLOWED if violation is None else Checked("violated", violation)


def _each_check(rule: Rule, evidence: Evidence, paths: list[str]) -> Iterator[Checked]:
    if rule.forbid:
        yield _unless(_find(rule.forbid, evidence, matching_paths(rule.paths, evidence.added)))
    if rule.require:
        found = _find(rule.require, evidence, evidence.added)
        cause = rule.when and _find(rule.when, evidence, paths)
        yield _unless(None if found else cause or f"{paths[0]}: no added line matches")
    if rule.changes:
        lacking = f"{paths[0]} changed, but not {' or '.join(rule.changes)}"
        yield _unless(None if matching_paths(rule.changes, evidence.added) else lacking)
    if rule.ran and evidence.commands is not None:
        ran = first_line(rule.ran, evidence.simple_commands) is not None
        yield _unless(None if ran else "no command that it ran matches")
    if rule.never_ran and evidence.commands is not None:
        yield _unless(first_line(rule.never_ran, evidence.simple_commands))
    if rule.skill and evidence.skills is not None:
        yield _unless(None if rule.skill in evidence.skills else f"{rule.skill} was not loaded")


def combined(results: Iterable[Checked]) -> Checked:
    """A rule with several checks is violated if any of them is."""
    order = ("violated", "followed", "not_exercised")
    return min(results, key=lambda result: order.index(result.compliance), default=NOT_EXERCISED)


def check(rule: Rule, evidence: Evidence) -> Checked:
    """Without `command` and `judge`. Raises BadPattern."""
    paths = files_concerned(rule, evidence)
    return NOT_EXERCISED if paths is None else combined(_each_check(rule, evidence, paths))


def disproof(rule: Rule) -> str:
    """Why the check gets one of its own examples wrong. Empty if it gets them all right."""
    try:
        for number, example in enumerate(rule.follows, 1):
            if (found := check(rule, Evidence.of_example(example))).compliance == "violated":
                return f"it calls example {number} of `follows` violated ({found.line})"
        for number, example in enumerate(rule.violates, 1):
            if check(rule, Evidence.of_example(example)).compliance != "violated":
                return f"it does not catch example {number} of `violates`"
    except BadPattern as error:
        return str(error)
    return ""
