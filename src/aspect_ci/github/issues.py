"""Keeps one issue open for each suite while its nightly score is in a drop."""

import re
from collections.abc import Set
from typing import Literal

from github.Issue import Issue

from aspect_ci.common.store import digest
from aspect_ci.github.client import Client

Kept = Literal["opened", "updated", "closed", "accepted", "none"]
_MARKER = re.compile(r"<!-- aspect-ci suite=(\w+) drops=([\w,]*) -->")


def keep_issue(client: Client, suite: str, drops: Set[str], title: str, text: str) -> Kept:
    """`drops` names each drop that lasts. One whose issue a person has closed opens no other."""
    names = {digest(drop)[:12] for drop in drops}
    body = f"<!-- aspect-ci suite={digest(suite)} drops={','.join(sorted(names))} -->\n{text}"
    login = client.login

    def ours(state: str) -> list[tuple[Issue, set[str]]]:
        found = [
            (issue, set(marker[2].split(",")))
            for issue in client.repo.get_issues(state=state, creator=login)
            if (marker := _MARKER.match(issue.body or "")) and marker[1] == digest(suite)
            if issue.user.login == login
        ]
        return sorted(found, key=lambda pair: pair[0].number)

    def settle() -> Kept:
        kept: Kept = "updated"
        issues = [issue for issue, _ in ours("open")]
        if not names:
            for issue in issues:
                issue.edit(body=body, state="closed", state_reason="completed")
            return "closed" if issues else "none"
        if issues:
            issues[0].edit(body=body)
        elif names <= {name for _, known in ours("closed") for name in known}:
            return "accepted"
        else:
            kept = "opened"
            client.repo.create_issue(title, body)
            issues = [issue for issue, _ in ours("open")]  # another run may have opened one too
        for extra in issues[1:]:
            extra.edit(body="A duplicate.", state="closed", state_reason="not_planned")
        return kept

    return client.call("keep the issue about a drop", settle)
