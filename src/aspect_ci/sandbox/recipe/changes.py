"""What an answer's edits to manifests mean for an environment: new dependencies, or a new build."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from aspect_ci.records.suite import RunnerSpec, Tree
from aspect_ci.sandbox.recipe import extras, poetry
from aspect_ci.sandbox.recipe.folder import Folder, dig
from aspect_ci.sandbox.recipe.python import base_requirements

_PYTHON_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_COMPILED_MANIFESTS = ("go.mod", "Cargo.toml", "pom.xml")
_BUILD_SETTINGS = (
    "build-system project.version project.scripts project.gui-scripts project.entry-points "
    "tool.setuptools tool.hatch.build tool.flit tool.maturin tool.scikit-build tool.pdm.build "
    "tool.poetry.version tool.poetry.scripts tool.poetry.plugins tool.poetry.packages"
)
_INDEX_OPTION = re.compile(
    r"(?<!\S)(?:(--index-url|--extra-index-url|--find-links)[ =]+(\S+)|--no-index(?!\S))"
)
_NPM_NAME = re.compile(r"(@\w[\w.-]*/)?\w[\w.-]*")
_NPM_RANGE = re.compile(r"(?!\.)[\w.+*^~<>=| -]*")
_IN_POM = re.compile(r"<(dependency|plugin|parent|[\w.-]+[.-]version)>.*?</\1>")


@dataclass
class Changes:
    python: list[str] = field(default_factory=list)  # requirements that are new or differ
    declared: list[str] = field(default_factory=list)  # all of them, as constraints
    index_options: list[str] = field(default_factory=list)  # the untouched repo's
    npm: dict[str, dict[str, str]] = field(default_factory=dict)  # ranges, by folder and name
    other: list[str] = field(default_factory=list)  # dependencies that we can't install
    packaging: bool = False  # how the project itself is installed has changed
    lists: set[str] = field(default_factory=set)  # the paths of the requirements files


def may_declare(path: str) -> bool:
    name = posixpath.basename(path)
    manifests = (*_PYTHON_MANIFESTS, *_COMPILED_MANIFESTS, "package.json")
    return name in manifests or name.endswith((".txt", ".in"))


def _lines(text: str) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*|\s--hash.*|\\$", "", line).strip() for line in text.splitlines())
    return [line for line in lines if re.match(r"[^-]|-e |--editable", line)]


def _from_setup_py(script: str) -> Iterator[str]:
    """`install_requires`, where it is a list of strings or a name for one."""
    with suppress(SyntaxError, ValueError, TypeError, RecursionError):
        nodes = list(ast.walk(ast.parse(script)))
        named = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
        for node in nodes:
            if isinstance(node, ast.keyword) and node.arg == "install_requires":
                yield from ast.literal_eval(named.get(ast.unparse(node.value), node.value))


def _requirement_files(folder: Folder, commands: str) -> dict[str, str]:
    files = [*base_requirements(folder), *re.findall(r"(?:-r|--requirement)[ =]*(\S+)", commands)]
    files += [name for name, _ in extras.for_tests(folder, "file")["file"].values()]
    return folder.with_includes(*files)


def _python_requirements(folder: Folder, commands: str) -> set[str]:
    """Those of the project and its tests. One that names the project stands for its extras."""
    sets = extras.for_tests(folder)
    optional = {
        **folder.ini("setup.cfg", "options.extras_require"),
        **folder.table("project", "optional-dependencies"),
    }
    own = canonicalize_name(str(folder.table("project", "name") or "."))
    chosen = {*sets["extra"], *(optional.keys() & set(re.findall(r"[\w.-]+", commands)))}
    tables = [folder.table("tool", "poetry", "dependencies"), *sets["poetry"].values()]
    pending = [
        *folder.table("project", "dependencies"),
        *_lines(folder.ini("setup.cfg", "options").get("install_requires", "")),
        *_from_setup_py(folder.text("setup.py")),
        *(line for kind in ("group", "list") for lines in sets[kind].values() for line in lines),
        *(line for table in tables for line in poetry.requirements(table)),
        *(line for text in _requirement_files(folder, commands).values() for line in _lines(text)),
        f"{own}[{','.join(chosen)}]",
    ]
    found: set[str] = set()
    expanded: set[str] = set()
    for line in map(str, pending):  # grows
        name, _, rest = line.partition("[")
        if canonicalize_name(name.strip()) != own:
            found.add(line)
            continue
        for extra in {part.strip() for part in rest.partition("]")[0].split(",")} - expanded:
            expanded.add(extra)
            listed = optional.get(extra, ())
            pending += _lines(listed) if isinstance(listed, str) else listed
    return {line for line in found if not extras.is_tool(line)}


def _from_an_index(line: str) -> Requirement | None:
    with suppress(InvalidRequirement):
        requirement = Requirement(line)
        return (
            None if requirement.url or requirement.name.endswith((".whl", ".gz")) else requirement
        )
    return None


def _packaging(folder: Folder) -> object:
    return (
        [folder.table(*name.split(".")) for name in _BUILD_SETTINGS.split()],
        folder.text("setup.py"),
        folder.ini("setup.cfg", "metadata").get("version"),
        folder.ini("setup.cfg", "options.entry_points"),
    )


def _npm_ranges(folder: Folder) -> set[tuple[str, str]]:
    package = folder.json("package.json")
    kinds = ("dependencies", "devDependencies", "optionalDependencies")
    return {(name, str(wanted)) for kind in kinds for name, wanted in dig(package, kind).items()}


def _compiled_dependencies(folder: Folder) -> set[str]:
    found = set(re.findall(r"[\w.~/-]+ v\d\S*", folder.text("go.mod")))
    found |= {block[0] for block in _IN_POM.finditer("".join(folder.text("pom.xml").split()))}
    cargo = folder.toml("Cargo.toml")
    for table in (cargo, dig(cargo, "workspace"), *dig(cargo, "target").values()):
        for kind in ("dependencies", "dev-dependencies", "build-dependencies"):
            for name, wanted in dig(table, kind).items():
                if not (dig(wanted, "path") or dig(wanted, "workspace")):
                    found.add(f"{name} = {wanted!r}")
    return found


def changes(
    repo: str, runner: RunnerSpec, before: Tree, after: Tree, edited: Iterable[str]
) -> Changes:
    """Raises InputError if a manifest that counts can't be read."""
    found, commands = Changes(), " ".join(runner.install or ())
    workdir = Folder(repo, before, runner.workdir)
    lists = _requirement_files(workdir, commands)
    found.lists = set(map(workdir.path, lists))
    options = _INDEX_OPTION.finditer("\n".join([commands, *lists.values()]))
    found.index_options = [f"{o[1]}={o[2]}" if o[1] else o[0] for o in options]
    for place in sorted({runner.workdir, *edited}):
        old, new = (Folder(repo, tree, place) for tree in (before, after))
        wanted = _python_requirements(new, commands)
        plain = {line: named for line in wanted if (named := _from_an_index(line))}
        for line in sorted(wanted - _python_requirements(old, commands)):
            (found.python if line in plain else found.other).append(line)
        found.declared += [f"{r.name}{r.specifier}" for r in plain.values() if not r.marker]
        found.packaging |= _packaging(old) != _packaging(new)
        for name, version in sorted(_npm_ranges(new) - _npm_ranges(old)):
            if _NPM_NAME.fullmatch(name) and _NPM_RANGE.fullmatch(version):
                found.npm.setdefault(place, {})[name] = version
            else:
                found.other.append(f"{name}@{version}")
        found.other += sorted(_compiled_dependencies(new) - _compiled_dependencies(old))
    return found
