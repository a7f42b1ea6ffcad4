"""Finds the sets of further dependencies that a Python project's tests need."""

import re
from typing import Any

from aspect_ci.sandbox.recipe.folder import Folder

_TEST = ("test", "tests", "testing")
_DEV = ("dev", "develop", "development", "local")
_REQUIREMENTS = (
    "requirements-{}.txt requirements_{}.txt requirements.{}.txt {}-requirements.txt "
    "{}_requirements.txt requirements/{}.txt requirements/requirements-{}.txt {}/requirements.txt"
)
# Development sets hold these large tools, which tests don't import.
_TOOL = re.compile(
    r"(pre-commit|pre_commit|prek|sphinx|mkdocs|furo|myst-parser|tox|twine|ruff|pyright|ty)"
    r"([-_][\w-]+)?(?![\w.-])",
    re.IGNORECASE,
)
Sets = dict[str, dict[str, Any]]  # by kind, then by name


def is_tool(requirement: str) -> bool:
    return bool(_TOOL.match(requirement))


def _group(groups: dict[str, Any], name: str) -> list[str]:
    """A dependency group's requirements, with those of the groups that it includes."""
    found, names = [], [name]
    for current in names:  # grows
        for entry in groups.get(current, ()):
            if isinstance(entry, str):
                found.append(entry)
            elif entry.get("include-group") not in names:
                names.append(entry.get("include-group"))
    return found


def _declared(folder: Folder) -> Sets:
    poetry, groups = folder.table("tool", "poetry"), folder.table("dependency-groups")
    # It is code, so this is a guess; uv only warns of an extra that does not exist.
    script = text if "extras_require" in (text := folder.text("setup.py")) else ""
    hatch = folder.table("tool", "hatch", "envs")
    lists = {
        **folder.table("tool", "pdm", "dev-dependencies"),
        **{
            name.removeprefix("hatch-").replace("default", "dev"): env.get("dependencies", [])
            + env.get("extra-dependencies", [])
            for name, env in hatch.items()
        },
        "development": folder.table("tool", "uv", "dev-dependencies"),
    }
    files = {
        name: file
        for name in _TEST + _DEV
        for file in reversed([form.format(name) for form in _REQUIREMENTS.split()])
        if folder.has(file)
    }
    return {
        "extra": {
            **{name: "" for name in _TEST + _DEV if re.search(rf"\b{name}['\"]?]?\s*[:=]", script)},
            **folder.ini("setup.cfg", "options.extras_require"),
            **poetry.get("extras", {}),
            **folder.table("project", "optional-dependencies"),
        },
        "group": {name: _group(groups, name) for name in groups},
        "poetry": {
            "development": poetry.get("dev-dependencies", {}),
            **{name: g.get("dependencies", {}) for name, g in poetry.get("group", {}).items()},
        },
        "list": lists,
        "file": {name: (file, folder.with_includes(file)) for name, file in files.items()},
    }


def every_requirement(folder: Folder) -> list[str]:
    """Those of all extras and groups, whatever they are for."""
    sets = _declared(folder)
    held = [lines for kind in ("extra", "group", "list") for lines in sets[kind].values()]
    held += sets["poetry"].values()  # by name
    return [
        str(line)
        for lines in held
        for line in (lines.split("\n") if isinstance(lines, str) else lines)
    ]


def has_pytest(sets: Sets) -> bool:
    return "pytest" in str(sets)


def _chosen_by_tox(folder: Folder) -> set[str]:
    """The extras and groups of every tox environment. Lines with conditions are left."""
    ini, toml = folder.ini("tox.ini", "testenv"), folder.table("tool", "tox", "env_run_base")
    lines = [
        str(line)
        for key in ("extras", "dependency_groups")
        for line in (*ini.get(key, "").splitlines(), *toml.get(key, ()))
    ]
    return {name.strip() for line in lines if ":" not in line for name in line.split(",")}


def for_tests(folder: Folder, *kinds: str) -> Sets:
    """Those named for tests or by tox; and those for development, unless pytest is in already."""
    declared, in_tox = _declared(folder), _chosen_by_tox(folder)

    def named(names: tuple[str, ...]) -> Sets:
        return {
            kind: {
                name: held
                for name, held in sets.items()
                if name.lower() in names or (kind in ("extra", "group") and name in in_tox)
            }
            for kind, sets in declared.items()
            if kind in kinds or not kinds
        }

    return tests if has_pytest(tests := named(_TEST)) else named(_TEST + _DEV)


def from_tox(folder: Folder) -> list[str]:
    """What tox installs in every environment. Lines with conditions or substitutions are left."""
    lines = folder.ini("tox.ini", "testenv").get("deps", "").splitlines()
    lines += folder.table("tool", "tox", "env_run_base").get("deps", [])
    plain = (line.partition(" #")[0].strip() for line in lines if isinstance(line, str))
    return [line for line in plain if re.fullmatch(r"\w[^:{]*", line)]
