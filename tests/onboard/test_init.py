import json
import platform
import re
import tempfile

import pytest
import yaml
from support.shop import CART, OWN_TESTS

from aspect_ci.authoring.init.declared import lacking_packages
from aspect_ci.authoring.init.detect import runner_settings, runtime_settings
from aspect_ci.common.errors import InputError
from aspect_ci.common.file_roles import kb_patterns
from aspect_ci.common.origin import origin
from aspect_ci.records.suite import Tree
from aspect_ci.sandbox.recipe import Folder

SHOP = {"shop/__init__.py": "", "shop/cart.py": CART, "tests/test_cart.py": OWN_TESTS}
OUR_PYTHON = platform.python_version().rpartition(".")[0]


def test_init_explains_a_failure_and_overwrites_nothing(bare):
    workflow = ".github/workflows/aspect-ci.yaml"
    own = {"tasks/jobs.py": "", workflow: "mine", "tests/conftest.py": "import not_installed"}
    bare.commit(SHOP | own | {"CLAUDE.md": "Hi"})
    failed = bare.cli("init", cwd=bare.root / "shop")
    assert failed.code == 1
    assert "No module named 'not_installed' (tests/conftest.py:1)" in failed.out
    assert "Next" not in failed.out
    config = bare.root / "aspect-ci.yaml"
    written = yaml.safe_load(config.read_text())
    assert written["tasks"] == "aspect-ci-tasks"
    kb = kb_patterns(["CLAUDE.md"])
    assert written["repos"] == {
        "shop": {"source": ".", "kb": kb, "tests": ["tests"], "python": OUR_PYTHON}
    }

    config.write_text(edited := config.read_text() + "samples: 5\n")
    bare.write({"tests/conftest.py": ""})
    again = bare.cli("init", "--nightly")
    assert again.code == 0
    assert "shop: 4 tests pass, 0 fail and 0 skip" in again.out
    assert ("replace your_org/aspect-ci and v0" in again.out) == (origin() is None)
    pull_request, month = map(float, re.findall(r"\$([\d.]+) for a", again.out))
    assert 0 < 30 * pull_request < month <= 60 * pull_request + 1
    assert again.out.endswith("on tasks too: aspect-ci mine\n")
    assert (config.read_text(), (bare.root / workflow).read_text()) == (edited, "mine")
    workflows = bare.root / ".github/workflows"
    assert {file.name for file in workflows.iterdir()} == {
        "aspect-ci.yaml",
        "aspect-ci-nightly.yml",
        "aspect-ci-reviewed.yml",
    }
    assert "name: aspect-ci reviewed\n" in (workflows / "aspect-ci-reviewed.yml").read_text()
    assert "schedule" in (workflows / "aspect-ci-nightly.yml").read_text()


def test_another_runner_in_a_repository_with_a_long_name(bare):
    bare.commit({"check.sh": """echo '<testsuite><testcase name="a"/></testsuite>' > out.xml"""})
    bare.root = bare.root.rename(bare.root.with_name("a long näme " * 4))
    with tempfile.TemporaryDirectory(dir="/tmp") as cache:
        options = ["--test-command", "sh check.sh", "--junit", "out.xml", "--no-workflows"]
        result = bare.cli("init", *options, env={"ASPECT_CI_CACHE": cache})
        bare.append({"check.sh": "; echo Unhandled error; exit 1"}, "Fail outside any test")
        failed = bare.cli("init", *options, env={"ASPECT_CI_CACHE": cache})
    assert (failed.code, "exit code 1. Unhandled error" in failed.out) == (1, True)
    assert (result.code, "1 tests pass" in result.out) == (0, True), result.err
    assert not (bare.root / ".github").exists()
    assert "list them under `kb`" in result.out


def test_known_remedies_are_tried_and_a_suite_that_mostly_fails_is_not_ready(bare):
    test = "import shop\n" + "".join(f"def test_{n}():\n    import six\n" for n in range(4))
    bare.commit(
        {
            "src/shop/__init__.py": "",
            "tests/test_shop.py": test,
            "tox.ini": "[testenv]\ndeps =\n  pytest\n  old: six<2\n  docs: not-wanted\n",
            ".python-version": f"{OUR_PYTHON}.1\n",
        }
    )
    process = bare.start("init")
    assert process.stdout.readline() == "Wrote aspect-ci.yaml\n"
    assert "timeout" not in (bare.root / "aspect-ci.yaml").read_text()  # as no test has run yet
    out, err = process.communicate()
    assert (process.returncode, "4 tests pass" in out, "Installing." in err) == (0, True, True)
    repo = yaml.safe_load((bare.root / "aspect-ci.yaml").read_text())["repos"]["shop"]
    assert (repo["env"], repo["packages"]) == ({"PYTHONPATH": "src"}, ["six"])
    assert "--nightly" in out and not list(bare.root.glob(".github/workflows/*nightly*"))

    secrets = "".join(f"def test_{n}():\n    os.environ['KEY_{n}']\n" for n in "ABC")
    bare.commit({"tests/test_more.py": f"import os\n{secrets}"})
    failed = bare.cli("init")
    assert (failed.code, "not ready" in failed.err) == (1, True)
    assert re.search(r"3  KeyError: 'KEY_A'.*\n +Set the variable in `env`", failed.out)


def test_django_s_runner(bare):
    bare.commit(
        {
            "requirements.txt": "django==5.2",
            "runtests.py": 'os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")',
            "tests/__init__.py": "",
            "tests/settings.py": 'INSTALLED_APPS = ["django.contrib.contenttypes"]\n'
            'DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}',
            "tests/test_types.py": "from django.contrib.contenttypes.models import ContentType\n"
            "from django.test import TestCase\nclass Types(TestCase):\n"
            "    def test_some(self):\n        self.assertTrue(ContentType.objects.count())",
        }
    )
    assert "1 tests pass, 0 fail" in bare.cli("init").out


