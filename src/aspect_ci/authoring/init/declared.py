"""Finds, among the Python packages that a repository names anywhere, those that its tests lack.

A name is never guessed from an import: that could install a stranger's package.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from aspect_ci.sandbox.recipe import extras
from aspect_ci.sandbox.recipe.folder import Folder

_LACKING = re.compile(
    r"No module named '(\w+)|fixture '(\w+)' not found|unrecognized arguments: --(\w+)|"
    r"Unknown config option: ([a-zA-Z]+)|'(\w+)' not found in `markers`|pytest\.mark\.(\w+)|"
    r"(async) def functions are not natively supported"
)
# Where the name that tests use is no part of the package's.
_PACKAGES = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "db": "pytest-django",
    "freezer": "pytest-freez",
    "mocker": "pytest-mock",
    "openssl": "pyopenssl",
    "pil": "pillow",
    "pkgresources": "setuptools",
    "sklearn": "scikit-learn",
    "snapshot": "syrupy",
}
_LISTS = r"[^/]*requirements[^/]*\.(txt|in)|requirements/[^/]+\.(txt|in)"
_SCRIPTS = r"\.github/workflows/[^/]+|Makefile|justfile"


def _lines(folder: Folder) -> Iterator[str]:
    yield from extras.every_requirement(folder)
    root = Folder(folder.repo, folder.tree, ".")
    for path in root.blobs_named(_LISTS):
        yield from root.text(path).splitlines()
    for line in folder.ini("tox.ini", "testenv").get("deps", "").splitlines():
        yield re.sub(r"^[\w!{},. -]+:\s+|[<>=~].*", "", line)  # its versions differ by condition
    for path in root.blobs_named(_SCRIPTS):
        for words in re.findall(r"pip3? install ([^\n&|;$]*)", root.text(path)):
            yield from (word.strip("'\"") for word in words.split() if "." not in word)
    for call in re.findall(r"(?:\.install\(|tests_require ?=)([^)\]]*)", _python_files(folder)):
        yield from re.findall(r"['\"]([^'\"]+)['\"]", call)


def _python_files(folder: Folder) -> str:
    return folder.text("noxfile.py") + folder.text("setup.py")


def _declared(folder: Folder) -> dict[str, str]:
    found: dict[str, str] = {}
    for line in _lines(folder):
        with suppress(InvalidRequirement):
            wanted = Requirement(line.partition(" #")[0].strip(" \\"))
            if not wanted.url:
                found.setdefault(canonicalize_name(wanted.name), str(wanted))
    return found


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def lacking_packages(folder: Folder, causes: Iterable[str]) -> list[str]:
    """For each thing that is missing, the declared package whose name is closest."""
    missing = {_letters("".join(found)) for cause in causes for found in _LACKING.findall(cause)}
    declared, chosen = _declared(folder) if missing else {}, set()
    for name in missing:
        wanted = _letters(_PACKAGES.get(name, name))
        fitting = [
            package
            for package in declared
            if wanted in _letters(package) or f"{package.removeprefix('pytest-')}mock" == wanted
        ]
        if fitting:
            chosen.add(declared[min(fitting, key=len)])
    return sorted(chosen)
