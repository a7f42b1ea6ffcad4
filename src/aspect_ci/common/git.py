"""Runs git. Nothing here changes a working tree or an index."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from aspect_ci.common.errors import InputError
from aspect_ci.common.text import decode

TIMEOUT = 1800
# Set by git for its hooks, where they would point every command at the hook's repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


class GitError(InputError):
    """git refused; the message holds what it said."""


def git(cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    """The standard output of `git ARGS`, run in `cwd`."""
    outer = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    try:
        done = subprocess.run(
            ["git", "-C", str(cwd), *args],
            input=stdin,
            capture_output=True,
            env={**outer, **quiet, **(env or {})},
            timeout=TIMEOUT,
        )
    except FileNotFoundError:
        raise InputError("git is not installed. Install it, then run this again.") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git {args[0]} took more than {TIMEOUT} seconds.") from None
    if done.returncode:
        raise GitError(f"git {args[0]}: {decode(done.stderr).strip()}")
    return done.stdout


def git_text(cwd: Path, *args: str, env: Mapping[str, str] | None = None) -> str:
    """The same output as text, without the final line end."""
    return os.fsdecode(git(cwd, *args, env=env)).removesuffix("\n")


def top_level(folder: Path) -> Path | None:
    """The root of the working tree that holds `folder`, if there is one."""
    try:
        return Path(git_text(folder, "rev-parse", "--show-toplevel"))
    except GitError:
        return None


def is_shallow(repository: Path) -> bool:
    return git_text(repository, "rev-parse", "--is-shallow-repository") == "true"