def folder_of(bare, files):
    bare.write(files)
    return Folder("shop", Tree(bare.root, "", files, "abc", 1_780_000_000), ".")  # May 2026


def settings_of(bare, files):
    return runner_settings("shop", folder_of(bare, files).tree)


def test_a_package_is_only_added_if_the_repo_names_it(bare):
    extras = '[project.optional-dependencies]\nall = ["PyYAML>=6", "djangorestframework", "big"]'
    workflow = "run: pip install -U pytest-mock"
    folder = folder_of(bare, {"pyproject.toml": extras, ".github/workflows/ci.yml": workflow})
    causes = [f"No module named '{name}'" for name in ("yaml", "rest_framework", "unheard_of")]
    assert lacking_packages(folder, [*causes, "fixture 'mocker' not found"]) == [
        "PyYAML>=6",
        "djangorestframework",
        "pytest-mock",
    ]


@pytest.mark.parametrize(
    ("files", "recorded"),
    [
        ({".python-version": "\ufeff3.13.2\r\n3.12\r\n"}, {"python": "3.13"}),
        ({".tool-versions": "nodejs 18.1.0\npython 3.10.4"}, {"python": "3.10"}),
        ({"pyproject.toml": '[project]\nrequires-python = "==3.9.*"'}, {"python": "3.9"}),
        ({"package.json": "{}", ".nvmrc": "v22.13.0 # pinned"}, {"node": "22"}),
        ({"package.json": "{}", ".nvmrc": "lts/*"}, {"node": "24"}),
        ({"package.json": "{}", ".node-version": "lts/Iron"}, {"node": "20"}),
        ({"package.json": '{"engines": {"node": "^98.1.0 || >=100"}}'}, {"node": "98"}),
    ],
)
def test_the_version_that_a_repo_names_is_recorded(bare, files, recorded):
    command = "vitest" if "package.json" in files else None
    assert runtime_settings(folder_of(bare, files), command) == recorded


@pytest.mark.parametrize(
    ("files", "workdir", "command"),
    [
        ({"api/go.mod": "", "api/a/a_test.go": ""}, "api", "go test -json ./... "),
        ({"go.work": "", "a/go.mod": "", "a/a_test.go": ""}, None, "go test -json $(go list -m"),
        ({"Cargo.toml": "", "a/Cargo.toml": "", "a/src/lib.rs": "#[test]"}, None, "cargo test"),
        ({"pom.xml": "", "a/pom.xml": "", "a/src/test/java/CartTest.java": ""}, None, "mvn --off"),
        (
            {
                "package.json": '{"scripts": {"test": "turbo"}, "dependencies": {"jest": "1"}}',
                "packages/a/package.json": '{"scripts": {"test": "mocha"}}',
                "packages/a/test/a.js": "",
            },
            "packages/a",
            "mocha",
        ),
    ],
)
def test_other_languages_and_workspaces(bare, files, workdir, command):
    found = settings_of(bare, files)
    assert (found.get("workdir"), found["test_command"][: len(command)]) == (workdir, command)


def test_the_project_with_most_tests_is_chosen(bare):
    files = {"pyproject.toml": "", "api/pyproject.toml": "", "web/a.test.ts": ""}
    files |= {"web/package.json": '{"scripts": {"test": "vitest"}}'}
    files |= {"api/tests/test_a.py": "", "api/tests/test_b.py": ""}
    assert settings_of(bare, files) == {"workdir": "api", "tests": ["api/tests"]}
    with pytest.raises(InputError, match="--test-command"):
        settings_of(bare, {"main_spec.rb": ""})


def test_django_s_test_files_are_collected(bare):
    found = settings_of(bare, {"manage.py": "", "blog/tests.py": ""})
    assert "tests.py" in found["pytest_args"][1]


@pytest.mark.parametrize(
    ("scripts", "start", "end"),
    [
        ({"test": "pnpm lint && vitest run --coverage --typecheck"}, "vitest run --cov", "xml"),
        ({"test": "npm run x", "test:x": "vitest -c a.ts --watch"}, "vitest run", "-c a.ts"),
        (
            {
                "test": r'TZ=NZ npm run tz && jest --coverageThreshold="{ \"a\": { \"b\": 1} }"',
                "tz": "date && jest test/timezone.test",
            },
            "jest --ci",
            "--watchman=false",
        ),
        (
            {"test": "nyc npm run -s unit", "unit": "mocha -R spec -b -r x 'a b/*.js' 2>&1 | cat"},
            "mocha --reporter xunit",
            "junit.xml -r x 'a b/*.js'",
        ),
        ({"test": "cross-env TZ=UTC jest --bail 1 -i"}, "TZ=UTC jest --ci", "false -i"),
        (
            {"test": "node --experimental-vm-modules node_modules/jest/bin/jest.js"},
            "node --experimental-vm-modules node_modules/jest/bin/jest.js --ci",
            "false",
        ),
        (
            {"test": "c8 node --import tsx --test --test-reporter spec t/*.ts"},
            "node --import tsx --test --test-reporter=",
            "xml t/*.ts",
        ),
    ],
)
def test_npm_scripts_keep_their_own_options(bare, scripts, start, end):
    files = {"package.json": "\ufeff" + json.dumps({"scripts": scripts}), "test/a.js": ""}
    command = settings_of(bare, files)["test_command"]
    assert command.startswith(start)
    assert command.endswith(f"{end} {{tests}}")
