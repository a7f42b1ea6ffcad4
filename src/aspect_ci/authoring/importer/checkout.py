"""An Aspect-Bench checkout, read as data."""

import ast
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, ValidationError

from aspect_ci.common.errors import InputError
from aspect_ci.common.text import decode_strictly
from aspect_ci.records.base import Record, Texts
from aspect_ci.records.suite import RepoPath
from aspect_ci.suite.schema import Name
from aspect_ci.suite.yaml_file import parse_model, parse_yaml

MAX_FILE = 16 << 20
REGISTRY = "src/scripts/load_task_defs.py"
TEST_MAP = "src/scripts/run_tests_for_task.py"
_LITTER = {"__pycache__", ".pytest_cache", ".git", ".DS_Store", ".gitkeep"}


class OldRepo(Record):
    model_config = ConfigDict(extra="ignore")
    path: RepoPath  # of its clone, below repos/
    backend_path: Annotated[RepoPath, BeforeValidator(lambda path: path or ".")] = "."
    git_url: str | None = None


class OldTask(Record):
    model_config = ConfigDict(extra="ignore")
    id: Name
    name: str = ""
    description: str = ""
    test_command: str = ""
    difficulty: str = ""
    tags: Texts = ()


class _TaskList(Record):
    model_config = ConfigDict(extra="ignore")
    tasks: tuple[OldTask, ...] = ()


class Checkout:
    """Names are POSIX paths from its root."""

    def __init__(self, folder: Path) -> None:
        self.root = folder.resolve()
        if not (self.root / "src/repos").is_dir():
            raise InputError(
                f"{folder}: has no src/repos folder. Give the root of an Aspect-Bench checkout."
            )

    def has(self, name: str) -> bool:
        return (self.root / name).is_file()

    def read(self, name: str) -> bytes:
        file = (self.root / name).resolve()
        if not (file.is_relative_to(self.root) and file.is_file()):
            raise InputError(
                f"{name}: is a link to nothing inside the checkout. Put the file in its place."
            )
        if file.stat().st_size > MAX_FILE:
            raise InputError(f"{name}: larger than the limit of {MAX_FILE >> 20} MB. Remove it.")
        return file.read_bytes()

    def text(self, name: str) -> str:
        return decode_strictly(self.read(name), name)

    def files(self, folder: str) -> Iterator[str]:
        """By path from `folder`. A linked folder is listed too, for `read` to refuse."""
        top = self.root / folder
        for parent, folders, names in os.walk(top):
            folders[:] = sorted(set(folders) - _LITTER)
            links = [name for name in folders if Path(parent, name).is_symlink()]
            for name in sorted({*names, *links} - _LITTER):
                yield Path(parent, name).relative_to(top).as_posix()

    def literal(self, script: str, variable: str) -> Any:
        """What a script assigns to a variable, and then to its keys. None if it does not."""
        if not self.has(script):
            return None
        value = None
        for node in ast.walk(parse_python(self.read(script), script)):
            if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
                continue
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            try:
                match target:
                    case ast.Name(name) if name == variable:
                        value = ast.literal_eval(node.value)
                    case ast.Subscript(ast.Name(name), key) if name == variable:
                        value = {
                            **(value or {}),
                            ast.literal_eval(key): ast.literal_eval(node.value),
                        }
            except (ValueError, TypeError):
                raise InputError(
                    f"{script}, line {node.lineno}: {variable} is computed, and the checkout is "
                    "never run. Write its values out."
                ) from None
        return value

    def _table(self, script: str, variable: str) -> dict[str, Any]:
        value = self.literal(script, variable) or {}
        if not isinstance(value, dict):
            raise InputError(f"{script}: {variable} should be a dict.")
        return value

    def repos(self) -> dict[str, OldRepo]:
        """The registered ones that have tasks, then any other folder that has."""
        entries = self._table(REGISTRY, "REPO_REGISTRY")
        folders = sorted(path.parent.name for path in self.root.glob("src/repos/*/tasks"))
        found = {}
        for name in dict.fromkeys([*(name for name in entries if name in folders), *folders]):
            try:
                found[name] = OldRepo.model_validate({"path": name, **entries.get(name, {})})
            except (ValidationError, TypeError):
                raise InputError(
                    f'{REGISTRY}: REPO_REGISTRY["{name}"]: should be a dict of text, whose "path" '
                    'and "backend_path" are relative, with no "..".'
                ) from None
        return found

    def test_map(self) -> dict[str, str]:
        return {task: str(file) for task, file in self._table(TEST_MAP, "task_to_test").items()}

    def tasks(self, repo: str) -> list[OldTask]:
        """A task's own file wins over its entry in a list."""
        listed: dict[str, OldTask] = {}
        single: dict[str, OldTask] = {}
        folder = f"src/repos/{repo}/tasks"
        for file in self.files(folder):
            if "/" in file or not file.lower().endswith((".yaml", ".yml")):
                continue
            name = f"{folder}/{file}"
            data = self.read(name)
            shape = parse_yaml(data, name)
            if isinstance(shape, dict) and "tasks" in shape:
                into, tasks = listed, parse_model(data, name, _TaskList).tasks
            elif file.lower().startswith("task") or (isinstance(shape, dict) and "id" in shape):
                into, tasks = single, (parse_model(data, name, OldTask),)
            else:
                continue
            for task in tasks:
                if into.setdefault(task.id, task) is not task:
                    raise InputError(f'{name}: id: "{task.id}" is taken. Give each task its own.')
        return sorted((listed | single).values(), key=lambda task: task.id)


def parse_python(source: bytes, name: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"), suppress(RecursionError, MemoryError):
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError) as error:
            raise InputError(f"{name}: is not valid Python: {error}. Correct it.") from None
    raise InputError(f"{name}: is nested too deeply to read. Simplify it.")
