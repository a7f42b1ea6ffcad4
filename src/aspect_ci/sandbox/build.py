"""Fills one environment's folder: follows a recipe in a copy of the tree."""

import os
import platform
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aspect_ci.common.git import git
from aspect_ci.common.store import digest
from aspect_ci.common.text import read_text
from aspect_ci.records.suite import RunnerSpec, Tree
from aspect_ci.sandbox import toolchains
from aspect_ci.sandbox.build_inputs import BuildInputs, build_inputs, files_read, mark_unread
from aspect_ci.sandbox.built_files import keep_built_files, keep_rewritten_files
from aspect_ci.sandbox.installer import Installer, InstallFailed, Steps
from aspect_ci.sandbox.layout import Installed, Layout
from aspect_ci.sandbox.recipe import PINS, Recipe
from aspect_ci.sandbox.toolchains import Tools

# What a dependency that is built from source may call.
_BUILD_PROGRAMS = ("cc", "gcc", "g++", "clang", "make", "cmake", "ninja", "git", "pkg-config")
_BUILD_LANGUAGES = ("rust", "node")
_SAME_VERSIONS = "constraints.txt"
_MAVEN_ORIGINS = "maven/**/_remote.repositories"


class BuildFailed(InstallFailed):
    def __init__(self, said: str, inputs: BuildInputs) -> None:
        super().__init__(said)
        self.inputs = inputs  # another tree that agrees on these would fail alike


def as_of_settings(date: str) -> dict[str, str]:
    moment = f"{date}T00:00:00Z"
    return {"UV_EXCLUDE_NEWER": moment, "npm_config_before": moment} if date else {}


@dataclass(frozen=True)
class Build:
    layout: Layout
    tree: Tree
    runner: RunnerSpec
    recipe: Recipe
    python: Path
    tools: Tools
    installer: Installer
    as_of: str = ""
    like: Layout | None = None  # an environment whose versions and fetched packages to start from
    unpinned: Sequence[str] = ()  # requirements that may differ from that one's

    async def run(self) -> Installed:
        """Starts from an empty folder. Raises BuildFailed or Unavailable."""
        layout, blobs = self.layout, self.tree.blobs
        shutil.rmtree(layout.folder, ignore_errors=True)
        for folder in (layout.venv, layout.packages, layout.bytecode):
            folder.mkdir(parents=True)
        if self.like:
            shutil.copytree(self.like.packages, layout.packages, symlinks=True, dirs_exist_ok=True)
            (layout.packages / _SAME_VERSIONS).unlink(missing_ok=True)
            (layout.packages / _SAME_VERSIONS).write_text(self.like.pins(self.unpinned))
        shutil.copytree(self.tree.path, layout.project, symlinks=True)
        _give_a_version(layout.project)
        pins = os.path.normpath(os.path.join(self.runner.workdir, PINS))
        (layout.project / pins).unlink(missing_ok=True)  # the repo may have a link there
        (layout.project / pins).write_text(self.recipe.pins)
        records_reads = mark_unread(layout.project, blobs)

        def read() -> list[str]:
            return files_read(layout.project, blobs) if records_reads else list(blobs)

        try:
            await self._install()
        except InstallFailed as failure:
            said = str(failure).replace(f"{layout.project}/", "").replace(str(layout.project), ".")
            said = said.replace(f"{layout.folder}/", "")
            raise BuildFailed(said, build_inputs(read(), self.tree, generates=True)) from None
        used = [] if self.recipe.fetch_only else read()
        rewritten = [] if self.recipe.fetch_only else keep_rewritten_files(layout, self.tree)
        generates = keep_built_files(layout, {*blobs, pins}) or bool(rewritten)
        return self._record(build_inputs({*used, *rewritten}, self.tree, generates))

    async def _install(self) -> None:
        layout, seed = self.layout, ["--seed"] if self.runner.install else []
        create = ["uv", "venv", "--quiet", "--no-project", "--allow-existing", *seed]
        create += ["--python", str(self.python), str(layout.venv)]
        await self._run([create, *self.recipe.commands])

        # Tests of a copied install would never see an answer.
        copied = [str(own.folder) for own in layout.installed_from_tree() if not own.editable]
        more = [["uv", "pip", "install", "--no-deps", "--reinstall", "-e", p] for p in copied]
        if missing := layout.lacking(self.recipe.needs):
            more.append(["uv", "pip", "install", *missing])
        if any(layout.packages.glob(_MAVEN_ORIGINS)):  # offline, Maven refuses a mirror's files
            more.append(["find", str(layout.packages), "-name", "_remote.repositories", "-delete"])
        if more:
            await self._run(more)

    async def _run(self, commands: Sequence[Sequence[str]]) -> None:
        layout = self.layout
        given = toolchains.command_names("\n".join(self.runner.install or ()))
        own = {"python", "python3", "pip", "pip3", "uv"}
        tools = toolchains.joined(
            [
                self.tools,
                *map(toolchains.installed, _BUILD_LANGUAGES),
                toolchains.programs_named([*_BUILD_PROGRAMS, *(n for n in given if n not in own)]),
                replace(toolchains.programs([self.python]), path=()),
            ]
        )
        env = {
            **toolchains.package_settings(layout.packages),
            **as_of_settings(self.as_of),
            **dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "UV_PYTHON"), layout.venv),
            "PACKAGES": layout.packages,
        }
        if self.like:
            env["UV_CONSTRAINT"] = (
                layout.packages / _SAME_VERSIONS
            ).as_uri()  # it splits on spaces
        else:
            env["UV_COMPILE_BYTECODE"] = "1"
        await self.installer.run(
            Steps(
                layout.session,
                commands,
                cwd=layout.project / self.runner.workdir,
                write=(layout.venv, layout.project, layout.packages),
                tools=tools,
                env={name: str(value) for name, value in env.items()},
            )
        )

    def _record(self, inputs: BuildInputs) -> Installed:
        layout = self.layout
        paths = [
            line
            for file in sorted(layout.venv.glob("lib/*/site-packages/*.pth"))
            for line in read_text(file).splitlines()
            if Path(line).is_relative_to(layout.project)
        ]
        locks = [
            *layout.modules.glob("node_modules/.package-lock.json"),
            *layout.built.glob("Cargo.lock"),
        ]
        versions = [
            [path.name for path in layout.distributions()],
            [path.read_bytes() for path in locks],
            re.findall(r"^version.*", read_text(layout.venv / "pyvenv.cfg"), re.MULTILINE),
            self.tools.versions,
        ]
        return Installed(
            fingerprint=digest(
                versions, platform.machine(), vars(self.recipe), inputs.model_dump()
            ),
            python=str(self.python),
            editable=bool(paths or layout.own_packages() or layout.workspaces()),
            editable_paths=tuple(paths),
            inputs=inputs,
            fetch_only=self.recipe.fetch_only,
            uses_node="node" in self.recipe.languages,
            as_of=self.as_of,
        )


def _give_a_version(project: Path) -> None:
    """The tree has no history, and many build tools read the version from a tag.

    Variables that feign a version would also reach dependencies that are built from source.
    """
    env = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    author = ("-c", "user.name=aspect-ci", "-c", "user.email=aspect-ci@localhost")
    git(project, "init", "--quiet", "--template=", env=env)
    git(project, *author, "commit", "--quiet", "--allow-empty", "-m", "Start", env=env)
    git(project, *author, "tag", "-m", "Version", "v9999.0.0", env=env)
