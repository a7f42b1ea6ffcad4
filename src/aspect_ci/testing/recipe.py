"""Works out from a repo's own files how to build the environment for its tests."""

import configparser
import json
import posixpath
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from aspect_ci.errors import InputError
from aspect_ci.store import digest
from aspect_ci.suite_records import RunnerSpec, Tree

_TEST = ("test", "tests", "testing")
_DEV = ("dev", "develop", "development", "local")
_REQUIREMENTS = (
    "requirements-{}.txt requirements_{}.txt requirements.{}.txt {}-requirements.txt "
    "{}_requirements.txt requirements/{}.txt requirements/requirements-{}.txt {}/requirements.txt"
)
_DEPENDENCY_FILE = re.compile(
    r"(^|/)(setup\.(py|cfg)|(uv|poetry|pdm|Pipfile|yarn|Cargo)\.lock|uv\.toml|\.npmrc|"
    r"package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml)$"
)
_NATIVE = (".c", ".h", ".cc", ".cpp", ".hpp", ".pyx", ".pxd", ".rs")
_NOT_FOR_INSTALL = (
    "black codespell coverage flake8 gha-update isort mypy pylint pyright pytest ruff towncrier tox"
)
_EXTRAS = "options.extras_require"
PINS = "aspect-ci-pins.txt"


@dataclass
class Recipe:
    commands: list[list[str]] = field(default_factory=list)
    pins: str = ""  # the text of PINS, which commands may name
    requires_python: str = ""
    inputs: list[object] = field(default_factory=list)  # whatever else decides the result


class _Project:
    """The files of one folder of a tree."""

    def __init__(self, repo: str, tree: Tree, workdir: str) -> None:
        self.repo, self.tree, self.workdir = repo, tree, workdir
        self.pyproject = self.toml("pyproject.toml")

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.workdir, name))

    def has(self, name: str) -> bool:
        return self.path(name) in self.tree.blobs and (self.tree.path / self.path(name)).is_file()

    def has_here_or_above(self, name: str) -> bool:
        depth = len(PurePosixPath(self.workdir).parts)
        return any(self.has("../" * up + name) for up in range(depth + 1))

    def text(self, name: str) -> str:
        file = self.tree.path / self.path(name)
        return file.read_text("utf-8-sig", "replace") if self.has(name) else ""

    def toml(self, name: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(name))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{self.repo}: {self.path(name)} is not valid TOML: {error}") from None

    def table(self, *keys: str) -> Any:
        found: Any = self.pyproject
        for key in keys:
            found = found.get(key, {})
        return found


def _for_tests(sets: dict[str, object]) -> list[str]:
    """Those named for tests; and those for development too, unless pytest is already in."""
    chosen = [name for name in sets if name.partition(":")[2].lower() in _TEST]
    if not any("pytest" in str(sets[name]) for name in chosen):
        chosen += [name for name in sets if name.partition(":")[2].lower() in _DEV]
    return chosen


def _optional_sets(project: _Project) -> dict[str, object]:
    """Every named set of further dependencies, as "kind:name"."""
    setup = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        setup.read_string(project.text("setup.cfg"))
    except configparser.Error as error:
        raise InputError(f"{project.repo}: {project.path('setup.cfg')}: {error}") from None
    poetry = project.table("tool", "poetry")
    script = project.text("setup.py").partition("extras_require")[2]
    tables = {
        "extra": {
            **{name: "" for name in _TEST + _DEV if re.search(rf"\b{name}['\"]?\s*[:=]", script)},
            **dict(setup.items(_EXTRAS) if setup.has_section(_EXTRAS) else ()),
            **poetry.get("extras", {}),
            **project.table("project", "optional-dependencies"),
        },
        "group": project.table("dependency-groups"),
        "poetry": {
            **({"dev": poetry["dev-dependencies"]} if "dev-dependencies" in poetry else {}),
            **{name: g.get("dependencies", {}) for name, g in poetry.get("group", {}).items()},
        },
        "list": {
            **project.table("tool", "pdm", "dev-dependencies"),
            **{
                name.removeprefix("hatch-").replace("default", "dev"): env.get("dependencies", [])
                + env.get("extra-dependencies", [])
                for name, env in project.table("tool", "hatch", "envs").items()
            },
            **({"dev": dev} if (dev := project.table("tool", "uv", "dev-dependencies")) else {}),
        },
        "file": {
            name: [file, project.text(file)]
            for name in _TEST + _DEV
            for file in reversed([form.format(name) for form in _REQUIREMENTS.split()])
            if project.has(file)
        },
    }
    return {
        f"{kind}:{name}": held for kind, table in tables.items() for name, held in table.items()
    }


