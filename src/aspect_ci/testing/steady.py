"""Gives a test the same id in every run, where its parameters hold an address or the time."""

import re
import time

ADDRESS = re.compile(r"(?<= at )0x[0-9a-f]+")
_TIME = re.compile(r"(\d\d):(\d\d):(\d\d)")
_SLACK = 120  # seconds around the tests themselves
_DAY = 86_400


class SteadyIds:
    """For one run that has just ended. Tests that differ only in what varies are numbered."""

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
