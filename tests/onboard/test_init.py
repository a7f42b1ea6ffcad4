import json
import tempfile

import pytest
import yaml
from support.shop import CART, OWN_TESTS

from aspect_ci.authoring.init import runner_settings
from aspect_ci.common.errors import InputError
from aspect_ci.common.file_roles import kb_patterns
from aspect_ci.common.origin import origin

SHOP = {"shop/__init__.py": "", "shop/cart.py": CART, "tests/test_cart.py": OWN_TESTS}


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
    assert written["repos"] == {"shop": {"source": ".", "kb": kb, "tests": ["tests"]}}

    config.write_text(edited := config.read_text() + "samples: 5\n")
    bare.write({"tests/conftest.py": ""})
    again = bare.cli("init")
    assert again.code == 0
    assert "shop: 4 tests pass, 0 fail and 0 skip" in again.out
    assert ("replace your_org/aspect-ci and v0" in again.out) == (origin() is None)
    assert again.out.endswith("Next: aspect-ci mine\n")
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
    with tempfile.TemporaryDirectory(dir="/tmp") as cache:  # short, so that nox renames the venv
        options = ["--test-command", "sh check.sh", "--junit", "out.xml", "--no-workflows"]
        result = bare.cli("init", *options, env={"ASPECT_CI_CACHE": cache})
        bare.append({"check.sh": "; echo Unhandled error; exit 1"}, "Fail outside any test")
        failed = bare.cli("init", *options, env={"ASPECT_CI_CACHE": cache})
    assert (failed.code, "exit code 1. Unhandled error" in failed.out) == (1, True)
    assert (result.code, "1 tests pass" in result.out) == (0, True), result.err
    assert not (bare.root / ".github").exists()
    assert "list them under `kb`" in result.out


def settings_of(bare, files):
    bare.write(files)
    return runner_settings(bare.root, files)


def test_the_project_with_most_tests_is_chosen(bare):
    files = {"pyproject.toml": "", "api/pyproject.toml": "", "web/a.test.ts": ""}
    files |= {"web/package.json": '{"scripts": {"test": "vitest"}}'}
    files |= {"api/tests/test_a.py": "", "api/tests/test_b.py": ""}
    assert settings_of(bare, files) == {"workdir": "api", "tests": ["api/tests"]}
    with pytest.raises(InputError, match="--test-command"):
        settings_of(bare, {"main_test.go": ""})


def test_django_s_test_files_are_collected(bare):
    found = settings_of(bare, {"manage.py": "", "blog/tests.py": ""})
    assert "tests.py" in found["pytest_args"][1]


@pytest.mark.parametrize(
    ("scripts", "start", "end"),
    [
        ({"test": "pnpm lint && vitest run --coverage --typecheck"}, "vitest run --cov", "xml"),
        ({"test": "npm run x", "test:x": "vitest -c a.ts --watch"}, "vitest run", "-c a.ts"),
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
