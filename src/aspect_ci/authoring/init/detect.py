"""Finds how a repository's tests are run."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from aspect_ci.authoring.init import npm, versions
from aspect_ci.authoring.init.npm import JUNIT
from aspect_ci.authoring.init.python import pytest_settings
from aspect_ci.common.errors import InputError
from aspect_ci.common.file_roles import is_test_file, is_test_module
from aspect_ci.records.suite import Tree
from aspect_ci.sandbox.recipe.folder import Folder
from aspect_ci.sandbox.toolchains import languages_in

_PYTHON = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py")
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_ASIDE = re.compile(r"(^|/)(examples?|docs?|vendor|third_party|node_modules|testdata)/")
_GO = 'go test -json {} 2>&1 | python "$TO_JUNIT" go > ' + JUNIT
_GO_WORKSPACE = "$(go list -m -f '{{.Path}}/...')"
_CARGO = f'cargo test --workspace --no-fail-fast 2>&1 | python "$TO_JUNIT" cargo > {JUNIT}'
_MAVEN = "mvn --offline --batch-mode --quiet test -Dmaven.test.failure.ignore"
_SUREFIRE = "**/target/surefire-reports/TEST-*.xml"


class Candidate(NamedTuple):
    """A project in the repository."""

    tests: int  # its number of test files
    workdir: str
    settings: dict[str, object]


def _by_project(
    tree: Tree, modules: Iterable[str], markers: Collection[str], *, outermost: bool = False
) -> dict[str, list[str]]:
    """Gives each test file to the nearest folder that has one of the markers, or else the root."""
    folders = {posixpath.dirname(p) or "." for p in tree.blobs if posixpath.basename(p) in markers}
    folders = {folder for folder in folders if not is_test_file(f"{folder}/x")}
    found: dict[str, list[str]] = {}
    for module in modules:
        above = [str(f) for f in PurePosixPath(module).parents if str(f) in folders] or ["."]
        found.setdefault(above[-1 if outermost else 0], []).append(module)
    return found


def _python(repo: str, tree: Tree, paths: list[str]) -> Iterator[Candidate]:
    modules = [path for path in paths if path.endswith(".py") and is_test_module(path)]
    for workdir, own in _by_project(tree, modules, _PYTHON).items():
        inside = [path for path in modules if workdir == "." or path.startswith(f"{workdir}/")]
        yield Candidate(len(own), workdir, pytest_settings(Folder(repo, tree, workdir), inside))


def _node(repo: str, tree: Tree, paths: list[str]) -> Iterator[Candidate]:
    """A workspace is tested from its root if that has a runner, and otherwise in one package."""
    files = [path for path in paths if _SCRIPT.search(path) and is_test_file(path)]
    counts = {k: len(own) for k, own in _by_project(tree, files, ["package.json"]).items()}
    commands = {}
    for workdir in counts.keys() - {"."}:
        folder = Folder(repo, tree, workdir)
        commands[workdir] = npm.scripted_command(folder) or npm.implied_command(folder)
    root = Folder(repo, tree, ".")
    commands["."] = npm.scripted_command(root)
    if not any(commands.values()) or (not commands["."] and npm.configures_a_runner(root)):
        commands["."] = npm.implied_command(root)
    for workdir, command in commands.items():
        if command and files:
            count = len(files) if workdir == "." else counts[workdir]
            yield Candidate(count, workdir, {"test_command": command, "junit": JUNIT})


def _compiled(repo: str, tree: Tree, paths: list[str]) -> Iterator[Candidate]:
    def projects(files: Iterable[str], marker: str, outermost: bool) -> Iterator[tuple[int, str]]:
        for workdir, own in _by_project(tree, files, [marker], outermost=outermost).items():
            if Folder(repo, tree, workdir).has(marker):
                yield len(own), workdir

    go = [path for path in paths if path.endswith("_test.go")]
    for marker, packages in (("go.work", _GO_WORKSPACE), ("go.mod", "./...")):
        for count, workdir in projects(go, marker, False):
            yield Candidate(count, workdir, {"test_command": _GO.format(packages), "junit": JUNIT})
    root = Folder(repo, tree, ".")
    rust = (path for path in paths if path.endswith(".rs") and "#[test]" in root.text(path))
    for count, workdir in projects(rust, "Cargo.toml", True):
        yield Candidate(count, workdir, {"test_command": _CARGO, "junit": JUNIT})
    java = (path for path in paths if path.endswith((".java", ".kt")) and is_test_module(path))
    for count, workdir in projects(java, "pom.xml", True):
        yield Candidate(count, workdir, {"test_command": _MAVEN, "junit": _SUREFIRE})


def runner_settings(repo: str, tree: Tree) -> dict[str, object]:
    """The repo's entry in the config, for the project in it that has the most test files."""
    paths = [path for path in tree.blobs if not _ASIDE.search(path)]
    found = [one for kind in (_python, _node, _compiled) for one in kind(repo, tree, paths)]
    if not found:
        raise InputError(
            "Found no tests for pytest, unittest, Django, Vitest, Jest, Mocha, Node's runner, Go, "
            "Cargo or Maven. For another runner, pass --test-command and --junit. Only files that "
            "git tracks count."
        )
    _, workdir, settings = min(found, key=lambda one: (-one.tests, len(one.workdir), one.workdir))
    return settings if workdir == "." else {"workdir": workdir, **settings}


def runtime_settings(folder: Folder, command: str | None) -> dict[str, object]:
    """The version of the language that the tests are written in, if that is Python or Node."""
    languages = languages_in(command or "")
    if command is None or (not languages and re.search(r"python|pytest", command)):
        return {"python": versions.wanted_python(folder)}
    if set(languages) <= {"node"} and folder.has("package.json"):
        return {"node": node} if (node := versions.wanted_node(folder)) else {}
    return {}
