"""Settings under which pytest runs a Python project's tests, unittest's and Django's included."""

import posixpath
import re
from collections.abc import Sequence

from aspect_ci.authoring.init.npm import JUNIT
from aspect_ci.sandbox.recipe.folder import Folder

_PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")
_TEST_SCRIPTS = ("runtests.py", "run_tests.py", "tests/runtests.py", "tests/manage.py", "manage.py")
_DJANGO_SETTINGS = re.compile(
    r"""(?:DJANGO_SETTINGS_MODULE["'\]]*\s*[,=:]|--settings[= ])\s*["']?([\w.]*settings[\w.]*)"""
)
_USUAL_SETTINGS = ("tests/settings.py", "tests/test_settings.py", "test_settings.py")


def _django_settings(folder: Folder) -> list[str]:
    """pytest's arguments for a project that is tested with Django's runner."""
    workflows = [f"/{path}" for path in folder.blobs_named(r"\.github/workflows/[^/]+")]
    workflows = [posixpath.relpath(path, f"/{folder.workdir}") for path in workflows]
    places = [*_TEST_SCRIPTS[:3], "tox.ini", "Makefile", "justfile", "noxfile.py", *workflows]
    for place in (*places, *_TEST_SCRIPTS[3:]):
        for module in _DJANGO_SETTINGS.findall(folder.text(place)):
            path = module.replace(".", "/")
            for root in dict.fromkeys([".", "src", posixpath.dirname(place) or ".", "tests"]):
                if folder.has(f"{root}/{path}.py") or folder.has(f"{root}/{path}/__init__.py"):
                    return [f"--ds={module}", *(["-o", f"pythonpath={root}"] * (root != "."))]
    usual = [path for path in _USUAL_SETTINGS if "INSTALLED_APPS" in folder.text(path)]
    return [f"--ds={path[:-3].replace('/', '.')}" for path in usual[:1]]


def pytest_settings(folder: Folder, modules: Sequence[str]) -> dict[str, object]:
    """`modules` are the project's test files."""
    own = "\n".join(map(folder.text, _PYTEST_SETTINGS))
    settings: dict[str, object] = {}
    for name in ("tests", "test", "testing"):
        if "testpaths" not in own and all(p.startswith(f"{folder.path(name)}/") for p in modules):
            settings["tests"] = [folder.path(name)]
    arguments = []
    if "python_files" not in own and "tests.py" in map(posixpath.basename, modules):
        arguments += ["-o", "python_files=tests.py test_*.py *_test.py"]
    conftests = folder.text("conftest.py") + folder.text("tests/conftest.py")
    if not re.search("pytest.django", own) and "settings.configure(" not in conftests:
        arguments += _django_settings(folder)
    return settings | ({"pytest_args": arguments} if arguments else {})


def own_runner(folder: Folder) -> dict[str, object]:
    """Settings for the project's own script, or for unittest, where pytest can't run its tests."""
    script = next(filter(folder.has, _TEST_SCRIPTS), "-m unittest discover")
    arguments = " test --noinput" if script.endswith("manage.py") else ""
    if script.startswith("-m") and not folder.has("tests/__init__.py"):
        arguments = " -s tests" if folder.blobs_named(r"tests/test[^/]*\.py") else ""
    command = f'python "$UNITTEST_JUNIT" {JUNIT} {script}{arguments}'
    return {"test_command": command, "junit": JUNIT, "tests": None, "pytest_args": None}
