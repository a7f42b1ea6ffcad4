"""Gives uv what only Poetry, PDM and Pipenv read: their requirements and lock files."""

import re
from typing import Any

from aspect_ci.sandbox.recipe.folder import Folder


def _clause(text: str) -> str:
    found = re.fullmatch(r"(\^|~(?!=)|=?)\s*((\d+(?:\.\d+)*).*)", text)
    if not found:
        return "" if text == "*" else text
    sign, version, numbers = found[1], found[2], [int(n) for n in found[3].split(".")]
    if sign not in ("^", "~"):
        return f"=={version}"
    last = len(numbers) - 1
    fixed = next((i for i, n in enumerate(numbers) if n), last) if sign == "^" else min(1, last)
    return f">={version},<{'.'.join(map(str, [*numbers[:fixed], numbers[fixed] + 1]))}"


def specifier(constraint: str) -> str:
    """Poetry's `^1.2` as `>=1.2,<2`. Of alternatives, the last is taken."""
    clauses = re.split(r",|(?<=[\d*])\s+(?=[<>!=~^])", constraint.rpartition("|")[2].strip())
    return ",".join(filter(None, (_clause(clause.strip()) for clause in clauses)))


def _requirement(name: str, detail: dict[str, Any]) -> str:
    if "path" in detail:
        is_file = detail["path"].endswith((".whl", ".tar.gz"))
        return f"./{detail['path']}" if is_file else f"--editable={detail['path']}"
    if "git" in detail:
        revision = detail.get("rev") or detail.get("tag") or detail.get("branch")
        return f"{name} @ git+{detail['git']}" + (f"@{revision}" if revision else "")
    if "url" in detail:
        return f"{name} @ {detail['url']}"
    pythons = re.findall(r"([<>=!~]+)\s*([^,]+)", specifier(detail.get("python", "")))
    markers = [f"python_version {sign} '{version}'" for sign, version in pythons]
    markers += [f"sys_platform == '{detail['platform']}'"] if "platform" in detail else []
    markers += [f"({detail['markers']})"] if "markers" in detail else []
    extras = f"[{','.join(detail['extras'])}]" if detail.get("extras") else ""
    version = specifier(detail.get("version", ""))
    return f"{name}{extras}{version}; {' and '.join(markers)}".removesuffix("; ")


def requirements(table: dict[str, Any]) -> list[str]:
    return [
        _requirement(name, detail)
        for name, wanted in table.items()
        for choice in (wanted if isinstance(wanted, list) else [wanted])
        for detail in [choice if isinstance(choice, dict) else {"version": choice}]
        if name != "python" and not detail.get("optional")
    ]


def pins(folder: Folder) -> list[str]:
    """The locked versions. A package that is locked at several is left to its requirement."""
    versions: dict[str, set[str]] = {}
    for lock in ("poetry.lock", "pdm.lock"):
        for package in folder.toml(lock).get("package", []):
            if not {"git", "path", "source"} & package.keys():
                versions.setdefault(package["name"], set()).add(package["version"])
    return [f"{name}=={min(found)}" for name, found in versions.items() if len(found) == 1]


def from_pipenv(folder: Folder) -> list[str]:
    lock = folder.json("Pipfile.lock")
    return [
        f"{name}{detail['version']}; {detail.get('markers', '')}".removesuffix("; ")
        for name, detail in {**lock.get("develop", {}), **lock.get("default", {})}.items()
        if "version" in detail
    ]
