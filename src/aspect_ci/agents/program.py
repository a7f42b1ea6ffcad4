"""Finds the program that starts an agent, and what of this machine it has to see."""

import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from aspect_ci.agents.presets import files_of, preset_of
from aspect_ci.common.errors import InputError
from aspect_ci.records.model import ModelSpec

_SCRIPTS = "/aspect/agent"


@dataclass(frozen=True)
class Program:
    command: tuple[str, ...]
    read: tuple[Path, ...]  # mounted where they are
    scripts: dict[str, bytes]  # by their paths in the sandbox
    path: tuple[Path, ...]  # searched after the repo's environment


def files_elsewhere(model: ModelSpec) -> list[Path]:
    """The program and its script, where `command` gives their absolute paths."""
    return [Path(w) for w in model.program_words if os.path.isabs(w) and os.path.isfile(w)]


def _interpreter(program: Path) -> list[Path]:
    with program.open("rb") as file:
        line = os.fsdecode(file.readline(256))
    words = line[2:].split() if line.startswith("#!") else []
    return [Path(word) for word in words[:1] if word.startswith("/")]


def _needs(program: Path, toolchain: Callable[[Path], list[Path]]) -> list[Path]:
    """A virtual environment's Python also needs its marker."""
    marker = program.parent.parent / "pyvenv.cfg"
    return [*toolchain(program), *([marker] if marker.is_file() else [])]


def find_program(
    model: ModelSpec,
    carried: Mapping[str, bytes],
    installed: Path | None,
    path: str,
    toolchain: Callable[[Path], list[Path]],
) -> Program:
    """`carried` are the suite's scripts, and `path` is the PATH of the repo's environment."""
    pattern = preset_of(model).program
    command, scripts = list(model.command), files_of(model)
    programs, folders = [], []
    if installed:
        folders = [installed / "venv/bin", installed / "node_modules/.bin"]
        programs = [file for file in [installed / "venv/bin/python"] if file.exists()]
        if folders[1].exists() and not pattern and (node := shutil.which("node")):
            programs.append(Path(node))
            folders.append(Path(node).parent)
    if installed and pattern:
        command = [str(file) for file in sorted(installed.glob(pattern))[:1]]
        if not command:
            raise InputError(f"{model.label}: its packages hold no {pattern}. Check `packages`.")
    for place, word in enumerate(model.command[:2]):
        if word in model.program_words and word in carried:
            command[place] = f"{_SCRIPTS}/{place}/{os.path.basename(word)}"
            scripts[command[place]] = carried[word]
    files = files_elsewhere(model)  # alone: their folders may hold tasks or keys
    if files and files[0] == Path(command[0]):
        programs += _interpreter(files[0])
        programs += [files.pop(0)] if files[0].parent.name == "bin" else []
    name = command[0]
    if "/" not in name and not shutil.which(name, path=os.pathsep.join([path, *map(str, folders)])):
        if not (found := shutil.which(name)):
            raise InputError(
                f'{model.label}: command: "{name}" is not installed. Install it, or name its '
                "package in `packages`."
            )
        command[0] = found
        programs += [Path(found), *_interpreter(Path(found))]
    read = [folder for program in programs for folder in _needs(program, toolchain)]
    read = [folder for folder in read if not (installed and folder.is_relative_to(installed))]
    return Program(
        tuple(command),
        tuple(dict.fromkeys([*read, *files, *([installed] if installed else [])])),
        scripts,
        tuple(folders),
    )
