"""Where a repo's files come from: a folder or a git URL. The user's checkout is only read."""

import base64
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import filelock

from aspect_ci.common.errors import InputError
from aspect_ci.common.git import GitError, git, git_text, is_shallow, top_level
from aspect_ci.common.store import digest
from aspect_ci.suite.objects import commit_id

TOKEN = "ASPECT_CI_GIT_TOKEN"
_URL = re.compile(r"[a-z+]+://|[\w.-]+@[\w.-]+:")
_FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_ANY_ID = re.compile(r"[0-9a-f]{7,64}")
_EVERYTHING = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


@dataclass(frozen=True)
class Remote:
    """A bare copy in the cache. Credentials reach git through its environment only."""

    url: str
    folder: Path
    env: Mapping[str, str]

    @classmethod
    def open(cls, url: str, cache: Path, env: Mapping[str, str], header: str = "") -> "Remote":
        """`header` is the checkout's own login, which serves where no other is given."""
        parts = urlsplit(url)
        settings = {}
        if parts.scheme in ("http", "https"):
            url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
            login = f"x-access-token:{env[TOKEN]}" if env.get(TOKEN) else ""
            if parts.username:
                login = unquote(f"{parts.username}:{parts.password or ''}")
            if login:
                header = f"Authorization: Basic {base64.b64encode(login.encode()).decode()}"
            if header:
                index = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
                settings = {
                    "GIT_CONFIG_COUNT": str(index + 1),
                    f"GIT_CONFIG_KEY_{index}": f"http.{url}.extraHeader",
                    f"GIT_CONFIG_VALUE_{index}": header,
                }
        return cls(url, cache / "sources" / digest(url), settings)

    def fetch(self, revision: str, *, history: bool) -> str | None:
        """The commit for `revision`, with its parent or with all of its history."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{self.folder}.lock"):
            for stale in self.folder.glob("*.lock"):  # left by a git that was killed
                stale.unlink()
            git(self.folder, "init", "--bare", "--quiet")
            shallow = (self.folder / "shallow").exists()
            whole = ["--unshallow"] if shallow else []
            known = _ANY_ID.fullmatch(revision) and commit_id(self.folder, revision)
            if known and _has_parents(self.folder, known) and not (history and shallow):
                return known
            empty = not any((self.folder / "objects").glob("*/*"))
            cut = ["--depth=2"] if shallow or empty else []
            if _FULL_ID.fullmatch(revision) or not _ANY_ID.fullmatch(revision):
                with suppress(GitError):
                    self._fetch(whole if history else cut, revision)
                    if commit := commit_id(self.folder, "FETCH_HEAD"):
                        # Without a ref, the next fetch would download it all again.
                        git(self.folder, "update-ref", f"refs/kept/{commit}", commit)
                    return commit
            self._fetch(whole, *_EVERYTHING)
            return commit_id(self.folder, revision)

    def _fetch(self, options: list[str], *what: str) -> None:
        quiet = ["--quiet", "--no-tags", "--no-auto-gc"]
        git(self.folder, "fetch", *quiet, *options, "--", self.url, *what, env=self.env)


def parent_of(repository: Path, commit: str) -> str | None:
    """Read from the commit itself, which a shallow clone would otherwise show as a root."""
    header = git(repository, "cat-file", "commit", commit).partition(b"\n\n")[0]
    found = re.search(rb"^parent (\w+)", header, re.MULTILINE)
    return found[1].decode() if found else None


def _has_parents(repository: Path, commit: str) -> bool:
    parent = parent_of(repository, commit)
    return parent is None or commit_id(repository, parent) is not None


@dataclass(frozen=True)
class Located:
    """A commit, and a repository that holds it with its parent."""

    repository: Path
    commit: str


@dataclass(frozen=True)
class Source:
    field: str  # for messages
    folder: Path | None  # None for a URL
    top: Path | None  # the git repository that the folder is in
    url: str
    cache: Path
    env: Mapping[str, str]

    @classmethod
    def open(
        cls, field: str, text: str, root: Path, cache: Path, env: Mapping[str, str]
    ) -> "Source":
        if is_url(text):
            return cls(field, None, None, text, cache, env)
        folder = (root / os.path.expanduser(text.replace("\\", "/"))).resolve()
        if not folder.is_dir():
            raise InputError(
                f"{field}.source: there is no folder {folder}. Give a folder or a git URL."
            )
        if (folder / "HEAD").is_file() and (folder / "objects").is_dir():
            return cls(field, None, None, folder.as_uri(), cache, env)
        return cls(field, folder, top_level(folder), "", cache, env)

    @property
    def prefix(self) -> str:
        """The repo's root inside its git repository."""
        if self.folder and self.top and self.folder != self.top:
            return f"{self.folder.relative_to(self.top).as_posix()}/"
        return ""

    @property
    def origin(self) -> str:
        """The URL, or the one that the folder was cloned from. Empty if there is none."""
        if self.top:
            with suppress(GitError):
                url = git_text(self.top, "remote", "get-url", "origin")
                return url if is_url(url) else (self.top / url).as_uri()
        return self.url

    def locate(self, revision: str, *, parent: bool = False, history: bool = False) -> Located:
        """What a shallow checkout lacks is fetched from its origin, into the cache."""
        url, header = self.url, ""
        if self.folder:
            if not self.top:
                raise InputError(
                    f'{self.field}: "{revision}" needs git, and {self.folder} has none.'
                )
            commit = commit_id(self.top, revision) or commit_id(self.top, f"origin/{revision}")
            cut = history and is_shallow(self.top)
            if commit and not cut and (not parent or _has_parents(self.top, commit)):
                return Located(self.top, commit)
            revision, url = commit or revision, self.origin
            with suppress(GitError):  # where actions/checkout keeps its token
                header = git_text(self.top, "config", "--get-urlmatch", "http.extraHeader", url)
        if url:
            remote = Remote.open(url, self.cache, self.env, header)
            try:
                commit = remote.fetch(revision, history=history)
                if not commit and history and self.folder and _FULL_ID.fullmatch(revision):
                    commit = remote.fetch("HEAD", history=True)  # ours was never pushed
                if commit:
                    return Located(remote.folder, commit)
            except GitError as error:
                raise InputError(
                    f'{self.field}: can\'t fetch "{revision}" from {remote.url}. {error}\n'
                    f"Check the address. For a private repository, set {TOKEN}."
                ) from None
        raise InputError(
            f'{self.field}: "{revision}" is not in that repository. Check it, or fetch it.'
        )