def _poetry_requirements(table: dict[str, Any]) -> list[str]:
    """Names and extras only: the lock file gives the versions."""
    found = []
    for name, wanted in table.items():
        detail = wanted if isinstance(wanted, dict) else {}
        if name == "python" or detail.get("optional"):
            continue
        if "path" in detail:
            found.append(f"--editable={detail['path']}")
        elif "git" in detail:
            revision = detail.get("rev") or detail.get("tag") or detail.get("branch")
            found.append(f"{name} @ git+{detail['git']}" + (f"@{revision}" if revision else ""))
        else:
            platform = detail.get("platform") and f"sys_platform == '{detail['platform']}'"
            marker = detail.get("markers") or platform
            found.append(
                f"{name}[{','.join(detail.get('extras', []))}]" + (f"; {marker}" if marker else "")
            )
    return found


def _pins(project: _Project) -> list[str]:
    """The versions in a lock file that uv does not read."""
    versions: dict[str, set[str]] = {}
    for lock in ("poetry.lock", "pdm.lock"):
        for package in project.toml(lock).get("package", []):
            if not {"git", "path"} & package.keys() and "source" not in package:
                versions.setdefault(package["name"], set()).add(package["version"])
    return [f"{name}=={min(found)}" for name, found in versions.items() if len(found) == 1]


def _requirement_files(project: _Project, name: str, seen: dict[str, str]) -> None:
    if name not in seen:
        seen[name] = text = project.text(name)
        for included in re.findall(
            r"^\s*(?:-[rc]|--requirement|--constraint)[ =]*(\S+)", text, re.M
        ):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(name), included))
            _requirement_files(project, path, seen)


def _is_package(project: _Project) -> bool:
    if project.table("tool", "poetry", "package-mode") is False:
        return False
    if project.table("tool", "uv", "package") is False:
        return False
    described = "project" in project.pyproject or project.table("tool", "poetry")
    in_src = (project.tree.path / project.path("src")).is_dir()
    return bool(
        project.has("setup.py")
        or ("build-system" in project.pyproject and "[metadata]" in project.text("setup.cfg"))
        or (described and ("build-system" in project.pyproject or in_src))
        or project.table("tool", "flit", "metadata")
    )


