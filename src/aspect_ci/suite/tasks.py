"""Loads a repo's tasks: from their folders, or from a commit in its history."""

import os
import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from aspect_ci.common.errors import InputError
from aspect_ci.common.file_roles import is_code, is_manifest, is_prose, is_sample_data, is_test_file
from aspect_ci.records.suite import Files, RunnerSpec, Task, Tree
from aspect_ci.suite.objects import LINK, commit_id, read_blobs
from aspect_ci.suite.project import Project
from aspect_ci.suite.schema import TaskFile
from aspect_ci.suite.snapshot import TASK_FILES, Snapshots
from aspect_ci.suite.source import Located, parent_of
from aspect_ci.suite.touches import touches_of
from aspect_ci.suite.yaml_file import did_you_mean, find_entry, parse_model, read_limited

MAX_SHOWN_FILE = 1 << 20
MAX_TASK_FILES = 64 << 20


def task_files(project: Project, repo: str) -> dict[str, Path]:
    """Each task's task.yaml, by its id."""
    folder = project.tasks_of(repo)
    found = {}
    for entry in sorted(folder.iterdir()) if folder.is_dir() else ():
        if entry.is_dir() and not entry.name.startswith((".", "__")):
            if file := find_entry(entry, *TASK_FILES):
                found[entry.name] = file
            elif find_entry(entry, "hidden") or find_entry(entry, "solution.patch"):
                raise InputError(f"{entry}: has no task.yaml. Add one, or remove the folder.")
    return found


def read_task(project: Project, file: Path) -> TaskFile:
    return parse_model(read_limited(file), os.path.relpath(file, project.root), TaskFile)


def _hidden_files(folder: Path | None) -> dict[str, bytes]:
    files, size = {}, 0
    for parent, folders, names in os.walk(folder, followlinks=True) if folder else ():
        folders[:] = sorted(set(folders) - {"__pycache__", ".pytest_cache", ".git"})
        for file in (Path(parent, name) for name in sorted(names) if name != ".DS_Store"):
            if not file.is_file():
                raise InputError(f"{file}: is a link to nothing. Put the file in its place.")
            if (size := size + file.stat().st_size) > MAX_TASK_FILES:
                raise InputError(
                    f"{folder}: holds more than the limit of {MAX_TASK_FILES >> 20} MB."
                )
            files[os.path.relpath(file, folder)] = file.read_bytes()
    return files


