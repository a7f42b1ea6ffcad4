"""What can be said of a pull request with no model: tokens, an agent's limit and stale names."""

import posixpath
from collections.abc import Mapping
from dataclasses import replace

from aspect_ci.common.errors import InputError
from aspect_ci.common.file_roles import agent_file, is_instructions
from aspect_ci.records.run import StaleName
from aspect_ci.records.suite import Arm, Suite
from aspect_ci.suite import Project, Selection
from aspect_ci.suite.objects import commit_id
from aspect_ci.suite.source import Source

CODEX_LIMIT = 32 * 1024  # bytes of a folder's AGENTS.md and those above it
_MOST_STALE = 50  # GitHub shows no more annotations for a job


def with_free_findings(project: Project, selection: Selection, suite: Suite) -> Suite:
    if not suite.base:
        return suite
    tokens, notes = {}, list(suite.notes)
    for repo in suite.repos if suite.gate and suite.models else ():
        from aspect_ci.answers.sizes import characters_per_token

        assert suite.gate
        before, after = map(repo.arm, suite.gate.arms)
        growth = _always_sent(after) - _always_sent(before)
        tokens[repo.name] = round(growth / characters_per_token(suite.models[0]))
        notes += _past_limit(before.kb, after.kb)
    stale = _stale(project, selection, suite)
    return replace(suite, added_tokens=tokens, notes=tuple(notes), stale=stale)


def _always_sent(arm: Arm) -> int:
    """Characters. An agent loads a skill or a command only when it is needed."""
    from aspect_ci.prompts import default_template

    texts = {**arm.kb, **arm.imported}
    sent = {text for path, text in texts.items() if is_instructions(path) or not agent_file(path)}
    return sum(map(len, sent)) + len((arm.template or default_template()).text)


def _codex_sizes(kb: Mapping[str, str]) -> dict[str, int]:
    own = {
        posixpath.dirname(path): len(text.encode())
        for path, text in kb.items()
        if posixpath.basename(path) == "AGENTS.md"
    }
    return {
        posixpath.join(folder, "AGENTS.md"): sum(
            size for above, size in own.items() if not above or f"{folder}/".startswith(f"{above}/")
        )
        for folder in own
    }


def _past_limit(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    earlier = _codex_sizes(before)
    return [
        f"{path} brings the instructions for its folder to {size:,} bytes. Codex reads only the "
        f"first {CODEX_LIMIT:,} by default."
        for path, size in _codex_sizes(after).items()
        if size > max(CODEX_LIMIT, earlier.get(path, 0)) and before.get(path) != after[path]
    ]


def _stale(project: Project, selection: Selection, suite: Suite) -> tuple[StaleName, ...]:
    """An annotation must never fail a pull request, so a commit that can't be had gives none."""
    from aspect_ci.kb.stale import stale_references

    repository, head = project.top, None
    try:
        if selection.head or not commit_id(project.top, suite.base):
            source = Source.open("--base", ".", project.top, project.cache, project.env)
            located = source.locate(suite.commit, parent=True)
            repository, head = located.repository, located.commit
        found = stale_references(suite.current_kb, repository, suite.base, head)
    except InputError:
        return ()
    return tuple(StaleName(**reference._asdict()) for reference in found[:_MOST_STALE])
