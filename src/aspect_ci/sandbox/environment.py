"""Builds a repo's environment through its nox session, once for each content hash."""

import asyncio
import json
import os
import platform
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import filelock
import uv
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from aspect_ci.common.errors import InputError
from aspect_ci.common.git import git
from aspect_ci.common.store import Store, digest
from aspect_ci.common.text import read_text
from aspect_ci.records.base import Record
from aspect_ci.records.suite import RunnerSpec, Tree
from aspect_ci.sandbox.nox_session import end_session, installer_env, start_session, tail
from aspect_ci.sandbox.recipe import PINS, Recipe

INSTALL_TIMEOUT = 3600
_LAYOUT = 1


class Installed(Record):
    """Written last, so it also marks the environment as whole."""

    fingerprint: str  # of the versions that were installed
    editable: bool
    editable_paths: tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """Where the parts of one environment are."""

    repo: str
    folder: Path

    @property
    def session(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", self.repo.lower()).strip("-") or "repo"

    @property
    def envdir(self) -> Path:
        return self.folder / "nox"

    @property
    def venv(self) -> Path:
        """Where the session's name would make too long a path, nox chooses another."""
        return next(self.envdir.glob("*/pyvenv.cfg"), self.envdir / self.session / "_").parent

    @property
    def python(self) -> Path:
        return self.venv / "bin" / "python"

    @property
    def project(self) -> Path:
        """Where the repo was installed, and so where each cell's copy is mounted."""
        return self.folder / "project"

    @property
    def built(self) -> Path:
        """What installing added to the tree, which each cell's copy gets too."""
        return self.folder / "built"

    @property
    def modules(self) -> Path:
        """node_modules folders, which are too large to copy."""
        return self.folder / "modules"

    @property
    def bytecode(self) -> Path:
        return self.folder / "bytecode"


@dataclass(frozen=True)
class Environment(Layout):
    installed: Installed


def _interpreter(wanted: str | None, requires: str) -> str:
    """This Python where the repo allows it; otherwise a version for nox to find or download."""
    ours = platform.python_version()
    if wanted is None:
        try:
            allowed = SpecifierSet(requires)
        except InvalidSpecifier:
            allowed = SpecifierSet()
        minors = sorted(range(8, 20), key=lambda minor: abs(minor - sys.version_info.minor))
        fitting = [f"3.{minor}" for minor in minors if f"3.{minor}.99" in allowed]
        wanted = ours if ours in allowed or not fitting else fitting[0]
    if f"{ours}.".startswith(f"{wanted}."):
        return str(Path(sys.executable).resolve())
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    if re.fullmatch(r"[\d.]+", wanted):  # pyenv's shims refuse a version that is not selected
        for folder in (pyenv / wanted, *sorted(pyenv.glob(f"{wanted}.*"), reverse=True)):
            if (folder / "bin/python").exists():
                return str(folder / "bin/python")
    return wanted


def locate(cache: Path, repo: str, runner: RunnerSpec, recipe: Recipe) -> Layout:
    python = _interpreter(runner.python, recipe.requires_python)
    key = digest(_LAYOUT, repo, python, runner.workdir, bool(runner.test_command), vars(recipe))
    return Layout(repo, (cache / "envs").resolve() / key)


async def provide(layout: Layout, tree: Tree, runner: RunnerSpec, recipe: Recipe) -> Environment:
    marks = Store(layout.folder, Installed)
    layout.folder.parent.mkdir(parents=True, exist_ok=True)
    async with filelock.AsyncFileLock(f"{layout.folder}.lock", run_in_executor=False):
        installed = marks.get("installed")
        if installed is None or not layout.python.exists():
            shutil.rmtree(layout.folder, ignore_errors=True)
            try:
                installed = await _build(layout, tree, runner, recipe)
            except BaseException:
                shutil.rmtree(layout.folder, ignore_errors=True)
                raise
            marks.put("installed", installed)
        os.utime(layout.folder)  # in use, so not to be swept
    return Environment(layout.repo, layout.folder, installed)


def _give_a_version(project: Path) -> None:
    """The tree has no history, and many build tools read the version from a tag.

    Variables that feign a version would also reach dependencies that are built from source.
    """
    env = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    author = ("-c", "user.name=aspect-ci", "-c", "user.email=aspect-ci@localhost")
    git(project, "init", "--quiet", "--template=", env=env)
    git(project, *author, "commit", "--quiet", "--allow-empty", "-m", "Start", env=env)
    git(project, *author, "tag", "-m", "Version", "v9999.0.0", env=env)


async def _build(layout: Layout, tree: Tree, runner: RunnerSpec, recipe: Recipe) -> Installed:
    shutil.copytree(tree.path, layout.project, symlinks=True)
    _give_a_version(layout.project)
    pins = layout.project / runner.workdir / PINS
    pins.write_text(recipe.pins)
    await _install(layout, runner, recipe, recipe.commands)
    pins.unlink(missing_ok=True)

    # Tests of a copied install would never see an answer.
    copied = [path for path, editable in _installed_from_tree(layout) if not editable]
    more = [["uv", "pip", "install", "--no-deps", "--reinstall", "-e", path] for path in copied]
    for path in copied:  # setuptools leaves a second copy of the source here
        for left in Path(path).glob("build/lib*"):
            shutil.rmtree(left, ignore_errors=True)
    there = {path.name.partition("-")[0] for path in layout.venv.glob("lib/*/site-packages/*-info")}
    if missing := [name for name in recipe.needs if name.replace("-", "_") not in there]:
        more.append(["uv", "pip", "install", *missing])
    if more:
        await _install(layout, runner, recipe, more)

    paths = [
        line
        for file in sorted(layout.venv.glob("lib/*/site-packages/*.pth"))
        for line in read_text(file).splitlines()
        if Path(line).is_relative_to(layout.project)
    ]
    _keep_built_files(layout, tree)
    versions = sorted(path.name for path in layout.venv.glob("lib/*/site-packages/*-info"))
    node = [path.read_bytes() for path in layout.modules.glob("node_modules/.package-lock.json")]
    python = re.findall(r"^version.*", (layout.venv / "pyvenv.cfg").read_text(), re.MULTILINE)
    return Installed(
        fingerprint=digest(versions, node, python, platform.machine(), vars(recipe)),
        editable=bool(paths or _installed_from_tree(layout) or _has_workspaces(layout)),
        editable_paths=tuple(paths),
    )


async def _install(
    layout: Layout, runner: RunnerSpec, recipe: Recipe, commands: list[list[str]]
) -> None:
    env = installer_env()
    env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), str(layout.folder / "bin")])
    env |= {"UV_COMPILE_BYTECODE": "1", "UV_NO_PROGRESS": "1", "NO_COLOR": "1", "HUSKY": "0"}
    program = uv.find_uv_bin()
    if not (layout.folder / "bin").exists():
        (layout.folder / "bin").mkdir()
        (layout.folder / "bin" / "uv").symlink_to(program)
    session = {
        "name": layout.session,
        "folder": str(layout.project / runner.workdir),
        "python": _interpreter(runner.python, recipe.requires_python),
        "venv_params": ["--seed"] if runner.install else [],
        "install": [[program if name == "uv" else name, *rest] for name, *rest in commands],
    }
    with tempfile.TemporaryFile() as log:
        process = await start_session(session, layout.envdir, log, env)
        try:
            code = await asyncio.wait_for(process.wait(), INSTALL_TIMEOUT)
        except TimeoutError:
            code = None
        finally:
            await end_session(process)
        if code != 0:
            failed = "failed" if code else f"took more than {INSTALL_TIMEOUT} seconds"
            raise InputError(
                f"repos.{layout.repo}: building the environment {failed}. Set `python` or "
                f"`install` for this repo in the config. The installer said:\n{tail(log)}"
            )


