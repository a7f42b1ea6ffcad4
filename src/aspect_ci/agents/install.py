"""Installs an agent's packages into the cache, once for each set of versions."""

import asyncio
import os
import platform
import shutil
from pathlib import Path

import filelock

from aspect_ci.agents.presets import preset_of
from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.common.store import digest
from aspect_ci.records.model import ModelSpec
from aspect_ci.sandbox import toolchains
from aspect_ci.sandbox.installer import Installer, InstallFailed, Steps
from aspect_ci.sandbox.runtimes import find_python, python_request


def _steps(model: ModelSpec, cache: Path, folder: Path) -> Steps:
    preset = preset_of(model)
    named: dict[str, list[str]] = {}
    for package in preset.packages:
        index, _, name = package.partition(":")
        named.setdefault(index, []).append(name)
    commands, tools = [], []
    if "pypi" in named:
        python = find_python(model.label, python_request(preset.python, ""), cache)
        tools.append(toolchains.programs([python]))
        venv = str(folder / "venv")
        commands += [
            ["uv", "venv", "--no-project", "--python", str(python), venv],
            # The folder is read-only when the agent runs, so it could not keep its bytecode.
            ["uv", "pip", "install", "--compile-bytecode", "--python", venv, *named["pypi"]],
        ]
    if "npm" in named:
        if not shutil.which("npm"):
            raise InputError(f"{model.label} is installed with npm. Install Node.js, which has it.")
        tools.append(toolchains.installed("node"))
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", str(folder)]
        commands.append(["npm", "install", *options, *named["npm"]])
    return Steps("agent", commands, folder, [folder], toolchains.joined(tools), {})


async def _fill(model: ModelSpec, cache: Path, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    steps = await asyncio.to_thread(_steps, model, cache, folder)
    failed = f"{model.label}: installing {', '.join(preset_of(model).packages)} failed"
    try:
        with scratch_folder(cache) as scratch:
            # Its downloads are not shared with repos, whose build scripts could change them.
            await Installer(scratch, scratch / "downloads").run(steps)
    except InstallFailed as error:
        raise InputError(f"{failed}. Check `packages`. The installer said:\n{error}") from None
    except Unavailable as error:
        raise Unavailable(f"{failed}. Try again later. The installer said:\n{error}") from None


async def install(model: ModelSpec, cache: Path) -> Path | None:
    """The folder that holds the agent's packages, if it has any."""
    preset = preset_of(model)
    if not preset.packages:
        return None
    name = digest(preset.packages, preset.python, platform.machine())
    folder = (cache / "agents").resolve() / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    async with filelock.AsyncFileLock(f"{folder}.lock", run_in_executor=False):
        whole, python = folder / "installed", folder / "venv/bin/python"
        if not whole.exists() or (python.is_symlink() and not python.exists()):
            await _fill(model, cache, folder)
            whole.unlink(missing_ok=True)  # an installer may have left a link there
            whole.touch()
        os.utime(folder)  # in use, so not to be swept
    return folder
