"""Installs a Python project with uv, whichever way it is packaged."""

import re
from collections.abc import Sequence
from typing import Any

from packaging.utils import canonicalize_name

from aspect_ci.sandbox.recipe import extras, poetry
from aspect_ci.sandbox.recipe.folder import PINS, Folder, Recipe, dig
from aspect_ci.sandbox.recipe.inputs import packaging_inputs

_INSTALL = ("uv", "pip", "install")
_PLUGINS = {
    "--cov": "pytest-cov",
    "--numprocesses": "pytest-xdist",
    "--timeout": "pytest-timeout",
    "--ds=": "pytest-django",
}


def required_version(folder: Folder) -> str:
    own = folder.table("project", "requires-python")
    return own or poetry.specifier(folder.table("tool", "poetry", "dependencies", "python") or "")


def runner_needs(folder: Folder, arguments: Sequence[str]) -> list[str]:
    """pytest, and the plugins without which it would refuse the project's own options."""
    settings = [
        folder.table("tool", "pytest", "ini_options", "addopts"),
        folder.table("tool", "pytest", "addopts"),
        folder.ini("setup.cfg", "tool:pytest").get("addopts"),
        *(folder.ini(name, "pytest").get("addopts") for name in ("pytest.ini", "tox.ini")),
    ]
    sections = [folder.table("tool", "pytest"), folder.text("pytest.ini")]
    sections += [folder.ini("setup.cfg", "tool:pytest"), folder.ini("tox.ini", "pytest")]
    django = ["--ds="] if "django_settings_module" in str(sections).lower() else []
    options = str([*settings, *arguments, *django])
    return ["pytest", *(plugin for option, plugin in _PLUGINS.items() if option in options)]


def _locked(lock: dict[str, Any], extra: list[str], groups: list[str] | None) -> list[object]:
    """The packages that can be installed, as much of a lock file serves only docs and linters."""
    packages: dict[str, list[dict[str, Any]]] = {}
    for package in lock.get("package", []):
        packages.setdefault(package["name"], []).append(package)
    wanted = [
        (name, tuple(extra))
        for name, versions in packages.items()
        if {"editable", "virtual"} & dig(versions[0], "source").keys()
    ]
    found: list[object] = []
    for name, chosen in wanted:  # grows
        for package in packages.get(name, ()):
            needs = list(package.get("dependencies", ()))
            for one in chosen:
                needs += dig(package, "optional-dependencies", one)
            for group, held in dig(package, "dev-dependencies").items():
                needs += held if groups is None or group in groups else ()
            edges = [(need["name"], tuple(need.get("extra", ()))) for need in needs]
            wanted += [edge for edge in dict.fromkeys(edges) if edge not in wanted]
            found.append([name, package.get("version"), package.get("source"), needs])
    return found


def _synced(folder: Folder, lock: str) -> Recipe:
    sets = extras.for_tests(folder, "extra", "group")
    extra, groups = ([str(canonicalize_name(n)) for n in sets[kind]] for kind in ("extra", "group"))
    enough = extras.has_pytest(sets)
    command = ["uv", "sync", "--frozen", *(["--no-default-groups"] if enough else [])]
    if folder.table("tool", "uv", "workspace"):
        command.append("--all-packages")
    command += [*(f"--extra={name}" for name in extra), *(f"--group={name}" for name in groups)]
    inputs = _locked(folder.toml(lock), extra, groups if enough else None)
    return Recipe([command], inputs=inputs)


def base_requirements(folder: Folder) -> list[str]:
    return [name for name in ("requirements.txt", "requirements/base.txt") if folder.has(name)][:1]


def _installed(folder: Folder) -> Recipe:
    sets = extras.for_tests(folder)
    files = [*base_requirements(folder), *(name for name, _ in sets["file"].values())]
    # One at a time: with hashes in one file, uv would want them for everything else.
    commands = [[*_INSTALL, "-r", name] for name in files]

    wanted = [line for group in sets["group"].values() for line in group]
    wanted += [line for table in sets["poetry"].values() for line in poetry.requirements(table)]
    listed = (line for lines in sets["list"].values() for line in lines)
    wanted += [line for line in listed if not re.search(r"^-e |[{]", line)]
    if not extras.has_pytest(sets):
        wanted += extras.from_tox(folder)
    wanted = [line for line in wanted if not extras.is_tool(line)]
    if folder.is_package:
        wanted.append(f"--editable=.[{','.join(sets['extra'])}]".removesuffix("[]"))
    elif "project" in folder.pyproject:
        wanted += ["-r", "pyproject.toml", *(f"--extra={name}" for name in sets["extra"])]
    else:
        wanted += poetry.requirements(folder.table("tool", "poetry", "dependencies"))
    wanted += poetry.from_pipenv(folder)
    pins = "\n".join(poetry.pins(folder))
    if wanted:
        commands.append([*_INSTALL, *wanted, *(["-c", PINS] if pins else [])])
    locked = pins or folder.has("Pipfile.lock") or folder.table("tool", "uv", "exclude-newer")
    month = "" if locked else folder.month
    return Recipe(commands, pins, inputs=[folder.with_includes(*files)], month=month)


def recipe(folder: Folder) -> Recipe:
    lock = folder.here_or_above("uv.lock")
    found = _synced(folder, lock) if lock else _installed(folder)
    named = str([found.commands, found.inputs, folder.table("tool", "uv")])
    found.inputs += packaging_inputs(folder, named)
    found.requires_python = required_version(folder)
    return found
