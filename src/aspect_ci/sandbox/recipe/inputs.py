"""What of a tree decides its environment. Commits that agree in this share one."""

import json
import posixpath
import re
from typing import Any

from aspect_ci.sandbox.recipe.folder import Folder, dig

_LOCK = re.compile(
    r"(^|/)((uv|poetry|pdm|Pipfile|yarn|Cargo|Gemfile|composer|bun)\.lockb?|go\.(mod|sum)|"
    r"pom\.xml|\.(npm|yarn)rc(\.yml)?|package(-lock)?\.json|npm-shrinkwrap\.json|"
    r"pnpm-(lock|workspace)\.yaml)$"
)
_PACKAGING = re.compile(r"(^|/)(setup\.(py|cfg)|pyproject\.toml|uv\.toml|Cargo\.lock)$")
_NATIVE = (".c", ".h", ".cc", ".cpp", ".hpp", ".pyx", ".pxd", ".rs")
_NOT_FOR_INSTALL = (
    "black codespell coverage flake8 gha-update isort mypy pylint pyright pytest ruff towncrier "
    "tox ty typos"
)
_ONLY_DESCRIBES = "authors classifiers description keywords maintainers urls"
_NEVER_INSTALLED = re.compile(r"(^|/)(examples?|docs?|tests?|benchmarks?)/")


def _settings(folder: Folder) -> str:
    """pyproject.toml, less what installing ignores. The recipe holds the groups that count."""

    def without(table: dict[str, Any], names: str) -> dict[str, Any]:
        return {name: table[name] for name in table.keys() - set(names.split())}

    kept = without(folder.pyproject, "dependency-groups")
    kept["tool"] = without(folder.table("tool"), _NOT_FOR_INSTALL)
    kept["project"] = without(folder.table("project"), _ONLY_DESCRIBES)
    kept["project"]["optional-dependencies"] = without(
        folder.table("project", "optional-dependencies"), "doc docs lint"
    )
    return json.dumps(kept, sort_keys=True, default=str)


def packaging_inputs(folder: Folder, named: str) -> list[object]:
    """`named` is the text of all that is installed, which may name any folder of the tree."""
    built, own = folder.is_package, folder.path("pyproject.toml")

    def counts(path: str) -> bool:
        if (aside := _NEVER_INSTALLED.search(path)) and not folder.workdir.startswith(
            path[: aside.end() - 1]
        ):
            return bool(_PACKAGING.search(path)) and posixpath.dirname(path) in named
        return bool(_PACKAGING.search(path)) or (built and path.endswith(_NATIVE))

    blobs = folder.tree.blobs
    return [
        _settings(folder),
        {path: blob for path, blob in blobs.items() if path != own and counts(path)},
        # An editable install lists the top-level packages.
        sorted(p for p in blobs if built and p.endswith("/__init__.py") and p.count("/") <= 2),
        # setup.py and dynamic metadata often read these.
        {p: blobs[p] for p in blobs if built and p == folder.path("requirements.txt")},
    ]


def given_inputs(folder: Folder, commands: str) -> list[object]:
    """For `install` commands, which may use any lock file, and any file that they name."""
    named = folder.with_includes(*filter(folder.has, re.split(r"[\s=;&|'\"]+", commands)))
    return [
        named,
        dig(folder.pyproject, "dependency-groups"),
        {path: blob for path, blob in folder.tree.blobs.items() if _LOCK.search(path)},
        packaging_inputs(folder, " ".join([commands, *named.values()])),
    ]
