"""Runs a command as a user who is not root, as developers and GitHub's runners are."""

import os
import sys
from pathlib import Path

NOBODY = 65534


def as_ordinary_user(home):
    """What to put before the command. `home` becomes that user's."""
    if os.geteuid():
        return []
    os.chown(home, NOBODY, NOBODY)
    # Python or the project may lie under /root. The user gets those, and nothing else of it.
    needed = {Path(sys.base_prefix), Path(sys.prefix), Path(__file__).parents[2]}
    closed = {top for path in needed for top in path.parents if not top.stat().st_mode & 0o001}
    command = ["bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL"]
    for folder in sorted(closed):
        command += ["--tmpfs", str(folder)]
    for path in sorted(needed):
        for folder in reversed(path.parents):
            if not closed.isdisjoint(folder.parents):
                command += ["--perms", "0755", "--dir", str(folder)]
        command += ["--ro-bind", str(path), str(path)]
    return [*command, "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
