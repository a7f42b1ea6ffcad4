"""Finds arms that are sent the same prompts, so that no run pays to compare one with itself."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from aspect_ci.answers import Request
from aspect_ci.common.errors import InputError
from aspect_ci.records.run import Contrast
from aspect_ci.records.suite import Suite


def without_identical_arms(suite: Suite, requests: Sequence[Request]) -> Suite:
    """On a pull request such a repo is left out, with a note. Elsewhere it is an error."""
    sent: dict[tuple[str, str, str], list[object]] = defaultdict(list)
    for request in requests:
        cell = request.cell
        sent[cell.repo, cell.model, cell.arm].append((request.model, request.prompt, request.brief))
    labels = [model.label for model in suite.models]

    def same(repo: str, models: Sequence[str], contrasts: Sequence[Contrast]) -> bool:
        return all(sent[repo, m, c.a] == sent[repo, m, c.b] for m in models for c in contrasts)

    kept, notes = [], []
    for repo in suite.repos if suite.contrasts else ():
        name = repo.name
        if not repo.tasks:  # the reader may write probes for it
            kept.append(repo)
            continue
        idle = [contrast for contrast in suite.contrasts if same(name, labels, [contrast])]
        if not suite.base:
            _refuse(suite, name, idle)
        if len(idle) == len(suite.contrasts):
            notes.append(f"Not run, as the change does not reach its prompts: {name}.")
            continue
        kept.append(repo)
        notes += [
            f"{label} is given the same in every arm of {name}, so its arms share answers."
            for label in labels
            if same(name, [label], suite.contrasts)
        ]
        notes += [
            f"{c.b} has the same prompts as {c.a} in {name}, so they share answers." for c in idle
        ]
    repos = tuple(kept) if suite.contrasts else suite.repos
    return replace(suite, repos=repos, notes=(*suite.notes, *notes))


def _refuse(suite: Suite, repo: str, idle: list[Contrast]) -> None:
    field = f"{suite.name}: repos.{repo}.kb"
    if len(idle) == len(suite.contrasts):
        raise InputError(
            f"{field}: every arm has the same prompts, so there is nothing to compare. Name KB "
            "files that hold text, and show {{ kb }} in the template."
        )
    if gate := next((contrast for contrast in idle if contrast.gates), None):
        raise InputError(
            f"{field}: {gate.a} and {gate.b} have the same prompts, so there is nothing to "
            "compare. Name KB files that hold text, or choose with --arms."
        )