def _python_commands(project: _Project, recipe: Recipe) -> None:
    sets: dict[str, Any] = _optional_sets(project)
    chosen: dict[str, list[str]] = {
        kind: [] for kind in ("extra", "group", "poetry", "list", "file")
    }
    if project.has_here_or_above("uv.lock"):
        sets = {name: held for name, held in sets.items() if name.startswith(("extra", "group"))}
    for name in _for_tests(sets):
        kind, _, short = name.partition(":")
        chosen[kind].append(short)
    extras = [f"--extra={name}" for name in chosen["extra"]]
    groups = [f"--group={name}" for name in chosen["group"]]
    if project.has_here_or_above("uv.lock"):
        enough = any("pytest" in str(sets[name]) for name in _for_tests(sets))
        only = ["--no-default-groups"] if enough else []
        recipe.commands.append(["uv", "sync", "--frozen", *only, *extras, *groups])
        return

    install = ["uv", "pip", "install"]
    base = [name for name in ("requirements.txt", "requirements/base.txt") if project.has(name)]
    files: dict[str, str] = {}
    for name in [*base[:1], *(sets[f"file:{short}"][0] for short in chosen["file"])]:
        _requirement_files(project, name, files)
        recipe.commands.append([*install, "-r", name])
    recipe.inputs.append(files)

    wanted = [*groups]
    for short in chosen["poetry"]:
        wanted += _poetry_requirements(sets[f"poetry:{short}"])
    for short in chosen["list"]:
        wanted += [line for line in sets[f"list:{short}"] if not re.search(r"^-e |[{]", line)]
    if _is_package(project):
        wanted.append(f"--editable=.[{','.join(chosen['extra'])}]".removesuffix("[]"))
    elif "project" in project.pyproject:
        wanted += ["-r", "pyproject.toml", *extras]
    else:
        wanted += _poetry_requirements(project.table("tool", "poetry", "dependencies"))
    if project.has("Pipfile.lock"):
        lock = json.loads(project.text("Pipfile.lock"))
        wanted += [
            f"{name}{detail['version']}; {detail.get('markers', '')}".removesuffix("; ")
            for name, detail in {**lock.get("develop", {}), **lock.get("default", {})}.items()
            if "version" in detail
        ]
    recipe.pins = "\n".join(_pins(project))
    if wanted:
        recipe.commands.append([*install, *wanted, *(["-c", PINS] if recipe.pins else [])])


def _node_command(project: _Project) -> list[str]:
    declared = re.search(
        r'"packageManager":\s*"((?:pnpm|yarn)@[\d.]+)', project.text("package.json")
    )
    if project.has_here_or_above("pnpm-lock.yaml"):
        return [
            "npx",
            "--yes",
            declared[1] if declared else "pnpm@9",
            "install",
            "--frozen-lockfile",
        ]
    if project.has_here_or_above("yarn.lock"):
        return ["npx", "--yes", "yarn@1", "install", "--frozen-lockfile"]
    return ["npm", "ci" if project.has_here_or_above("package-lock.json") else "install"]


def _inputs(project: _Project, commands: str) -> list[object]:
    """Equal for two commits that differ only in source, tests and linter settings."""
    blobs = project.tree.blobs
    settings = {}
    for path in blobs:
        if posixpath.basename(path) == "pyproject.toml":
            settings[path] = blobs[path]
    if tools := project.table("tool"):
        kept = {name: tools[name] for name in tools.keys() - set(_NOT_FOR_INSTALL.split())}
        settings[project.path("pyproject.toml")] = digest(
            json.dumps({**project.pyproject, "tool": kept}, sort_keys=True, default=str)
        )
    words = {project.path(word) for word in re.split(r"[\s=;&|'\"]+", commands) if word}
    named: dict[str, str] = {}
    for path in sorted(words & blobs.keys()):
        _requirement_files(project, posixpath.relpath(path, project.workdir), named)
    built = _is_package(project)
    return [
        settings,
        named,
        {
            path: blob
            for path, blob in blobs.items()
            if _DEPENDENCY_FILE.search(path) or (built and path.endswith(_NATIVE))
        },
        # An editable install lists the top-level packages.
        sorted(p for p in blobs if built and p.endswith("/__init__.py") and p.count("/") <= 2),
    ]


def recipe_for(repo: str, tree: Tree, runner: RunnerSpec) -> Recipe:
    project = _Project(repo, tree, runner.workdir)
    recipe = Recipe(
        requires_python=project.table("project", "requires-python") or "",
        inputs=_inputs(project, " ".join(runner.install or ())),
    )
    if runner.install is not None:
        recipe.commands = [["/bin/sh", "-ec", command] for command in runner.install]
    elif runner.test_command and not re.search(r"python|pytest", runner.test_command):
        recipe.commands = [_node_command(project)] if project.has("package.json") else []
    else:
        _python_commands(project, recipe)
    return recipe
