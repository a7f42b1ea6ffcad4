"""Follows a test whose id holds a random value or a line number from one run to the next."""

import re
from collections.abc import Iterable

from aspect_ci.testing.outcome import Outcome

_VALUE = re.compile(r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{6,}|tmp\w{8}\b|\d+")


def _by_shape(tests: Iterable[str]) -> dict[tuple[str, str], list[str]]:
    groups: dict[tuple[str, str], list[str]] = {}
    for test in tests:
        path, _, name = test.partition("::")
        groups.setdefault((path, _VALUE.sub("0", name)), []).append(test)
    return groups


class FirstIds:
    """The ids that some test files had when they first ran."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, str], list[str]] = {}
        self._known: set[str] = set()

    def restore(self, outcome: Outcome) -> Outcome:
        """Where some ids went and as many came that differ only in such values, they are paired."""
        if self._known.issuperset(outcome.tests):
            return outcome
        first: dict[str, str] = {}
        for shape, tests in _by_shape(outcome.tests).items():
            if shape not in self._groups:
                self._groups[shape] = tests
                self._known.update(tests)
            came = [test for test in tests if test not in self._known]
            went = [test for test in self._groups[shape] if test not in outcome.tests]
            if len(came) == len(went):
                first.update(zip(came, went, strict=True))
        return outcome.model_copy(
            update={
                field: {first.get(test, test): value for test, value in found.items()}
                for field, found in (("tests", outcome.tests), ("messages", outcome.messages))
            }
        )
