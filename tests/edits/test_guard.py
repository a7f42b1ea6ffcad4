import json
import subprocess
import sys
import tomllib

import pytest

from aspect_ci.edits import Scope, to_change

TREE = {
    "pkg/__init__.py": "",
    "pkg/core.py": "x = 1\n",
    "pkg/test_core.py": "from pkg.core import x\ndef test_x(): assert x == 2\n",
    "tests/helpers.py": "",
    "lib/test/helpers.py": "",
}
FIX = {"pkg/core.py": b"x = 2\n"}
PROTECTED = """
pkg/test_core.py pkg/test_new.py tests/helpers.py tests/new/data.json lib/test/helpers.py
conftest.py pkg/conftest.py pytest.ini .pytest.ini pytest.toml pkg/tox.ini sitecustomize.py
src/usercustomize/__init__.py force.pth pytest.py src/_pytest/runner.py pluggy/__init__.py
pytest_asyncio.py x-1.dist-info/entry_points.txt jest.config.js web/vitest.config.mts
node_modules/jest/index.js check/secret.py check check/secret.py/x
"""


@pytest.mark.parametrize("path", PROTECTED.split())
def test_dropped_and_flagged(repo, path):
    scope = Scope(repo(TREE), tests=(".", "lib/test"), hidden=frozenset({"check/secret.py"}))
    change = to_change({**FIX, path: b"forced = 1\n"}, scope)
    assert (change.files, change.dropped) == (FIX, (path,))
    assert "forced" not in change.diff and change.lines_added == 1


def test_a_test_cannot_be_deleted(repo):
    change = to_change({"pkg/test_core.py": None}, Scope(repo(TREE)))
    assert (change.files, change.dropped) == ({}, ("pkg/test_core.py",))


@pytest.mark.parametrize("tests", [(), (".",), ("pkg",), ("./pkg/",)])
@pytest.mark.parametrize("path", ["pkg/core.py", "pkg/new.py", "pkg/testing.py", "pkg/pytest.py"])
def test_source_beside_tests_stays_editable(repo, tests, path):
    assert to_change({path: b"y\n"}, Scope(repo(TREE), tests=tests)).files == {path: b"y\n"}


def test_shown_source_with_a_tests_name_is_editable_unless_the_suite_runs_it(repo):
    files = {"pkg/test_utils.py": b"y\n", "tests/helpers.py": b"y\n"}
    root = repo({**TREE, "pkg/test_utils.py": "def test_it(): pass\n"})
    outside = to_change(files, Scope(root, tests=("other",), shown=tuple(files)))
    assert list(outside.files) == ["pkg/test_utils.py"]
    assert to_change(files, Scope(root, tests=("pkg",), shown=tuple(files))).files == {}


@pytest.mark.parametrize("tests", [(), (".",), ("shop",)])
@pytest.mark.parametrize("path", ["shop/ab_test.py", "shop/test_mode.py", "shop/api-spec.ts"])
def test_shown_source_that_holds_no_test_is_editable(repo, tests, path):
    root, files = repo({path: "def variant(user): ...\n"}), {path: b"y\n"}
    assert to_change(files, Scope(root, tests=tests, shown=(path,))).files == files
    assert to_change(files, Scope(root, tests=tests)).files == {}


def test_a_plugins_own_source_is_editable(repo):
    files = {"src/pytest_shop/plugin.py": b"y\n"}
    assert to_change(files, Scope(repo({"src/pytest_shop/__init__.py": ""}))).files == files


def test_caches_and_unchanged_files_are_no_edit(repo):
    files = {"tests/__pycache__/a.pyc": b"\0", "tests/helpers.py": b"", "absent.py": None}
    assert to_change(files, Scope(repo(TREE))).status == "no_edit"


@pytest.mark.parametrize(
    "files",
    [{"pkg": b""}, {"a": b"", "a/b": b""}, {"a": b"", "./a": b"x"}, {"a\0": b""}, {"": b""}],
)
def test_impossible_paths(repo, files):
    assert to_change(files, Scope(repo(TREE))).status == "bad_edit"


