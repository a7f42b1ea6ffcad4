"""Tells tests from source by their POSIX paths, taken from the repo's root."""

import re

_MODULE = re.compile(
    r"""
    (test_.*|.*_test|tests)\.py
    | .*[._-](test|spec)\.[cm]?[jt]sx? | .*\.(e2e-spec|cy)\.[cm]?[jt]sx? | test\.[cm]?js
    | .*_test\.(go|rb|exs|dart|c|cc|cpp) | .*_spec\.rb | test_.*\.rb
    """,
    re.VERBOSE | re.DOTALL,
)
_SCRIPT = re.compile(r".*\.[cm]?[jt]sx?", re.DOTALL)
# `SpeedTest.java` may be source, so these names count only inside a tests folder.
_MODULE_IN_FOLDER = re.compile(
    r"(Test[A-Z_].*|.*(Tests?|TestCase|IT|Spec))\.(java|kt|scala|groovy|cs|fs|php|swift)"
    r"|.*\.(rs|bats)",
    re.DOTALL,
)
_SUPPORT = re.compile(r"conftest\.py|setupTests\.[jt]sx?|.*\.(snap|ambr)", re.DOTALL)
_FOLDER = re.compile(
    r"(unit|integration|functional|e2e|acceptance)?[_-]?tests|.+\.(unit|integration)?tests"
    r"|__(tests?|mocks|snapshots|fixtures)__|test[_-]?data",
    re.IGNORECASE,
)
# Libraries also use these names for code that they ship, as in `django/test/client.py`.
_TOP_FOLDERS = frozenset({"test", "testing", "spec", "e2e", "cypress"})


def is_test_module(path: str) -> bool:
    """Whether a test runner collects this file under its usual settings."""
    *folders, name = path.split("/")
    if _MODULE.fullmatch(name):
        # Jinja's `tests.py` is source; a Django app's is not, but no name tells them apart.
        return name != "tests.py" or folders[:1] != ["src"]
    if "__tests__" in folders and _SCRIPT.fullmatch(name):
        return not name.endswith(".d.ts")
    return bool(_MODULE_IN_FOLDER.fullmatch(name)) and _in_test_folder(folders, name)


def is_test_file(path: str) -> bool:
    """Whether this is a test module, or a file that only tests use."""
    *folders, name = path.split("/")
    return is_test_module(path) or bool(_SUPPORT.fullmatch(name)) or _in_test_folder(folders, name)


def _in_test_folder(folders: list[str], name: str) -> bool:
    if any(map(_FOLDER.fullmatch, folders)):
        return True
    lower = [folder.lower() for folder in folders]
    if lower and lower[0] in _TOP_FOLDERS:
        return True
    return "test" in lower and not name.endswith((".py", ".pyi"))
