"""Makes a cell's tree a git repository with one commit, as tests that call git expect."""

from __future__ import annotations

import os
import subprocess

_ENV = {"GIT_CONFIG_NOSYSTEM": "1", "HOME": "/nowhere", "LC_ALL": "C"}
_ENV.update({f"GIT_{role}_DATE": "1577836800 +0000" for role in ("AUTHOR", "COMMITTER")})
_CONFIG = (
    "[user]\nname = tester\nemail = tester@example.com\n[gc]\nauto = 0\n"
    "[maintenance]\nauto = false\n[core]\ncompression = 0\nsafecrlf = false\n"
)


def run_git(git: str, *args: str, given: bytes = b"") -> bytes:
    return subprocess.check_output([git, *args], env=_ENV, input=given)


def commit(git: str, paths: list[str]) -> None:
    """In the current folder. The tag is the one that the environment was built with."""
    run_git(git, "init", "-q", "--template=", "-b", "main")
    with open(".git/config", "a") as config:
        config.write(_CONFIG)
    os.makedirs(".git/info", exist_ok=True)
    with open(".git/info/exclude", "w") as file:
        file.write("__pycache__\nnode_modules\n")
    listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
    run_git(git, "update-index", "--add", "-z", "--stdin", given=listed)
    run_git(git, "commit", "-q", "--allow-empty", "-m", "Start")
    run_git(git, "tag", "-m", "Version", "v9999.0.0")
