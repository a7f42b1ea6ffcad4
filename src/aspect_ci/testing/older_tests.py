"""Finds the repo's own tests among those that run with a task's hidden files.

A hidden file that uses a name which the task has yet to add can't be loaded untouched. The older
tests in it pass on the untouched repo all the same, so an answer can break them, and not fix them.
"""

import re
from collections.abc import Collection, Sequence
from functools import cached_property

from aspect_ci.common.text import decode
from aspect_ci.records.suite import Task
from aspect_ci.testing.confirm import TestGroup
from aspect_ci.testing.ids import FirstIds, file_of, without_parameters
from aspect_ci.testing.jobs import has_hidden_helpers, own_job, replaced_modules
from aspect_ci.testing.outcome import Outcome
from aspect_ci.testing.runner import Job

_MISSING_NAME = re.compile(
    r"(Import|ModuleNotFound|Attribute|Name|Reference)Error|unexpected keyword argument"
    r"|is not (a function|a constructor|defined)|has no attribute|Cannot find (module|package)"
)


def older_job(task: Task, groups: Sequence[TestGroup]) -> Job | None:
    """Runs, with no hidden file, the repo's tests that may not have passed because of one."""
    overlaid = [group.untouched for group in groups if group.role != "own"]
    replaced = replaced_modules(task)
    whole = own_job(task) or (Job(task.tree, replaced) if replaced else None)
    if not overlaid or not (replaced or groups[-1].role == "overlaid"):
        return None
    if task.runner.test_command or any(outcome.ending != "finished" for outcome in overlaid):
        return whole
    places: set[str] = set()
    for outcome in overlaid:
        skipped = {*map(file_of, outcome.tests.keys() - outcome.passing), *outcome.skipped_files}
        places |= skipped if has_hidden_helpers(task) else skipped.intersection(replaced)
        places |= {*map(file_of, outcome.failing), *outcome.uncollected}
    if not places:
        return None
    if not all(place in task.tree.blobs or place in task.hidden for place in places):
        return whole  # a folder, whose conftest.py can't be loaded
    paths = tuple(sorted({*replaced, *(places & task.tree.blobs.keys())}))
    return Job(task.tree, paths) if paths else None


def _short_name(test: str) -> str:
    """As the test's source spells it: no file, suite, parameters, Go subtest or number."""
    name = without_parameters(test).rpartition("::")[2].rpartition(" > ")[2]
    return re.sub(r"^(Test\w*)/.*|( #\d+|\(\))$", lambda found: found[1] or "", name)


def source_of(name: str, text: str) -> list[str]:
    """Each block that starts at a line with this name, with its decorators and without spaces."""
    lines = [line for line in text.splitlines() if line.strip()]
    depths = [len(line) - len(line.lstrip()) for line in lines]
    mention = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    blocks = []
    for index in (i for i, line in enumerate(lines) if name in line and mention.search(line)):
        start, end, depth = index, index + 1, depths[index]
        while end < len(lines) and depths[end] + (lines[end].lstrip()[0] in ")]{}") > depth:
            end += 1
        for above in range(index - 1, -1, -1):
            first = lines[above].lstrip()[0]
            if depths[above] == depth and first == "@":
                start = above
            elif depths[above] <= depth and first not in ")]":
                break
        blocks.append("".join("".join(lines[start:end]).split()))
    return blocks


class OlderTests:
    """The repo's own tests as they were before the task's hidden files."""

    def __init__(self, task: Task, group: TestGroup) -> None:
        self._task, self.group = task, group

    @cached_property
    def _texts(self) -> dict[str, tuple[str, str]]:
        """Each replaced file, before and after."""
        tree = self._task.tree
        return {
            path: (decode((tree.path / path).read_bytes()), decode(data or b""))
            for path, data in self._task.hidden.items()
            if path in tree.blobs and (tree.path / path).is_file()
        }

    def is_rewritten(self, test: str) -> bool:
        """Whether the hidden files change or remove the text of the test itself."""
        name, own = _short_name(test), self._texts.get(file_of(test))
        texts = [own] if own and name in own[0] else self._texts.values()
        return any(source_of(name, old) != source_of(name, new) for old, new in texts)

    def former_ids(self, tests: Collection[str]) -> dict[str, str]:
        """Of a run's tests, those that passed before, each with the id that it had then.

        An id also changes when its test moves to another file or class, or holds a random value.
        """
        before, ids = self.group.untouched, FirstIds()
        ids.renamed(before.tests)
        former = ids.renamed(tests)
        gone = before.passing.difference(tests, former.values())
        moved = {
            test.rpartition("::")[2]: test
            for test in sorted(gone)
            if file_of(test) in self._task.hidden or file_of(test) not in self._task.tree.blobs
        }
        for test in tests:
            if test in before.tests:
                former[test] = test
            elif test not in former and (name := test.rpartition("::")[2]) in moved:
                former[test] = moved[name]
        return {test: old for test, old in former.items() if before.passed(old)}

    def asks_for_more(self, test: str, untouched: Outcome) -> bool:
        """Whether the hidden files made a new test of it: one that runs untouched, and fails.

        A name that is missing from the set-up of many tests makes none of them new.
        """
        if untouched.tests.get(test) != "failed":
            return False
        return not _MISSING_NAME.search(untouched.messages.get(test, "")) or self.is_rewritten(test)
