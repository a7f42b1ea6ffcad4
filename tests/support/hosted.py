"""The shop as a private repository on a loopback GitHub, with pull requests and their events.

Its model fixes a task if the KB holds HINT, and breaks tests too if it holds BAD_HINT.
"""

import itertools
import json
from contextlib import ExitStack
from dataclasses import dataclass, field

from support.fake_github import READ_TOKEN, TOKEN, FakeGitHub
from support.fake_issues import add_issues
from support.fake_models import FakeModels
from support.git_server import GitServer
from support.shop import DROP_OWNERSHIP, FIX

HINT = "Multiply by one minus the discount.\n"
BAD_HINT = "Anyone may edit a cart.\n"


def reply(prompt):
    if BAD_HINT in prompt:
        return FIX + DROP_OWNERSHIP
    return FIX if HINT in prompt else "Which discount?"


@dataclass
class Event:
    name: str
    ref: str
    sha: str
    payload: dict = field(default_factory=dict)
    trusted: bool = True  # has secrets, and a token that writes
    run: int = field(default_factory=itertools.count(100).__next__)

    @property
    def token(self):
        return TOKEN if self.trusted else READ_TOKEN


class Hosted(ExitStack):
    def __init__(self, shop):
        super().__init__()
        self.shop, self.private = shop, True
        self.hub = self.enter_context(FakeGitHub())
        self.issues = add_issues(self.hub)
        self.models = self.enter_context(FakeModels(reply))
        self.git = self.enter_context(GitServer(shop.folder / "server", self.hub.accounts))
        self.bare = self.git.root / self.hub.repository
        shop.git("init", "-q", "--bare", "-b", "main", self.bare)
        shop.git("-C", self.bare, "config", "uploadpack.allowAnySHA1InWant", "true")
        self._bases = {}

    def push(self, files=None):
        """A commit on main."""
        self.shop.commit(files)
        self.shop.git("push", "-q", self.bare, "main")
        return self.on_main("push")

    def on_main(self, name, **payload):
        return Event(name, "refs/heads/main", self.shop.git("rev-parse", "main"), payload)

    def pull(self, files, number=7, fork=False, author="someone"):
        """Opens a pull request or pushes to it, and merges it as GitHub does."""
        git, branch = self.shop.git, f"pull-{number}"
        git("checkout", "-q", *([] if number in self._bases else ["-b"]), branch)
        base = self._bases.setdefault(number, git("rev-parse", "main"))  # goes out of date
        head = self.shop.commit(files)
        git("checkout", "-q", "--detach", "main")
        git("merge", "-q", "--no-ff", "-m", "Merge", branch)
        merge, ref = git("rev-parse", "HEAD"), f"refs/pull/{number}/merge"
        git("checkout", "-q", "main")
        git("push", "-qf", self.bare, f"{merge}:{ref}", f"{head}:refs/pull/{number}/head")
        self.hub.issues.setdefault(number, {"number": number})
        source = {"full_name": "stranger/shop" if fork else self.hub.repository}
        pull = {
            "number": number,
            "user": {"login": author},
            "head": {"sha": head, "ref": branch, "repo": source},
            "base": {"sha": base, "ref": "main"},
        }
        trusted = not fork and author != "dependabot[bot]"
        return Event("pull_request", ref, merge, {"number": number, "pull_request": pull}, trusted)

    def variables(self, event):
        """What the runner gives every step. It writes the event's file."""
        file = self.shop.folder / f"event-{event.run}.json"
        repository = {"private": self.private, "default_branch": "main"}
        file.write_text(json.dumps(event.payload | {"repository": repository}))
        return {
            "GITHUB_EVENT_NAME": event.name,
            "GITHUB_EVENT_PATH": str(file),
            "GITHUB_REF": event.ref,
            "GITHUB_SHA": event.sha,
            "GITHUB_RUN_ID": str(event.run),
            "GITHUB_REPOSITORY": self.hub.repository,
            "GITHUB_SERVER_URL": self.git.url,
            "GITHUB_API_URL": self.hub.url,
        }

    def history(self):
        """The files of the history branch."""
        git = ["-C", self.bare]
        names = self.shop.git(*git, "ls-tree", "-r", "--name-only", "aspect-ci-history").split("\n")
        return {name: self.shop.git(*git, "show", f"aspect-ci-history:{name}") for name in names}
