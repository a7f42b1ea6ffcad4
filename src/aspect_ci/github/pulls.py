"""What people wrote about a commit: its pull request, and the issues that it closes."""

import re
from typing import NamedTuple

from github import GithubException

from aspect_ci.github.client import Client

_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d{1,9})\b", re.IGNORECASE)
_MOST_ISSUES = 3
_ABSENT = (404, 410, 422)


class Discussion(NamedTuple):
    pull: tuple[str, ...] = ()  # title and text, if the commit is the whole pull request
    issues: tuple[str, ...] = ()  # the title and text of each


def discussion_of(client: Client, commit: str, messages: str) -> Discussion:
    """Pull requests are found by commit: in a fork, a number in a message may mean another one."""

    def read() -> Discussion:
        try:
            pulls = [p for p in client.repo.get_commit(commit).get_pulls() if p.merged_at]
        except GithubException as error:
            if error.status != 422:  # a commit that was never pushed
                raise
            return Discussion()
        whole = [p for p in pulls if p.merge_commit_sha == commit and is_whole(p.number)]
        words = [text for pull in whole[:1] for text in (pull.title, pull.body or "")]
        numbers = dict.fromkeys(map(int, _CLOSES.findall("\n".join([*words, messages]))))
        issues = [text for number in list(numbers)[:_MOST_ISSUES] for text in issue(number)]
        return Discussion(tuple(words), tuple(issues))

    def is_whole(number: int) -> bool:
        """After a rebase merge, the merge commit is only the last of several."""
        named = re.search(rf"#{number}\b", messages.partition("\n")[0])
        return bool(named) or client.repo.get_pull(number).commits == 1

    def issue(number: int) -> tuple[str, ...]:
        try:
            found = client.repo.get_issue(number)
            return found.title, found.body or ""
        except GithubException as error:
            if error.status not in _ABSENT:
                raise
            return ()

    return client.call(f"read the pull request of {commit[:8]}", read)
