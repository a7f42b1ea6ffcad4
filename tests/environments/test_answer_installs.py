"""Answers that add a dependency, or edit what the install builds from."""

import json
import uuid

from support import indexes
from support.shop import FIX, TARGETS, edit, on_import

PROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = [\n]\n'
GENERATOR = """\
import json, pathlib
rate = json.loads(pathlib.Path("rate.json").read_text())["rate"]
pathlib.Path("shop/_rate.py").write_text(f"RATE = {rate}")
pathlib.Path("shop/tracked.py").write_text(f"RATE = {rate}")
"""
SETUP = """\
from setuptools import Extension, setup
setup(name="shop", packages=["shop"], ext_modules=[Extension("shop.fast", ["shop/fast.c"])])
"""
C = "int answer(void) {\n    return 42;\n}\n"
USES_C = """\
import ctypes, glob

def test_answer():
    assert ctypes.CDLL(glob.glob("shop/fast*.so")[0]).answer() == 42
"""


def adds(requirement, code=""):
    line = "dependencies = ["
    declared = edit(line, f'{line}"{requirement}"', "pyproject.toml")
    return FIX + declared + (on_import(code) if code else "")


def statuses(cells):
    return {name: cell.status for name, cell in cells.items()}


def test_an_added_dependency_is_installed_from_wheels_for_that_cell_alone(shop, tmp_path):
    folder = tmp_path / "wheels"
    folder.mkdir()
    for name, data in (
        indexes.wheel("shop_rounding", "1", "import shop_digits", requires=["shop_digits"]),
        indexes.wheel("shop_digits", "1"),
        ("shop_source-1.tar.gz", indexes.archive({"shop_source-1/setup.py": "raise SystemExit"})),
    ):
        (folder / name).write_bytes(data)
    shop.commit({"pyproject.toml": PROJECT})
    assert shop.cli("validate", "--no-hunks", "--repeats", "1").code == 0  # while pytest can be had
    with indexes.serve({"/simple/shop-down/": 503}) as index:
        env = {"UV_FIND_LINKS": str(folder), "UV_DEFAULT_INDEX": f"{index.url}/simple"}
        arguments = shop.record(
            declared=adds("shop-rounding", "import shop_rounding"),
            undeclared=FIX + on_import("import shop_rounding"),
            invented=adds("shop-invented"),
            invalid=adds('"'),
            down=adds("shop-down"),
            source=adds("shop-source"),
            url=adds(f"shop-url @ {index.url}/shop_url-1-py3-none-any.whl"),
        )
        run = shop.run(*arguments, "--cold", env=env | {"UV_HTTP_RETRIES": "0"}, code=3)
    cells = {cell.arm: cell for cell in run.cells}
    assert statuses(cells) == {
        "declared": "resolved",
        **dict.fromkeys(("undeclared", "invented", "invalid"), "catastrophic"),
        **dict.fromkeys(("down", "source", "url"), "missing"),
    }
    assert cells["declared"].fixed == TARGETS
    for name in ("invented", "down", "source", "url"):
        assert f"shop-{name}" in cells[name].reason


