"""Settings that are known to mend a kind of failure. Each is only a guess until it is tried."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from aspect_ci.authoring.init import versions
from aspect_ci.authoring.init.check import Check
from aspect_ci.authoring.init.declared import lacking_packages
from aspect_ci.authoring.init.python import own_runner
from aspect_ci.common.git import GitError, git
from aspect_ci.sandbox.recipe.folder import Folder, dig

Settings = dict[str, object]  # None takes a setting out

_NO_SERVER = re.compile(r"connect|resolve|translate host|(DATABASE|REDIS)_URL", re.IGNORECASE)
# What a failure says of each server, and the client libraries for it.
_SERVICES = {
    "postgres": (
        r"psycopg|asyncpg|postgres|\b5432\b|DATABASE_URL",
        'psycopg|asyncpg|postgres|"pg"',
    ),
    "redis": (r"redis|\b6379\b", "redis"),
}
_GONE_AFTER_3_11 = re.compile(r"No module named '(imp|distutils|asyncore|asynchat|smtpd|cgi)'")
_NEWER_NODE = re.compile(r"another Node|bad option|requires Node|ERR_UNKNOWN_(BUILTIN|FILE_EXT)")
_NOT_BUILT = re.compile(r"Cannot find (module|package)|Failed to (resolve|load url)|ENOENT")
_MORE_MEMORY = 8192


def _services_lacking(top: Path, causes: list[str]) -> set[str]:
    """The servers that these failures could not reach, and that the repository has a client for."""
    refused = "\n".join(filter(_NO_SERVER.search, causes))
    found = set()
    for name, (sign, clients) in _SERVICES.items():
        if re.search(sign, refused, re.IGNORECASE):
            with suppress(GitError):  # as it exits with 1 if nothing matches
                git(top, "grep", "-qiIE", clients)
                found.add(name)
    return found


def _for_python(check: Check, folder: Folder, said: str) -> Iterator[Settings]:
    runner = check.task.runner
    for name in sorted(set(re.findall(r"No module named '(\w+)'", said))):
        for root in ("src", "lib", "."):
            if folder.has(f"{root}/{name}/__init__.py") or folder.has(f"{root}/{name}.py"):
                yield {"env": {**runner.env, "PYTHONPATH": root}}
    if lacking := lacking_packages(folder, check.causes):
        yield {"packages": sorted({*runner.packages, *lacking})}
    if _GONE_AFTER_3_11.search(said):
        yield {"python": "3.11"}
    uses_pytest = any("pytest" in folder.text(name) for name in ("pyproject.toml", "tox.ini"))
    if check.outcome and not (check.is_ready or runner.test_command or uses_pytest):
        yield own_runner(folder)


def _for_node(check: Check, folder: Folder, said: str) -> Iterator[Settings]:
    if _NEWER_NODE.search(said):
        yield {"node": versions.lts_node(folder)}
    scripts, setup = dig(folder.json("package.json"), "scripts"), check.task.runner.setup
    if check.outcome and _NOT_BUILT.search(said) and not setup:
        for name in ("build", "compile", "prepare", "pretest"):
            if name in scripts:
                yield {"setup": [f"npm run {name}"]}


def remedies(check: Check, top: Path) -> Iterator[Settings]:
    runner, said = check.task.runner, "\n".join(check.causes)
    folder = Folder(check.task.repo, check.task.tree, runner.workdir)
    if check.outcome is None:  # the version that the repo names can't be had, or doesn't work
        if re.search(r"\.python: |another Python", said):
            yield {"python": versions.default_python(folder)}
        if ".node: " in said and versions.default_node():
            yield {"node": versions.default_node()}
    if check.outcome and (services := _services_lacking(top, check.causes)):
        url = {"DATABASE_URL": "${POSTGRES_URL}"} if "postgres" in services else {}
        yield {"services": sorted({*runner.services, *services}), "env": url | runner.env or None}
    if "passed their memory limit" in said:
        yield {"memory": _MORE_MEMORY}
    if runner.node:
        yield from _for_node(check, folder, said)
    elif not runner.test_command or runner.python:
        yield from _for_python(check, folder, said)