def _installed_from_tree(layout: Layout) -> list[tuple[str, bool]]:
    """The tree's folders that are installed as packages, each with whether it is editable."""
    found = []
    for file in layout.venv.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
        origin = json.loads(file.read_bytes())
        path = unquote(urlsplit(origin["url"]).path)
        if "dir_info" in origin and Path(path).is_relative_to(layout.project):
            found.append((path, bool(origin["dir_info"].get("editable"))))
    return found


def _has_workspaces(layout: Layout) -> bool:
    """Whether an npm package is a link to a folder of the repo, as an editable install is."""
    above = ("", "*/", "*/*/")
    links = (
        link
        for pattern in ("node_modules/*", "node_modules/@*/*")
        for folder in above
        for link in layout.modules.glob(folder + pattern)
    )
    return any(
        link.is_symlink() and link.readlink().is_relative_to(layout.project) for link in links
    )


def _keep_built_files(layout: Layout, tree: Tree) -> None:
    """Takes the tree's own files out again, as they may hold another task's solution."""
    layout.modules.mkdir()
    layout.bytecode.mkdir()
    for name in tree.blobs:
        (layout.project / name).unlink(missing_ok=True)
    for parent, folders, _ in os.walk(layout.project):
        for name in {"__pycache__", "node_modules", ".git"}.intersection(folders):
            folders.remove(name)
            if name == "node_modules":
                _share_modules(layout, Path(parent, name))
            else:
                shutil.rmtree(Path(parent, name), ignore_errors=True)
    for parent, _, _ in os.walk(layout.project, topdown=False):
        if parent != str(layout.project) and not os.listdir(parent):
            os.rmdir(parent)
    layout.project.rename(layout.built)
    layout.project.mkdir()


def _share_modules(layout: Layout, folder: Path) -> None:
    """Moves the packages aside and links to them, so that tools can still write caches here."""
    shared = layout.modules / folder.relative_to(layout.project)
    for pattern in ("*", "@*/*", ".bin/*", ".pnpm/*/node_modules/*", ".pnpm/*/node_modules/@*/*"):
        for link in filter(Path.is_symlink, list(folder.glob(pattern))):
            target = Path(os.path.normpath(link.parent / link.readlink()))
            if not target.is_relative_to(folder):  # a workspace's package, which answers may edit
                link.unlink()
                link.symlink_to(target)
    shared.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(shared)
    folder.mkdir()
    for entry in shared.iterdir():
        if entry.name not in (".cache", ".vite", ".vite-temp", ".tmp"):
            (folder / entry.name).symlink_to(entry)
