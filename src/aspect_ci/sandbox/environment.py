"""Gives each tree its environment. Trees that would install the same thing share one."""

import asyncio
import os
import re
import shutil
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import filelock

from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.common.store import Store, digest
from aspect_ci.records.suite import RunnerSpec, Tree
from aspect_ci.sandbox import toolchains
from aspect_ci.sandbox.bubblewrap import Isolation
from aspect_ci.sandbox.build import Build, BuildFailed
from aspect_ci.sandbox.installer import Installer
from aspect_ci.sandbox.layout import Environment, Installed, Layout
from aspect_ci.sandbox.recipe import Recipe, recipe_for
from aspect_ci.sandbox.runtimes import find_node, find_python, python_request
from aspect_ci.sandbox.slots import Slots
from aspect_ci.sandbox.toolchains import Tools

_VERSION = 3  # of how environments are built; raise it when stored ones would no longer hold
_NAMES = {"go": "Go", "rust": "Rust", "java": "Java", "node": "Node.js"}


def _dates(month: str) -> list[str]:
    """The dates to resolve at, in turn. A commit may need a release from later in its month."""
    if not month:
        return [""]
    first = date.fromisoformat(f"{month}-01")
    return [str(first), str((first + timedelta(days=31)).replace(day=1)), ""]


def _not_before_python(month: str, python: Path) -> str:
    """Packages from before a Python's first January rarely work on it."""
    minor = re.search(r"3\.(\d+)$", python.name)
    return max(month, f"{2012 + int(minor[1])}-01") if month and minor else month


class Environments:
    """The cache of environments, as one run uses it."""

    def __init__(self, cache: Path, scratch: Path, isolation: Isolation, slots: Slots) -> None:
        self._cache, self._slots = cache, slots
        self._folder = (cache / "envs").resolve()
        self._installer = Installer(scratch, self._folder / "downloads", isolation != "none")
        self._pythons: dict[str, Path] = {}
        self._failures: dict[str, list[BuildFailed | Unavailable]] = {}

    async def provide(self, repo: str, tree: Tree, runner: RunnerSpec) -> Environment:
        """Raises InputError if the repo can't be installed, and Unavailable if it can't now."""
        recipe = recipe_for(repo, tree, runner)
        python, tools = await asyncio.to_thread(self._programs, repo, runner, recipe)
        if "node" not in recipe.languages:
            recipe.month = _not_before_python(recipe.month, python)
        settings = (runner.workdir, bool(runner.test_command), str(python), tools.versions)
        key = digest(_VERSION, repo, settings, vars(recipe))[:24]
        self._folder.mkdir(parents=True, exist_ok=True)
        async with filelock.AsyncFileLock(self._folder / f"{key}.lock", run_in_executor=False):
            for folder in sorted(self._folder.glob(f"{key}-*")):
                installed = Store(folder, Installed).get("installed")
                if installed and installed.inputs.hold_for(tree):
                    os.utime(folder)  # in use, so not to be swept
                    return Environment(repo, folder, installed, tools)
            layout = Layout(repo, self._folder / f"{key}-{tree.digest[:8]}")
            build = Build(layout, tree, runner, recipe, python, tools, self._installer)
            installed = await self._build(key, build)
            Store(layout.folder, Installed).put("installed", installed)
        return Environment(repo, layout.folder, installed, tools)

    def _programs(self, repo: str, runner: RunnerSpec, recipe: Recipe) -> tuple[Path, Tools]:
        request = python_request(runner.python, recipe.requires_python)
        if request not in self._pythons:
            self._pythons[request] = find_python(f"repos.{repo}.python", request, self._cache)
        found = []
        for language in recipe.languages:
            if language == "node" and runner.node:
                found.append(find_node(repo, runner.node, self._cache))
            else:
                found.append(toolchains.installed(language))
            if not found[-1].versions and runner.install is None:
                raise InputError(
                    f"repos.{repo}: its tests need {_NAMES[language]}, which is not on PATH. "
                    "Install it."
                )
        return self._pythons[request], toolchains.joined(found)

    async def _build(self, key: str, build: Build) -> Installed:
        """A failure is remembered for the run, so that other commits don't repeat it."""
        failures = self._failures.setdefault(key, [])
        for failure in failures:
            if isinstance(failure, Unavailable) or failure.inputs.hold_for(build.tree):
                raise _explained(failure, build)
        try:
            async with self._slots.take():
                return await _at_first_date_that_works(build)
        except BaseException as error:
            shutil.rmtree(build.layout.folder, ignore_errors=True)
            if isinstance(error, OSError):  # such as a full disk
                error = Unavailable(str(error))
            if not isinstance(error, BuildFailed | Unavailable):
                raise
            failures.append(error)
            raise _explained(error, build) from None


async def _at_first_date_that_works(build: Build) -> Installed:
    *earlier, last = _dates(build.recipe.month)
    for day in earlier:
        try:
            return await replace(build, as_of=day).run()
        except BuildFailed:
            continue
    return await replace(build, as_of=last).run()


def _explained(failure: BuildFailed | Unavailable, build: Build) -> Exception:
    repo, said = build.layout.repo, str(failure)
    if isinstance(failure, Unavailable):
        return Unavailable(
            f"repos.{repo}: installing failed, as a package index or this machine did. Try again "
            f"later. The installer said:\n{said}"
        )
    if re.search(r"EBADENGINE|UNSUPPORTED_ENGINE|(version|requires|needs) .{0,20}Node", said, re.I):
        remedy = "It needs another Node.js: set `node`"
    elif re.search(r"requires[- ]Python|Python (version|requirement)|Python ABI", said, re.I):
        remedy = "It needs another Python: set `python`"
    else:
        remedy = "Correct `install`" if build.runner.install else "Give its commands as `install`"
    return InputError(
        f"repos.{repo}: building the environment failed. {remedy} for this repo in the config. "
        f"The installer said:\n{said}"
    )
