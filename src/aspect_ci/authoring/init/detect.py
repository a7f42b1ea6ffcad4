"""Finds how a repository's tests are run."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from aspect_ci.authoring.init.npm import npm_command
from aspect_ci.common.errors import InputError
from aspect_ci.common.file_roles import is_test_file, is_test_module
from aspect_ci.common.git import GitError, git

_PYTHON = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py")
_PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_ASIDE = re.compile(r"(^|/)(examples?|docs?|vendor|third_party|node_modules)/")
_NO_SERVER = re.compile(r"connect|resolve|translate host|(DATABASE|REDIS)_URL", re.IGNORECASE)
# What a failure says of each server, and the client libraries for it.
_SERVICES = {
    "postgres": (
        r"psycopg|asyncpg|postgres|\b5432\b|DATABASE_URL",
        'psycopg|asyncpg|postgres|"pg"',
    ),
    "redis": (r"redis|\b6379\b", "redis"),
}


def _projects(paths: set[str], modules: list[str], markers: Iterable[str]) -> Counter[str]:
    """How many of the test modules each project folder holds. The nearest folder has each."""
    folders = {posixpath.dirname(p) or "." for p in paths if posixpath.basename(p) in markers}

    def home(module: str) -> str:
        above = map(str, PurePosixPath(module).parents)
        return next((f for f in above if f in folders and not is_test_file(f"{f}/x")), ".")

    return Counter(map(home, modules))


def _python(root: Path, workdir: str, modules: list[str]) -> dict[str, object]:
    files = (root / workdir / name for name in _PYTEST_SETTINGS)
    own = b"".join(file.read_bytes() for file in files if file.is_file())
    inside = [path for path in modules if workdir == "." or path.startswith(f"{workdir}/")]
    settings: dict[str, object] = {}
    for name in ("tests", "test", "testing"):
        folder = posixpath.normpath(posixpath.join(workdir, name))
        if b"testpaths" not in own and all(path.startswith(f"{folder}/") for path in inside):
            settings["tests"] = [folder]
    if b"python_files" not in own and "tests.py" in map(posixpath.basename, inside):
        settings["pytest_args"] = ["-o", "python_files=tests.py test_*.py *_test.py"]
    return settings


def runner_settings(root: Path, paths: Iterable[str]) -> dict[str, object]:
    """The repo's entry in the config, for the project in it that has the most test files."""
    paths = set(paths)
    modules = [path for path in paths if is_test_module(path) and not _ASIDE.search(path)]
    python = [path for path in modules if path.endswith(".py")]
    scripts = [p for p in paths if _SCRIPT.search(p) and is_test_file(p) and not _ASIDE.search(p)]
    found = [
        (count, folder, _python(root, folder, python))
        for folder, count in _projects(paths, python, _PYTHON).items()
    ]
    npm = _projects(paths, scripts, ["package.json"])
    for folder, count in ({**npm, ".": npm.total()} if npm else {}).items():
        if settings := npm_command(root / folder / "package.json"):
            found.append((count, folder, settings))
    if not found:
        raise InputError(
            f"Found no tests for pytest, Vitest, Jest or Node's runner in {root}. For another "
            "runner, pass --test-command and --junit. Only files that git tracks count."
        )
    _, workdir, settings = min(found, key=lambda one: (-one[0], len(one[1]), one[1]))
    return settings if workdir == "." else {"workdir": workdir, **settings}


def services_lacking(top: Path, messages: Iterable[str]) -> list[str]:
    """The servers that these failures could not reach, and that the repository has a client for."""
    refused = "\n".join(filter(_NO_SERVER.search, messages))
    found = []
    for name, (sign, clients) in _SERVICES.items():
        if re.search(sign, refused, re.IGNORECASE):
            with suppress(GitError):  # as it exits with 1 if nothing matches
                git(top, "grep", "-qiIE", clients)
                found.append(name)
    return found
