"""The branch that keeps history. Each suite has a folder, named by its config's path."""

import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.common.git import GitError, git, git_text
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.common.store import write_atomically
from aspect_ci.history.entry import Entry, History, read_entries
from aspect_ci.records.suite import Suite
from aspect_ci.suite import Project
from aspect_ci.suite.objects import commit_id
from aspect_ci.suite.source import Remote, is_url

BRANCH = "aspect-ci-history"
_REF = f"refs/heads/{BRANCH}"
_ATTEMPTS = 12
_SETTINGS = {
    "user.name": "aspect-ci",
    "user.email": "aspect-ci@users.noreply.github.com",
    "commit.gpgSign": "false",
    "core.autocrlf": "false",
    "core.symlinks": "false",
}


class Branch:
    def __init__(self, remote: Remote, suite: str, scratch: Path) -> None:
        self._remote, self._clone = remote, scratch / "history"
        self._folder = self._clone / suite
        self._tip = ""
        git(scratch, "init", "--quiet", str(self._clone))
        for name, value in _SETTINGS.items():
            git(self._clone, "config", name, value)

    def _git(self, *args: str) -> str:
        return git_text(self._clone, *args, env=self._remote.env)

    def read(self, ref: str = _REF) -> History:
        """As the server has it now. Empty if there is no such branch yet."""
        url = self._remote.url
        try:
            if self._git("ls-remote", "--", url, ref):
                self._git("fetch", "--quiet", "--no-tags", "--depth=1", "--", url, ref)
                self._git("checkout", "--quiet", "--force", "--detach", "FETCH_HEAD")
                self._tip = self._git("rev-parse", "HEAD")
        except GitError as error:
            raise Unavailable(f"Can't read the branch {BRANCH} of {url}. {error}") from None
        return read_entries(self._folder)

    def append(self, entry: Entry, pages: Callable[[History], Mapping[str, str]]) -> History:
        """Adds the entry, and the pages drawn from all entries. It never forces a push.

        A run that loses a race starts again from the winner's commit.
        """
        name, data = entry.file()
        refused_at, refusal = None, ""
        for attempt in range(_ATTEMPTS):
            self.read()
            if self._tip == refused_at and attempt > 2:  # no other run is the cause
                break
            write_atomically(self._folder / name, data)
            history = read_entries(self._folder)
            for page, text in pages(history).items():
                write_atomically(self._folder / page, text.encode())
            self._git("add", "--all", "--force")
            if self._git("status", "--porcelain"):
                self._git("commit", "--quiet", "-m", f"Record the run of {entry.created:%Y-%m-%d}")
            try:
                self._git("push", "--quiet", "--", self._remote.url, f"HEAD:{_REF}")
            except GitError as error:
                refused_at, refusal = self._tip, str(error)
                time.sleep(random.uniform(0, 0.2 * (attempt + 1)))
            else:
                return history
        raise Unavailable(
            f"Can't add to the branch {BRANCH}. Give the job `contents: write`, and let it push "
            f"to that branch. {refusal}"
        )


def history_of(project: Project) -> History:
    """From the checkout's origin, or from the repository itself if it has none."""
    if not project.in_git:
        raise InputError(f"{project.root} is not in a git repository, so it has no {BRANCH}.")
    url = project.top.as_uri()
    with suppress(GitError):
        origin = git_text(project.top, "remote", "get-url", "origin")
        url = origin if is_url(origin) else (project.top / origin).as_uri()
    with scratch_folder(project.cache) as scratch:
        return Branch(Remote.open(url, project.cache, project.env), project.name, scratch).read()


def fetched_history(project: Project, suite: Suite) -> History:
    """What the checkout has already fetched, for a run that can pool it. No server is asked."""
    refs = (f"refs/remotes/origin/{BRANCH}", _REF) if suite.aimed else ()
    for ref in refs:
        if commit_id(project.top, ref):
            remote = Remote.open(project.top.as_uri(), project.cache, {})
            with scratch_folder(project.cache) as scratch:
                return Branch(remote, project.name, scratch).read(ref)
    return History()
