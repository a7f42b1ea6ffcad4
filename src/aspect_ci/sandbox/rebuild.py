"""Builds an environment again for an answer that edits what the install read.

The build runs the answer's code, so it has no network and no logins. Its packages come from a
copy of what an install of the untouched tree downloaded.
"""

import asyncio
import re
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

import filelock

from aspect_ci.common.errors import Unavailable
from aspect_ci.records.suite import RunnerSpec, Tree
from aspect_ci.sandbox.build import Build, BuildFailed
from aspect_ci.sandbox.installer import Installer
from aspect_ci.sandbox.layout import Environment, Layout
from aspect_ci.sandbox.recipe import recipe_for

_SPARE_SECONDS = 600  # beyond the tests' own deadline
# pip can't install from its cache alone, and uv can.
_PIP_INSTALL = re.compile(r"(?<![\w/-])(?<!uv )(python[\d.]* -m )?pip3? install\b")


class Rebuilder:
    def __init__(self, shared: Environment, runner: RunnerSpec, installer: Installer) -> None:
        self._shared, self._runner, self._installer = shared, runner, installer
        self._primed = shared.folder / "offline"
        self._builds_untouched = False

    def _build(self, untouched: Tree, folder: Path, downloads: Path) -> Build:
        shared, runner = self._shared, self._runner
        if runner.install:
            commands = tuple(_PIP_INSTALL.sub("uv pip install", line) for line in runner.install)
            runner = runner.model_copy(update={"install": commands})
        return Build(
            Layout(shared.repo, folder / "environment"),
            untouched,
            runner,
            recipe_for(shared.repo, untouched, runner),
            Path(shared.installed.python),
            shared.tools,
            replace(self._installer, downloads=downloads),
            shared.installed.as_of,
            like=shared,
        )

    async def _prime(self, untouched: Tree) -> None:
        async with filelock.AsyncFileLock(f"{self._primed}.lock", run_in_executor=False):
            if not self._primed.exists():
                with tempfile.TemporaryDirectory(dir=self._installer.scratch) as folder:
                    partial = self._primed.with_suffix(".partial")
                    await self._build(untouched, Path(folder), partial).run()
                partial.rename(self._primed)

    async def _offline(
        self,
        untouched: Tree,
        tree: Tree,
        folder: Path,
        fetch_more: Callable[[Installer], Awaitable[None]] | None = None,
        unpinned: tuple[str, ...] = (),
    ) -> Environment:
        downloads = folder / "downloads"
        await asyncio.to_thread(shutil.copytree, self._primed, downloads, symlinks=True)
        build = self._build(untouched, folder, downloads)
        if fetch_more:
            await fetch_more(build.installer)
        timeout = self._runner.timeout + _SPARE_SECONDS
        offline = replace(build.installer, online=False, timeout=timeout)
        installed = await replace(build, tree=tree, installer=offline, unpinned=unpinned).run()
        shutil.rmtree(downloads, ignore_errors=True)
        return Environment(build.layout.repo, build.layout.folder, installed, self._shared.tools)

    async def rebuild(
        self,
        untouched: Tree,
        answered: Tree,
        folder: Path,
        fetch_added: Callable[[Installer], Awaitable[None]],
        added: tuple[str, ...],
    ) -> Environment:
        """Raises BuildFailed only if the same build succeeds without the answer."""
        try:
            await self._prime(untouched)
        except BuildFailed as error:
            raise Unavailable(f"It fails without the answer too.\n{error}") from None
        try:
            return await self._offline(untouched, answered, folder, fetch_added, added)
        except BuildFailed:
            await self._check_untouched(untouched)
            raise

    async def _check_untouched(self, untouched: Tree) -> None:
        if self._builds_untouched:
            return
        try:
            with tempfile.TemporaryDirectory(dir=self._installer.scratch) as folder:
                await self._offline(untouched, untouched, Path(folder))
        except BuildFailed as error:
            raise Unavailable(f"It fails without the answer too.\n{error}") from None
        self._builds_untouched = True
