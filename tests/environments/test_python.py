"""Each way of packaging gives an environment whose tests see the answer, not an installed copy."""

import subprocess

import pytest
import uv
from support.shop import CART, DROP_OWNERSHIP, FIX, OWNERSHIP, SOLUTION

from aspect_ci.records.suite import RunnerSpec, Tree
from aspect_ci.sandbox.recipe import recipe_for
from aspect_ci.sandbox.recipe.poetry import requirements

PROJECT = '[project]\nname = "shop"\nversion = "1"\ndescription = "A shop"\n'
FLIT = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
POETRY = """\
[tool.poetry]
name = "shop"
version = "1"
[tool.poetry.dependencies]
python = "^3.9"
[tool.poetry.group.dev.dependencies]
six = "^1.10"
[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
"""
FROM_GIT = """\
[project]
name = "shop"
dynamic = ["version"]
optional-dependencies = {test = ["six==1.15.0"], docs = ["six==1.14.0"]}
[tool.setuptools_scm]
version_file = "src/shop/_version.py"
[build-system]
requires = ["setuptools", "setuptools-scm"]
build-backend = "setuptools.build_meta"
"""
GROUPS = """\
[dependency-groups]
old = ["six==1.15.0"]
tests = ["pytest", {include-group = "old"}]
"""
CHANGING_IDS = """\
from datetime import datetime

import pytest


@pytest.mark.parametrize("thing", [object(), object(), datetime.now()], ids=str)
def test_thing(thing):
    pass
"""
LOCKED_SIX = "import six\n\nassert six.__version__ == '1.15.0'\n"


def in_src(shop, files):
    shop.task("discount", solution=SOLUTION.replace("/shop/", "/src/shop/"), files=[])
    moved = {"shop/__init__.py": None, "shop/cart.py": None, "src/shop/cart.py": CART}
    shop.commit(moved | {"src/shop/__init__.py": "", "tests/conftest.py": LOCKED_SIX} | files)


def assert_scores(shop, *options):
    careless = (FIX + DROP_OWNERSHIP).replace("shop/cart.py", "src/shop/cart.py")
    cell = shop.score(*options, careless=careless)["careless"]
    assert (len(cell.fixed), cell.broken) == (2, OWNERSHIP), cell.reason


def test_uv_lock_warm_cold_and_without_a_sandbox(shop):
    in_src(shop, {"pyproject.toml": PROJECT + FLIT + GROUPS})
    subprocess.run([uv.find_uv_bin(), "lock", "-q"], cwd=shop.root, check=True)
    shop.commit()
    for options in ([], ["--cold"], ["--no-sandbox"]):
        assert_scores(shop, *options)


@pytest.mark.parametrize(
    ("files", "install"),
    [
        (
            {
                "pyproject.toml": POETRY,
                "poetry.lock": '[[package]]\nname = "six"\nversion = "1.15.0"\n',
            },
            None,
        ),
        ({"pyproject.toml": FROM_GIT, "src/shop/__init__.py": "from . import _version"}, None),
        (
            {
                "setup.py": "import setuptools\nsetuptools.setup(name='shop')",
                "a.txt": "six==1.15.0",
            },
            ["pip install . -r a.txt"],
        ),
    ],
    ids=["poetry", "extras and a version from git", "a copied install"],
)
def test_other_packaging(shop, files, install):
    shop.configure(repo={"install": install})
    in_src(shop, files)
    assert_scores(shop, "--cold")


def test_requirements_files_and_an_install_that_fails(shop):
    files = {"requirements/dev.txt": "\ufeff-r base.txt\r\n", "tests/conftest.py": LOCKED_SIX}
    files["tests/test_ids.py"] = CHANGING_IDS
    shop.commit(files | {"requirements/base.txt": "six==1.15.0\n"})
    assert shop.score("--cold", good=FIX)["good"].status == "resolved"
    assert (shop.last.tasks[0].passing, shop.last.tasks[0].flaky) == (7, ())
    shop.write({"requirements/base.txt": "six==1.15.0\nsix==1.14.0\n"})
    result = shop.cli("run", *shop.record(good=FIX))
    assert (result.code, "six==1.14.0" in result.err) == (3, True)


