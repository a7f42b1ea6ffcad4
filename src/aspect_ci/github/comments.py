"""Keeps one comment for each suite on a pull request.

The comment's first line is hidden. It names the suite, and says which run wrote the comment.
"""

import re
from contextlib import suppress
from typing import Literal, NamedTuple

from github import UnknownObjectException
from github.IssueComment import IssueComment

from aspect_ci.common.errors import Unavailable
from aspect_ci.common.store import digest
from aspect_ci.github.client import Client, Forbidden
from aspect_ci.records.run import Run

Posted = Literal["created", "updated", "superseded", "skipped", "forbidden"]

_MARKER = re.compile(r"<!-- aspect-ci suite=(\w+) commit=(\w+) workflow=(\d+) created=(-?\d+) ")
_ROUNDS = 5


class _Stamp(NamedTuple):
    suite: str
    commit: str
    workflow: int  # 0 outside GitHub Actions
    created: int  # microseconds

    def marker(self) -> str:
        return f"<!-- aspect-ci {' '.join(f'{k}={v}' for k, v in self._asdict().items())} -->"

    def newer_than(self, other: "_Stamp") -> bool:
        # An old push's workflow can be started again later, but it keeps its lower id.
        known = self.workflow and other.workflow and self.workflow != other.workflow
        if known and self.commit != other.commit:
            return self.workflow > other.workflow
        return self.created > other.created


def _stamp(body: str) -> _Stamp | None:
    found = _MARKER.match(body)
    return _Stamp(found[1], found[2], int(found[3]), int(found[4])) if found else None


class _Keeper:
    def __init__(self, client: Client, number: int, stamp: _Stamp, text: str) -> None:
        self._issue = client.repo.get_issue(number)
        self._login = client.login
        self._stamp = stamp
        self._body = f"{stamp.marker()}\n{text}".rstrip()
        self._sent: Posted = "updated"
        self._written: set[tuple[int, _Stamp]] = set()

    def _ours(self) -> list[tuple[IssueComment, _Stamp]]:
        found = {
            comment.id: (comment, stamp)
            for comment in self._issue.get_comments()
            if (stamp := _stamp(comment.body or "")) and stamp.suite == self._stamp.suite
            if comment.user and comment.user.login == self._login
        }
        return [found[number] for number in sorted(found)]

    def settle(self, create: bool) -> Posted:
        """Racing runs agree without a lock: the oldest comment stays, with the newest text."""
        for _ in range(_ROUNDS):
            found = self._ours()
            if not found and not create:
                return "skipped"
            if not found:
                self._sent = "created"
                posted = self._issue.create_comment(self._body)
                self._written.add((posted.id, self._stamp))
                found = self._ours() or [(posted, self._stamp)]
            body, newest = self._body, self._stamp
            for comment, stamp in found:
                if stamp.newer_than(newest):
                    body, newest = comment.body, stamp
            (kept, has), *extras = found
            # GitHub may tidy a body, so text that we sent counts as there if its stamp is.
            if kept.body != body and (has != newest or (kept.id, has) not in self._written):
                with suppress(UnknownObjectException):
                    kept.edit(body)
                    self._written.add((kept.id, newest))
                continue  # look again: another run may have written meanwhile
            for extra, _ in extras:
                with suppress(UnknownObjectException):
                    extra.delete()
            return self._sent if newest == self._stamp else "superseded"
        raise Unavailable("The comment kept changing while it was being updated. Try again later.")


def keep_comment(client: Client, number: int, run: Run, text: str, workflow: int = 0) -> Posted:
    """Make `text` the comment of `run.suite` on a pull request, unless a newer run has it.

    A run that neither read nor measured starts no comment, but replaces one that is out of date.
    `workflow` is the id of the workflow run.
    """
    created = round(run.created.timestamp() * 1_000_000)
    stamp = _Stamp(digest(run.suite), digest(run.commit)[:12], workflow, created)
    try:
        keeper = _Keeper(client, number, stamp, text)
        purpose = f"comment on pull request {number}"
        return client.call(
            purpose, lambda: keeper.settle(create=run.outcome == "ran" or bool(run.edits))
        )
    except Forbidden:
        return "forbidden"
