"""Gives an answer a workplace of its own, if it adds a dependency or edits a build's input."""

import asyncio
import os
import posixpath
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.common.store import digest
from aspect_ci.records.suite import Files, RunnerSpec, Tree
from aspect_ci.sandbox import added_packages
from aspect_ci.sandbox.bubblewrap import Isolation
from aspect_ci.sandbox.build import BuildFailed
from aspect_ci.sandbox.installer import Installer, InstallFailed
from aspect_ci.sandbox.launch import Workplace, workplace
from aspect_ci.sandbox.rebuild import Rebuilder
from aspect_ci.sandbox.recipe import Folder
from aspect_ci.sandbox.recipe.changes import Changes, changes, may_declare
from aspect_ci.sandbox.workers import WorkerFailed

_KEPT_SECONDS = 300  # after its last use, for the runs that confirm a result
_MAX_REASON = 600


class AnswerDoesNotInstall(Exception):
    """The answer's own fault: it does not build, or asks for a package that does not exist."""


@dataclass
class _Entry:
    folder: Path
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    result: Workplace | Exception | None = None
    users: int = 0
    removal: asyncio.TimerHandle | None = None


def _with_answer(tree: Tree, answer: Files, root: Path) -> Tree:
    shutil.copytree(tree.path, root, symlinks=True, copy_function=os.link)
    blobs = dict(tree.blobs)
    for path, data in sorted(answer.items(), key=lambda file: file[1] is not None):
        file = root / path
        if not file.parent.resolve().is_relative_to(root.resolve()):
            continue
        executable = file.is_file() and os.access(file, os.X_OK)
        if blobs.pop(path, None):
            file.unlink()  # it is a hard link to the tree's
        if data is not None:
            shutil.rmtree(file, ignore_errors=True)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            file.chmod(0o755 if executable or data.startswith(b"#!") else 0o644)
            blobs[path] = digest(data)
    return replace(tree, path=root, blobs=blobs, digest=digest(blobs))


def _reason(what: str, error: Exception) -> str:
    """A compiler's first error says more than an installer's last words."""
    lines = [line.strip() for line in str(error).splitlines()]
    errors = [line for line in lines if "error: " in line.lower() and line[:5] != "error"]
    return f"{what} {' '.join(errors[:3] or lines)}"[:_MAX_REASON]