def test_an_added_npm_package_is_installed_without_its_scripts(bare):
    test = 'require("node:test")("halves", () => require("node:assert").equal(require(".")(4), 2));'
    package = '{"name": "shop",\n"dependencies": {\n}}\n'
    bare.commit({"package.json": package, "index.js": "module.exports = (n) => n;\n"})
    command = 'node --test --test-reporter="$NODE_JUNIT" --test-reporter-destination=junit.xml'
    bare.configure(repo={"test_command": command, "junit": "junit.xml"})
    bare.task("half", {"half.test.js": test}, solution=None, files=["index.js"])

    def uses(name):
        line = '"dependencies": {'
        declared = edit(line, f'{line}"{name}": "^1.0.0"', "package.json")
        code = f'module.exports = require("{name}");'
        return declared + edit("module.exports = (n) => n;", code, "index.js")

    manifest = {"name": "@shop/half", "version": "1.0.0", "scripts": {"install": "exit 1"}}
    files = {"package.json": json.dumps(manifest), "index.js": "module.exports = (n) => n / 2;"}
    pages = {"/half.tgz": indexes.archive({f"package/{n}": text for n, text in files.items()})}
    with indexes.serve(pages) as registry:
        release = {**manifest, "dist": {"tarball": f"{registry.url}/half.tgz"}}
        pages["/@shop%2fhalf"] = {"name": "@shop/half", "versions": {"1.0.0": release}}
        env = {"npm_config_registry": registry.url}
        cells = bare.score(env=env, real=uses("@shop/half"), invented=uses("@shop/invented"))
    assert [len(cell.fixed) for cell in cells.values()] == [1, 0]
    assert "@shop/invented" in cells["invented"].reason


def test_a_generated_module_follows_its_input_in_commits_and_in_answers(shop, tmp_path):
    def rate(number):
        test = f"from shop._rate import RATE\n\ndef test_rate():\n    assert RATE == {number}\n"
        return {
            "rate.json": f'{{"rate": {number}}}\n',
            "shop/tracked.py": f"RATE = {number}",
            "tests/test_rate.py": test,
            "tests/test_tracked.py": test.replace("._rate", ".tracked"),
        }

    shop.configure(repo={"install": [f"python generate.py  # {uuid.uuid4()}"]})
    shop.commit({"generate.py": GENERATOR, ".gitignore": "_rate.py", **rate(1)})
    shop.score("--cold", right=FIX)
    shop.commit(rate(2))
    (tmp_path / ".npmrc").write_text("//example.com/:_authToken=secret-login\nfund=false\n")
    with indexes.serve({}) as listener:
        probe = (
            "import json, os, pathlib, socket\n"
            f"assert socket.socket().connect_ex({listener.server_address!r})\n"
            "settings = (pathlib.Path.home() / '.npmrc').read_text()\n"
            "assert 'fund' in settings and 'secret-' not in settings + str(os.environ)"
        )
        cells = shop.score(
            "--cold",
            env={"HOME": str(tmp_path), "UV_INDEX_SHOP_PASSWORD": "secret-login"},
            changes=FIX + edit('{"rate": 2}', '{"rate": 1}', "rate.json"),
            probes=FIX + edit("import json, pathlib", probe, "generate.py"),
        )
    assert cells["changes"].broken == (
        "tests/test_rate.py::test_rate",
        "tests/test_tracked.py::test_rate",
    )
    assert cells["probes"].status == "resolved", cells["probes"].reason


def test_c_is_compiled_again(shop):
    shop.commit({"setup.py": SETUP, "shop/fast.c": C, "tests/test_fast.py": USES_C})
    cells = shop.score(
        "--cold",
        wrong=FIX + edit("    return 42;", "    return 41;", "shop/fast.c"),
        mistyped=FIX + edit("    return 42;", "    return 42", "shop/fast.c"),
    )
    assert cells["wrong"].broken == ("tests/test_fast.py::test_answer",)
    assert cells["mistyped"].status == "catastrophic"
    assert "shop/fast.c:2" in cells["mistyped"].reason


def test_a_build_that_needs_the_network_leaves_its_answer_unscored(shop):
    with indexes.serve({"/": b""}) as server:
        fetch = f"import socket; socket.create_connection({server.server_address!r})\n"
        shop.configure(repo={"install": ["python generate.py"]})
        shop.commit({"generate.py": fetch + GENERATOR, "rate.json": '{"rate": 1}\n'})
        changes = FIX + edit('{"rate": 1}', '{"rate": 2}', "rate.json")
        run = shop.run(*shop.record(right=FIX, changes=changes), "--cold", code=3)
    assert [cell.status for cell in run.cells] == ["resolved", "missing"]
    assert "can't be done again offline" in run.cells[1].reason
