"""Keeps the cache from growing for ever."""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

KEEP_DAYS = 14
# An environment's age is the time since it was last used. Answers are kept as the config says.
_ENTRIES = ("outcomes/*/*", "kb/*/*", "envs/*/", "agents/*/")


def remove_older(entries: Iterable[Path], age: timedelta) -> None:
    oldest = time.time() - age.total_seconds()
    for entry in entries:
        with suppress(OSError):  # another run may be sweeping too
            if entry.stat().st_mtime < oldest:
                (shutil.rmtree if entry.is_dir() else Path.unlink)(entry)


def sweep(cache: Path) -> None:
    """At most once a day."""
    stamp = cache / "swept"
    remove_older([stamp], timedelta(days=1))
    with suppress(OSError):
        stamp.touch(exist_ok=False)
        for pattern in _ENTRIES:
            remove_older(cache.glob(pattern), timedelta(days=KEEP_DAYS))