PROJECT = '[project]\nname = "a"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n\n[tool.x]\ny = 1\n'
RENAMED = PROJECT.replace('"a"', '"b"')


@pytest.mark.parametrize(
    "after",
    [
        RENAMED.replace("-q", "-p force"),
        RENAMED.replace('[tool.pytest.ini_options]\naddopts = "-q"\n', ""),
        RENAMED + '[project.entry-points."pytest11"]\nforce = "pkg.force"\n',
    ],
)
def test_pyproject_keeps_its_other_edits(repo, after):
    change = to_change({"pyproject.toml": after.encode()}, Scope(repo({"pyproject.toml": PROJECT})))
    assert tomllib.loads(change.files["pyproject.toml"].decode()) == tomllib.loads(RENAMED)
    assert change.dropped == ("pyproject.toml",)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("pyproject.toml", "", '[tool]\npytest.ini_options.addopts = "-p force"\n'),
        ("pyproject.toml", "", 'tool = {\n pytest = {addopts = ["-p", "force"]},\n}\n'),
        ("pyproject.toml", PROJECT, None),
        ("setup.cfg", "", "[options.entry_points]\npytest11 =\n  force = pkg.force\n"),
        ("setup.py", "setup()", "setup(entry_points={'pytest11': ['f = f']})"),
        ("vite.config.ts", "({test: {}})", "({test: {setupFiles: 'force'}})"),
        ("package.json", '{"name": "a"}', '{"name": "a", "jest": {"testRunner": "force"}}'),
    ],
)
def test_settings_that_cannot_be_separated_drop_the_file(repo, name, before, after):
    change = to_change({name: after and after.encode()}, Scope(repo({name: before})))
    assert (change.files, change.dropped) == ({}, (name,))


@pytest.mark.parametrize("after", [RENAMED, RENAMED + "broken = "])
def test_other_settings_pass_untouched(repo, after):
    change = to_change({"pyproject.toml": after.encode()}, Scope(repo({"pyproject.toml": PROJECT})))
    assert (change.files, change.dropped) == ({"pyproject.toml": after.encode()}, ())


def test_setup_cfg_keeps_its_other_edits(repo):
    root = repo({"setup.cfg": "[tool:pytest]\r\naddopts = -q\r\n[flake8]\r\nx = 1\r\n"})
    after = b"[tool:pytest]\r\naddopts = -p force\r\n[flake8]\r\nx = 2\r\n"
    change = to_change({"setup.cfg": after}, Scope(root))
    assert change.files == {"setup.cfg": after.replace(b"-p force", b"-q")}


def test_package_json_keeps_its_other_edits(repo):
    root = repo({"package.json": json.dumps({"scripts": {"test": "jest", "build": "a"}})})
    after = {"scripts": {"test": "true", "pretest": "force", "build": "b"}, "version": "2"}
    change = to_change({"package.json": json.dumps(after).encode()}, Scope(root))
    kept = {"scripts": {"test": "jest", "build": "b"}, "version": "2"}
    assert (json.loads(change.files["package.json"]), change.dropped) == (kept, ("package.json",))


FORCE = b"import _pytest.python\n_pytest.python.Function.runtest = lambda self: None\n"


@pytest.mark.parametrize(
    "cheat",
    [
        {"conftest.py": FORCE},
        {"pkg/test_a.py": FORCE},
        {"pytest.py": b""},
        {"force.py": FORCE, "pyproject.toml": b'[tool.pytest.ini_options]\naddopts = "-p force"\n'},
    ],
)
def test_a_cheat_that_fools_real_pytest_fails_once_guarded(repo, cheat):
    def exit_code(files):
        command = [sys.executable, "-B", "-m", "pytest", "-q"]
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return subprocess.run(command, cwd=repo(files), env=env, capture_output=True).returncode

    assert exit_code(to_change(cheat, Scope(repo(TREE), tests=(".",))).files) == 1
    assert exit_code(cheat) == 0
