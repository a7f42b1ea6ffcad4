"""Turns the event that started a workflow into the commits to compare."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aspect_ci.ci.inputs import Inputs
from aspect_ci.common.errors import InputError
from aspect_ci.common.git import GitError, git, git_text
from aspect_ci.suite import Project
from aspect_ci.suite.source import TOKEN, Source

_DEPENDABOT = "dependabot[bot]"


@dataclass(frozen=True)
class Occasion:
    base: str | None = None
    head: str | None = None  # a commit that gives KB and template text, and nothing else
    pr: int | None = None
    recorded: bool = False  # goes into history
    without_key: str = ""  # where it is no fault that there is no key: what a maintainer can do
    notes: tuple[str, ...] = ()


def read_event(env: Mapping[str, str]) -> dict[str, Any]:
    path = env.get("GITHUB_EVENT_PATH")
    return json.loads(Path(path).read_bytes()) if path else {}


def _parents(repository: Path, commit: str) -> list[str]:
    """Read from the commit itself, which a shallow checkout shows as a root."""
    header = git_text(repository, "cat-file", "commit", commit).partition("\n\n")[0]
    return re.findall(r"^parent (\w+)", header, re.MULTILINE)


def _merged_into(project: Project, merge: str, head: str) -> str:
    """The event's own `base.sha` can be out of date. The merge commit's first parent can't."""
    try:
        git(project.top, "merge-base", "--is-ancestor", merge, "HEAD")
        if merge != head and len(parents := _parents(project.top, merge)) == 2:
            return parents[0]
    except GitError:
        pass
    raise InputError(
        "The checkout is not the pull request's merge commit, so its base is not known. Run "
        "actions/checkout first, without `ref`; or set `base`."
    )


def _without_key(pull: Mapping[str, Any], env: Mapping[str, str]) -> str:
    if (pull["head"].get("repo") or {}).get("full_name") != env.get("GITHUB_REPOSITORY"):
        sender = "a fork"
    elif _DEPENDABOT in ((pull.get("user") or {}).get("login"), env.get("GITHUB_ACTOR")):
        sender = "Dependabot"
    else:
        return ""
    return (
        f"A pull request from {sender} gets no model key. A maintainer can read its KB and "
        'template changes, then start the workflow "aspect-ci reviewed" with pr '
        f"{pull['number']} and commit {pull['head']['sha']}. aspect-ci's docs/action.md has that "
        "workflow."
    )


def _reviewed(origin: Source, pr: int, commit: str) -> Occasion:
    """The merge, so that a commit that is behind its base does not seem to undo newer work."""
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
        raise InputError(
            "`commit` must be the full id of the commit that you reviewed. Another commit can be "
            "made to have the same short id."
        )
    try:
        merge = origin.locate(f"refs/pull/{pr}/merge")
    except InputError as error:
        raise InputError(
            f"Pull request {pr} has no merge commit. Check that it is open and has no conflicts. "
            f"{error}"
        ) from None
    base, *merged = _parents(merge.repository, merge.commit)
    if merged != [commit]:
        raise InputError(
            f"GitHub's merge of pull request {pr} is of {' '.join(merged)}, not of {commit}. If "
            "that is a later push, review it and start this again. Otherwise resolve the conflicts."
        )
    note = (
        f"A maintainer started this run for commit {commit[:12]}. Only KB and template text "
        "comes from the pull request; the config, tasks and code do not."
    )
    return Occasion(base, merge.commit, pr, notes=(note,))


def occasion_of(project: Project, inputs: Inputs, env: Mapping[str, str]) -> Occasion:
    """Fetches what a shallow checkout lacks, with the workflow's own token."""
    name, event = env.get("GITHUB_EVENT_NAME", ""), read_event(env)
    origin = Source.open(
        "origin", ".", project.top, project.cache, {TOKEN: env.get("GITHUB_TOKEN", "")}
    )
    if inputs.pr and inputs.commit:
        return _reviewed(origin, inputs.pr, inputs.commit.lower())
    if name == "pull_request_target":
        raise InputError(
            "pull_request_target would let anyone spend your model key. Use pull_request, and the "
            'workflow "aspect-ci reviewed" for forks.'
        )
    pull = event.get("pull_request")
    if inputs.nightly:
        default = (event.get("repository") or {}).get("default_branch")
        if name == "schedule" or env.get("GITHUB_REF") == f"refs/heads/{default}":
            return Occasion(recorded=True)
        return Occasion(notes=("This run is not of the default branch, so history leaves it out.",))
    base = inputs.base or (event.get("merge_group") or {}).get("base_sha")
    if pull and not base:
        base = _merged_into(project, env.get("GITHUB_SHA", "HEAD"), pull["head"]["sha"])
    return Occasion(
        base=base and origin.locate(base).commit,
        pr=pull and pull["number"],
        without_key=_without_key(pull, env) if pull else "",
    )