class RepoTasks:
    def __init__(
        self, project: Project, repo: str, snapshots: Snapshots, kb: Iterable[Path] = ()
    ) -> None:
        self._project, self._repo, self._snapshots = project, repo, snapshots
        self._config = project.config.repos[repo]
        self.source = project.source_of(repo)
        folders = [project.tasks_of(name) for name in project.config.repos]
        folders += [folder.resolve() for folder in folders]
        self._left_out = set(filter(None, map(self.in_tree, [*folders, project.cache])))
        self.kb_files = frozenset(filter(None, map(self.in_tree, kb)))

    def in_tree(self, path: Path) -> str | None:
        """Where a path of this machine is in the repo, if it is in it."""
        folder = self.source.folder
        if folder and (path := Path(os.path.normpath(path))).is_relative_to(folder):
            return path.relative_to(folder).as_posix()
        return None

    @cached_property
    def pinned(self) -> Located | None:
        """The commit that `ref` names, resolved once. None for a folder as it is now."""
        if self._config.ref is None and self.source.folder:
            return None
        return self.source.locate(self._config.ref or "HEAD")

    @cached_property
    def tree(self) -> Tree:
        if self.pinned:
            return self._snapshots.of_commit(self.source, self.pinned, self._left_out)
        head = self.source.top and commit_id(self.source.top, "HEAD")
        return self._snapshots.of_folder(self.source, self._left_out, head or "")

    def load(self, task_id: str, file: Path) -> Task:
        name = os.path.relpath(file, self._project.root)
        written = read_task(self._project, file)
        hidden = find_entry(file.parent, "hidden")
        patch = find_entry(file.parent, "solution.patch")
        if written.commit and (hidden or patch):
            raise InputError(
                f"{name}: commit: the commit supplies the tests and the solution. Remove "
                "`commit`, or hidden/ and solution.patch."
            )
        return self.build(
            task_id, file, written, _hidden_files(hidden), patch.read_bytes() if patch else None
        )

    def build(
        self,
        task_id: str,
        file: Path,
        written: TaskFile,
        hidden: Files,
        patch: bytes | None = None,
    ) -> Task:
        """`file` need not exist yet."""
        name = os.path.relpath(file, self._project.root)
        solution = None
        if written.commit:
            tree, hidden, solution = self._from_commit(name, written.commit)
        else:
            tree = self.tree
        # A KB file that the commit changed too would otherwise be shown in every arm.
        changed = [path for path in solution or () if _can_show(tree, path)]
        files = written.files or [p for p in changed if p not in self.kb_files] or changed
        task = Task(
            repo=self._repo,
            id=task_id,
            file=file,
            name=written.name,
            description=written.description,
            files=tuple(dict.fromkeys(self._place(tree, path) for path in files)),
            expectations=written.expectations,
            tags=written.tags,
            difficulty=written.difficulty,
            tree=tree,
            runner=self.runner_at(tree),
            hidden=hidden,
            patch=patch,
            solution=solution,
            rules=written.rules,
        )
        task = replace(task, touches=written.touches or touches_of(task))
        return self._checked(name, task, from_history=solution is not None)

    def runner_at(self, tree: Tree) -> RunnerSpec:
        tests = self._config.tests
        placed = tests and tuple(self._place(tree, path) for path in tests)
        return self._config.runner.model_copy(update={"tests": placed})

    def _place(self, tree: Tree, path: str) -> str:
        """Paths start at the repo's root, but people also write them from `workdir`."""
        inner = posixpath.normpath(posixpath.join(self._config.workdir, path))
        from_workdir = path == "." or (
            not (tree.path / path).exists() and (tree.path / inner).exists()
        )
        return inner if from_workdir else path

    def _checked(self, name: str, task: Task, from_history: bool) -> Task:
        tree, runner, field = task.tree, task.runner, self.source.field
        there = tuple(path for path in runner.tests or () if (tree.path / path).exists())
        absent = [path for path in runner.tests or () if path not in there]
        untracked = "Only files that git tracks count." if tree.commit else ""
        problem = ""
        if not (tree.path / runner.workdir).is_dir():
            problem = f'{field}.workdir: the repo has no folder "{runner.workdir}". {untracked}'
        elif absent and from_history and (there or (self.tree.path / absent[0]).exists()):
            # The tests have moved since. With none of today's paths, the runner finds its own.
            task = replace(task, runner=runner.model_copy(update={"tests": there or None}))
        elif absent:
            problem = (
                f'{field}.tests: the repo has no "{absent[0]}" where {task.label} starts. Correct '
                f"it, or write `tests: []`. {untracked}"
            )
        for path in task.files:
            if problem:
                break
            if path not in tree.blobs:
                close = did_you_mean(path, list(tree.blobs))
                hint = close if close.startswith("Did") else f"List files that exist. {untracked}"
                problem = f'{name}: files: the repo has no file "{path}". {hint}'
            elif not _can_show(tree, path):
                problem = (
                    f'{name}: files: "{path}" is not a text file of at most '
                    f"{MAX_SHOWN_FILE >> 20} MB inside the repo. Leave it out."
                )
        return replace(task, problem=problem.strip())

    def _from_commit(self, name: str, revision: str) -> tuple[Tree, Files, Files]:
        source = replace(self.source, field=f"{name}: commit")
        at = source.locate(revision, parent=True)
        parent = parent_of(at.repository, at.commit)
        if parent is None:
            raise InputError(f"{name}: commit: {revision} has no parent to start from.")
        tree = self._snapshots.of_commit(source, Located(at.repository, parent), self._left_out)
        after = self._snapshots.listing(source, at, self._left_out)
        changed = {
            path: entry.blob
            for path, entry in after.items()
            if tree.blobs.get(path) != entry.blob and entry.mode != LINK
        }
        blobs = dict(read_blobs(at.repository, set(changed.values())))
        files: dict[str, bytes | None] = {path: blobs[blob] for path, blob in changed.items()}
        files |= dict.fromkeys(sorted(tree.blobs.keys() - after.keys()))
        tests = {
            path: data
            for path, data in files.items()
            if is_test_file(path) or is_test_file(path.removeprefix(f"{self._config.workdir}/"))
        }
        tests |= _test_data(tree, files, tests)
        return tree, tests, {path: data for path, data in files.items() if path not in tests}


def _test_data(tree: Tree, files: Files, tests: Files) -> Files:
    """The data files of a commit that its tests read and its source does not."""
    in_tests = b"\n".join(data or b"" for data in tests.values())
    names = {}
    for path in files.keys() - tests.keys():
        folder, name = posixpath.split(path)
        if not is_code(path) and (folder or not is_prose(path)) and not is_manifest(path):
            own, above = (re.escape(os.fsencode(n)) for n in (name, posixpath.basename(folder)))
            is_sample = is_sample_data(path)
            pattern = re.compile(
                rb"""['"/](%s)['"/]""" % (own + b"|" + above if is_sample else own)
            )
            if pattern.search(in_tests):
                names[path] = pattern
    for path in tree.blobs.keys() | files.keys() if names else ():
        if is_code(path) and not is_test_file(path) and not (tree.path / path).is_symlink():
            code = files[path] or b"" if path in files else (tree.path / path).read_bytes()
            names = {data: pattern for data, pattern in names.items() if not pattern.search(code)}
    return {path: files[path] for path in sorted(names)}


def _can_show(tree: Tree, path: str) -> bool:
    file = (tree.path / path).resolve()
    return (
        file.is_relative_to(tree.path)
        and file.is_file()
        and file.stat().st_size <= MAX_SHOWN_FILE
        and b"\0" not in file.read_bytes()
    )
