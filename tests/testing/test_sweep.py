import os
import time

from aspect_ci.common.sweep import KEEP_DAYS, sweep


def test_only_old_outcomes_and_unused_environments_go(tmp_path):
    names = [
        "outcomes/aa/old.json",
        "outcomes/aa/new.json",
        "envs/old/x",
        "envs/new/x",
        "answers/old",
    ]
    long_ago = time.time() - (KEEP_DAYS + 1) * 24 * 3600
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for path in tmp_path.rglob("old*"):
        os.utime(path, (long_ago, long_ago))
    sweep(tmp_path)
    assert [(tmp_path / name).exists() for name in names] == [False, True, False, True, True]
