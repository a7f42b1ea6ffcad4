"""Test ids: their parts, and how to follow one that changes from run to run."""

import re
import time
from collections.abc import Collection, Iterable

ADDRESS = re.compile(r"(?<= at )0x[0-9a-f]+")
_TIME = re.compile(r"(\d\d):(\d\d):(\d\d)")
_VALUE = re.compile(r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{6,}|tmp\w{8}\b|\d+")
_SLACK = 120  # seconds around the tests themselves
_DAY = 86_400
_Shapes = dict[tuple[str, str], list[str]]


def file_of(test: str) -> str:
    return test.partition("::")[0]


def lies_in(test: str, place: str) -> bool:
    """Whether the test is in that file or folder."""
    return place == "." or f"{file_of(test)}/".startswith(f"{place}/")


def without_parameters(test: str) -> str:
    path, gap, name = test.partition("::")
    return path + gap + name.partition("[")[0]


class IdCleaner:
    """Takes addresses and the current time out of the ids of a run that has just ended.

    Tests that then have the same id are numbered.
    """

    def __init__(self, seconds: float) -> None:
        self._now, self._longest = time.time(), seconds + _SLACK
        self._year = str(time.gmtime(self._now).tm_year)
        self._alike: dict[str, dict[str, int]] = {}

    def _is_now(self, text: str) -> bool:
        """Cells run in UTC."""
        times = (int(h) * 3600 + int(m) * 60 + int(s) for h, m, s in _TIME.findall(text))
        return self._year in text and any((self._now - t) % _DAY < self._longest for t in times)

    def __call__(self, test: str) -> str:
        name, bracket, parameters = ADDRESS.sub("0x…", test).partition("[")
        if self._is_now(parameters):
            parameters = re.sub(r"\d+", "…", parameters)
        if (plain := name + bracket + parameters) == test:
            return test
        alike = self._alike.setdefault(plain, {})
        number = alike.setdefault(test, len(alike) + 1)
        return plain if number == 1 else f"{plain} #{number}"


def _by_shape(tests: Iterable[str]) -> _Shapes:
    groups: _Shapes = {}
    for test in tests:
        path, _, name = test.partition("::")
        groups.setdefault((path, _VALUE.sub("0", name)), []).append(test)
    return groups


class FirstIds:
    """The ids that some tests had when they first ran, if they hold a random value or a number."""

    def __init__(self) -> None:
        self._groups: _Shapes = {}
        self._known: set[str] = set()

    def renamed(self, tests: Collection[str]) -> dict[str, str]:
        """Where some ids went and as many came that differ only in such values, new to first."""
        first: dict[str, str] = {}
        if self._known.issuperset(tests):
            return first
        for shape, alike in _by_shape(tests).items():
            if shape not in self._groups:
                self._groups[shape] = alike
                self._known.update(alike)
            came = [test for test in alike if test not in self._known]
            went = [test for test in self._groups[shape] if test not in tests]
            if len(came) == len(went):
                first.update(zip(came, went, strict=True))
        return first
