"""Keeps the cache of test outcomes and environments from growing for ever."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

_DAY = 24 * 3600
KEEP_DAYS = 14


def _older(path: Path, days: int) -> bool:
    return time.time() - path.stat().st_mtime > days * _DAY


def sweep(cache: Path) -> None:
    """At most once a day. An environment's age is the time since it was last used."""
    stamp = cache / "swept"
    with suppress(OSError):  # another run may be sweeping too
        if stamp.exists() and not _older(stamp, 1):
            return
        stamp.touch()
        for file in (*cache.glob("outcomes/*/*"), *cache.glob("kb/*/*")):
            if _older(file, KEEP_DAYS):
                file.unlink()
        for folder in (*cache.glob("envs/*/"), *cache.glob("agents/*/")):
            if folder.is_dir() and _older(folder, KEEP_DAYS):
                shutil.rmtree(folder)
