"""Finds the files that change together, from commits up to a given one."""

import os
import posixpath
from collections import Counter
from collections.abc import Collection
from itertools import combinations
from pathlib import Path
from typing import TypeAlias

from aspect_ci.common.git import git, is_shallow
from aspect_ci.kb.files import listed_by_git

# A git directory, a commit, and the path of the described folder inside that repository.
Revision: TypeAlias = tuple[Path, str, str]
Pair: TypeAlias = tuple[str, str]

COMMITS = 1000
LARGEST_COMMIT = 15
FEWEST_SHARED = 3
MOST_PAIRS = 12
# These change because the code does, or because the KB does.
_FOLLOWERS = {"architecture.md", "map.md", "context.md", "AGENTS.md", "CLAUDE.md"}


def committed(history: Revision) -> list[str]:
    repository, commit, prefix = history
    listing = ["ls-tree", "-r", "-z", "--name-only", "--full-tree", "--end-of-options", commit]
    start = _folder(prefix)
    return [p[len(start) :] for p in listed_by_git(repository, *listing) if p.startswith(start)]


def pairs(history: Revision, files: Collection[str], sources: Collection[str]) -> list[Pair] | None:
    """The strongest pairs first; None for a shallow clone, whose answer would vary by depth."""
    if is_shallow(history[0]):
        return None
    changed: Counter[str] = Counter()
    together: Counter[Pair] = Counter()
    for commit in _commits(history):
        kept = sorted(p for p in commit if p in files and posixpath.basename(p) not in _FOLLOWERS)
        if len(kept) <= LARGEST_COMMIT:
            changed.update(kept)
            together.update(combinations(kept, 2))
    strong = [
        (-shared * shared * 1000 // (changed[a] + changed[b] - shared), a, b)
        for (a, b), shared in together.items()
        if shared >= FEWEST_SHARED
        and 2 * shared >= min(changed[a], changed[b])
        and (a in sources or b in sources)
    ]
    return [(a, b) for _, a, b in sorted(strong)[:MOST_PAIRS]]


def _folder(prefix: str) -> str:
    clean = posixpath.normpath(prefix).strip("/")
    return "" if clean in (".", "") else clean + "/"


def _commits(history: Revision) -> list[list[str]]:
    """The paths that each commit changed. Plumbing commands, so no git setting alters them."""
    repository, commit, prefix = history
    start = _folder(prefix)
    within = ["--", f":(top,literal){start}"] if start else ["--"]
    env = {"GIT_NO_REPLACE_OBJECTS": "1"}
    options = ["--no-merges", "--full-history", f"--max-count={COMMITS}", "--end-of-options"]
    ids = git(repository, "rev-list", *options, commit, *within, env=env)
    options = ["--stdin", "-r", "-z", "--raw", "--root", "--no-renames"]
    output = git(repository, "diff-tree", *options, *within, stdin=ids, env=env)
    commits: list[list[str]] = []
    fields = iter(output.split(b"\0"))
    for field in fields:
        if field.startswith(b":"):
            commits[-1].append(os.fsdecode(next(fields))[len(start) :])
        elif field:
            commits.append([])
    return commits