@pytest.fixture
def recipe(tmp_path_factory):
    def of(files, **settings):
        root = tmp_path_factory.mktemp("tree")
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        return recipe_for("shop", Tree(root, "", files), RunnerSpec(**settings))

    return of


def test_commits_share_an_environment_unless_what_is_installed_differs(recipe):
    def locked(pytest="8", pluggy="1", sphinx="7", more="", code=""):
        lock = f"""\
            [[package]]
            name = "shop"
            source = {{editable = "."}}
            dev-dependencies = {{tests = [{{name = "pytest"}}], docs = [{{name = "sphinx"}}]}}
            [[package]]
            name = "pytest"
            version = "{pytest}"
            dependencies = [{{name = "pluggy"}}]
            [[package]]
            name = "pluggy"
            version = "{pluggy}"
            [[package]]
            name = "sphinx"
            version = "{sphinx}"
        """
        settings = PROJECT + FLIT + GROUPS + more
        return recipe({"pyproject.toml": settings, "uv.lock": lock, "shop/cart.py": code})

    assert locked() == locked(sphinx="8", more="[tool.ruff]\nfix = true", code="x = 1")
    assert locked() not in (locked(pytest="9"), locked(pluggy="2"), locked(more="[tool.flit]"))
    nested = {"requirements.txt": "-r more/a.txt"}
    assert recipe(nested | {"more/a.txt": "a"}) != recipe(nested | {"more/a.txt": "b"})
    given = {"install": ["sh make.sh"]}
    assert recipe({"make.sh": "a"}, **given) != recipe({"make.sh": "b"}, **given)


def test_groups_tox_and_plugins_that_the_options_need(recipe):
    assert recipe({"pyproject.toml": PROJECT + FLIT + GROUPS}).commands == [
        ["uv", "pip", "install", "pytest", "six==1.15.0", "--editable=."]
    ]
    tox = "[testenv]\ndeps =\n  mock>=4  # why\n  py27: old\n  sphinx\n[pytest]\naddopts = --cov=a"
    found = recipe({"tox.ini": tox})
    assert (found.commands, found.needs) == (
        [["uv", "pip", "install", "mock>=4"]],
        ["pytest", "pytest-cov"],
    )


def test_extras_that_setup_py_keeps_in_a_variable(recipe):
    script = "EXTRAS = {'tests': ['pytest']}\nsetup(extras_require=EXTRAS)"
    assert recipe({"setup.py": script}).commands == [
        ["uv", "pip", "install", "--editable=.[tests]"]
    ]


def test_extras_that_are_assigned_or_that_tox_names(recipe):
    script = "EXTRAS['tests'] = ['pytest']\nsetup(extras_require=EXTRAS)"
    files = {"setup.py": script, "setup.cfg": "[options.extras_require]\nyaml = a\nbig = b"}
    found = recipe(files | {"tox.ini": "[testenv]\nextras =\n  yaml\n  all: big"})
    assert found.commands == [["uv", "pip", "install", "--editable=.[tests,yaml]"]]


def test_poetry_s_constraints():
    table = {"python": "^3.9", "a": "^0.2.3", "b": "~1.2.3", "c": "*", "d": "1.2.*"}
    table |= {"e": "^1 || >= 2.1 < 3", "f": {"version": "^1", "optional": True}}
    table |= {"g": [{"version": "1.0", "python": "<3.11", "extras": ["x"]}, {"path": "../g"}]}
    assert requirements(table) == [
        "a>=0.2.3,<0.3",
        "b>=1.2.3,<1.3",
        "c",
        "d==1.2.*",
        "e>= 2.1,< 3",
        "g[x]==1.0; python_version < '3.11'",
        "--editable=../g",
    ]
