import time
from datetime import UTC, datetime


class Clock:
    """The application's only source of time. Tests pass in one that they control."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
