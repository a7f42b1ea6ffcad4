"""The GitHub repository that this copy of aspect-ci came from, for the files that it writes."""

import functools
import json
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from aspect_ci.common.git import GitError, git_text

# Workflows give their secrets to the repository that they name. No public one can have this owner.
PLACEHOLDER = "your_org/aspect-ci"
_ON_GITHUB = re.compile(r"(?:.*[/@])?github\.com[/:]([\w-]+/[\w.-]+?)(?:\.git)?/?")


class Origin(NamedTuple):
    repository: str
    commit: str


def origin_in(direct_url: str) -> Origin | None:
    """From the record that an installer keeps of a git URL or a folder."""
    record = json.loads(direct_url)
    url, commit = record.get("url", ""), record.get("vcs_info", {}).get("commit_id")
    if "dir_info" in record:
        folder = Path(unquote(urlsplit(url).path))
        with suppress(GitError):
            if (folder / ".git").exists():  # not a copy inside some other repository
                commit = git_text(folder, "rev-parse", "HEAD")
                url = git_text(folder, "remote", "get-url", "origin")
    found = _ON_GITHUB.fullmatch(url)
    return Origin(found[1], commit) if found and commit else None


@functools.cache
def origin() -> Origin | None:
    with suppress(metadata.PackageNotFoundError):
        return origin_in(metadata.distribution("aspect-ci").read_text("direct_url.json") or "{}")
    return None


def with_origin(workflow: str, found: Origin | None) -> str:
    if found is None:
        return workflow
    return re.sub(rf"{PLACEHOLDER}(\S*)@v0", rf"{found.repository}\1@{found.commit}", workflow)
