"""Installs an agent's packages into the cache, once for each set of versions."""

import asyncio
import os
import platform
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import filelock
import uv

from aspect_ci.agents.presets import preset_of
from aspect_ci.common.errors import InputError
from aspect_ci.common.store import digest
from aspect_ci.common.text import decode
from aspect_ci.records.model import ModelSpec

TIMEOUT = 1800


def _commands(model: ModelSpec, folder: Path) -> list[list[str]]:
    preset = preset_of(model)
    named: dict[str, list[str]] = {}
    for package in preset.packages:
        index, _, name = package.partition(":")
        named.setdefault(index, []).append(name)
    commands = []
    if "pypi" in named:
        program, venv = uv.find_uv_bin(), str(folder / "venv")
        python = preset.python or str(Path(sys.executable).resolve())
        commands += [
            [program, "venv", "--no-project", "--python", python, venv],
            # The folder is read-only when the agent runs, so it could not keep its bytecode.
            [program, "pip", "install", "--compile-bytecode", "--python", venv, *named["pypi"]],
        ]
    if "npm" in named:
        if not shutil.which("npm"):
            raise InputError(f"{model.label} is installed with npm. Install Node.js, which has it.")
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", str(folder)]
        commands.append(["npm", "install", *options, *named["npm"]])
    return commands


async def _run(model: ModelSpec, command: list[str], folder: Path, env: Mapping[str, str]) -> None:
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=folder,
        env=env,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        output, _ = await asyncio.wait_for(process.communicate(), TIMEOUT)
    except TimeoutError:
        output = f"Nothing, in {TIMEOUT} seconds.".encode()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        said = decode(output)[-2000:]
        raise InputError(
            f"{model.label}: installing {', '.join(preset_of(model).packages)} failed. Check the "
            f"network and `packages`. The installer said:\n{said}"
        )


async def install(model: ModelSpec, cache: Path, env: Mapping[str, str]) -> Path | None:
    """The folder that holds the agent's packages, if it has any. `env` is for the installers."""
    preset = preset_of(model)
    if not preset.packages:
        return None
    name = digest(preset.packages, preset.python, platform.machine())
    folder = (cache / "agents").resolve() / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    async with filelock.AsyncFileLock(f"{folder}.lock", run_in_executor=False):
        whole, python = folder / "installed", folder / "venv/bin/python"
        if not whole.exists() or (python.is_symlink() and not python.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            for command in _commands(model, folder):
                await _run(model, command, folder, env)
            whole.touch()
        os.utime(folder)  # in use, so not to be swept
    return folder