class AnswerInstalls:
    """For the answers that are tested in one shared environment."""

    def __init__(
        self, shared: Workplace, spec: RunnerSpec, cache: Path, scratch: Path, isolation: Isolation
    ) -> None:
        self._shared, self._spec = shared, spec
        self._cache, self._scratch, self._isolation = cache, scratch, isolation
        environment = shared.environment
        downloads = environment.folder.with_name("downloads")
        self._installer = Installer(scratch, downloads, isolation != "none")
        self._rebuilder = Rebuilder(environment, spec, self._installer)
        self._entries: dict[str, _Entry] = {}

    @asynccontextmanager
    async def place_for(self, tree: Tree, answer: Files) -> AsyncIterator[Workplace]:
        """Raises AnswerDoesNotInstall, or WorkerFailed where the answer can't be tried."""
        inputs = self._shared.environment.installed.inputs
        if not (any(map(may_declare, answer)) or inputs.changed_by(answer, tree)):
            yield self._shared
            return
        key = digest(tree.digest, dict(answer))
        if key not in self._entries:
            self._entries[key] = _Entry(Path(tempfile.mkdtemp(dir=self._scratch)))
        entry = self._entries[key]
        entry.users += 1
        if entry.removal:
            entry.removal.cancel()
        try:
            async with entry.lock:
                if entry.result is None:
                    try:
                        entry.result = await self._prepare(tree, answer, entry.folder)
                    except (AnswerDoesNotInstall, WorkerFailed) as error:
                        entry.result = error
                    except OSError as error:
                        entry.result = WorkerFailed(f"The answer could not be installed: {error}")
            if isinstance(entry.result, Exception):
                raise entry.result
            yield entry.result
        finally:
            entry.users -= 1
            if not entry.users:
                loop = asyncio.get_running_loop()
                entry.removal = loop.call_later(_KEPT_SECONDS, self._remove, key)

    def _remove(self, key: str) -> None:
        shutil.rmtree(self._entries.pop(key).folder, ignore_errors=True)

    def _projects(self, paths: Iterable[str]) -> set[str]:
        """The folders among these paths' that hold an installed project, or a workspace's root."""
        environment, workdir = self._shared.environment, self._spec.workdir
        folders = {posixpath.dirname(path) or "." for path in paths if may_declare(path)}
        installed = environment.project_folders()
        return {
            folder
            for folder in folders
            if folder in installed or f"{workdir}/".startswith(f"{folder}/") or folder == "."
        }

    def _changes(self, tree: Tree, answered: Tree, answer: Files) -> Changes:
        environment = self._shared.environment
        projects = self._projects(answer)
        if environment.installed.fetch_only:  # its tool finds every module by itself
            projects = {posixpath.dirname(path) or "." for path in answer if may_declare(path)}
        try:
            changes(environment.repo, self._spec, tree, tree, projects)
        except (InputError, TypeError, AttributeError):  # not the answer's doing
            return Changes()
        try:
            found = changes(environment.repo, self._spec, tree, answered, projects)
        except (InputError, TypeError, AttributeError) as error:
            raise AnswerDoesNotInstall(_reason("A manifest is invalid:", error)) from None
        found.python = environment.lacking(found.python)
        found.packaging &= bool(environment.own_packages())
        if not (environment.installed.uses_node or any(environment.modules.iterdir())):
            found.npm = {}
        return found

    async def _prepare(self, tree: Tree, answer: Files, folder: Path) -> Workplace:
        place, environment = self._shared, self._shared.environment
        answered = await asyncio.to_thread(_with_answer, tree, answer, folder / "tree")
        found = self._changes(tree, answered, answer)
        if found.other:
            raise WorkerFailed(
                f"The answer adds a dependency that can't be installed for it: {found.other[0]}. "
                "Only wheels and npm packages from an index can."[:_MAX_REASON]
            )
        added = folder / "added"

        async def fetch_added(installer: Installer) -> None:
            await self._install_added(installer, tree, found, added)

        edits = {path: data for path, data in answer.items() if path not in found.lists}
        if not (found.packaging or environment.installed.inputs.changed_by(edits, tree)):
            await fetch_added(self._installer)
            return self._with_added(place, found, added)
        try:
            rebuilt = await self._rebuilder.rebuild(
                tree, answered, folder, fetch_added, tuple(found.python)
            )
        except BuildFailed as error:
            raise AnswerDoesNotInstall(_reason("The answer does not build:", error)) from None
        except Unavailable as error:
            what = "The answer changes what the install builds, which can't be done again offline."
            raise WorkerFailed(_reason(what, error)) from None
        place = workplace(rebuilt, self._spec, self._cache, self._scratch, self._isolation)
        return self._with_added(place, found, added)

    async def _install_added(
        self, installer: Installer, tree: Tree, found: Changes, folder: Path
    ) -> None:
        environment, workdir = self._shared.environment, self._spec.workdir
        month = Folder(environment.repo, tree, workdir).month
        as_of = environment.installed.as_of or (month and f"{month}-01")
        ranges = {name: wanted for some in found.npm.values() for name, wanted in some.items()}
        folder.mkdir()
        try:
            if found.python:
                await added_packages.install_wheels(
                    installer, environment, found, tree.path, workdir, as_of, folder
                )
            if ranges:
                await added_packages.install_npm(installer, environment, ranges, as_of, folder)
        except InstallFailed as error:
            what = "A dependency that the answer adds can't be installed:"
            raise AnswerDoesNotInstall(_reason(what, error)) from None
        except Unavailable as error:
            what = "A dependency that the answer adds could not be fetched:"
            raise WorkerFailed(_reason(what, error)) from None

    def _with_added(self, place: Workplace, found: Changes, folder: Path) -> Workplace:
        if not (found.python or found.npm):
            return place
        env, links, workdir = dict(place.env), [], self._spec.workdir
        if found.python:
            for name, more in (("PYTHONPATH", "site"), ("PATH", "site/bin")):
                env[name] = os.pathsep.join(filter(None, [env.get(name), str(folder / more)]))
        if found.npm:  # Node looks for peer dependencies in the folders above a package
            (folder / "node_modules").symlink_to(place.environment.modules / "node_modules")
        for project, ranges in found.npm.items():
            for name in ranges:
                link = posixpath.relpath(f"/{project}/node_modules/{name}", f"/{workdir}")
                links.append(added_packages.link_command(folder / "npm/node_modules" / name, link))
        return replace(place, env=env, read=(*place.read, folder), before=(*links, *place.before))
