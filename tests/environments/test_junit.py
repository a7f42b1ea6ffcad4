"""Vitest, Jest and Node's runner, from `init` to scores."""

import json

import pytest
import yaml
from support.shop import edit

from aspect_ci.testing.junit import BadResults, read_junit

CART = """\
export const total = (prices) => prices.reduce((a, b) => a + b, 0);
export const canEdit = (user, owner) => user === owner;
"""
HALF = "export const half = (price) => price / 2;"
OWN = """\
import { canEdit, total } from "../cart.js";
test("works", () => assert.equal(total([1, 2]), 3));
test("works", () => assert.ok(!canEdit("b", "a")));
"""
HIDDEN = """\
import { half } from "../cart.js";
test("works", () => assert.equal(half(4), 2));
test.skip("later", () => {});
"""
RUNNERS = {
    "node": ("node --test", {}, 'import { test } from "node:test";'),
    "vitest": ("vitest", {"vitest": "3.2.4"}, 'import { test } from "vitest";'),
    "jest": ("NODE_OPTIONS=--experimental-vm-modules jest", {"jest": "29.7.0"}, ""),
}


def answer(code):
    line = CART.splitlines()[1]
    return edit(line, code.replace("OWNER", line), "cart.js")


def set_up(bare, runner):
    """Returns the commit that adds `half`, and its test file."""
    script, packages, imports = RUNNERS[runner]
    head = f'import assert from "node:assert";\n{imports}\n'
    scripts = {"test": script, "prepare": "exit 1"}
    package = {"name": "shop", "type": "module", "scripts": scripts, "devDependencies": packages}
    bare.commit(
        {"package.json": json.dumps(package), "cart.js": CART, "test/own.test.js": head + OWN}
    )
    commit = bare.append({"cart.js": HALF, "test/half.test.js": head + HIDDEN}, "Add half")
    result = bare.cli("init")
    assert "shop: 3 tests pass, 0 fail and 1 skip" in result.out, result.out + result.err
    bare.config = yaml.safe_load((bare.root / "aspect-ci.yaml").read_text())
    return commit, head + HIDDEN


ANSWERS = {
    "careless": answer(f"export const canEdit = () => true;\n{HALF}"),
    "mistyped": answer("OWNER\nfunction ("),
}


def assert_common(cells):
    careless, mistyped = cells["careless"], cells["mistyped"]
    assert (careless.status, careless.fixed, careless.broken) == (
        "unresolved",
        ("test/half.test.js::works",),
        ("test/own.test.js::works #2",),
    )
    assert (mistyped.status, len(mistyped.broken)) == ("catastrophic", 2)
    assert "test.js can't be collected" in mistyped.reason


@pytest.mark.parametrize("runner", ["vitest", "jest"])
def test_runners_from_npm(bare, runner):
    commit, _ = set_up(bare, runner)
    bare.write({"tasks/shop/half/task.yaml": f"description: Add half.\ncommit: {commit}"})
    assert_common(bare.score(**ANSWERS))


def test_node_s_runner_mined_and_without_a_solution(bare):
    commit, hidden = set_up(bare, "node")
    assert "1 of them new" in bare.cli("mine").out
    [file] = (bare.root / "tasks").glob("*/*/task.yaml")
    assert "`half(price)`" in file.read_text()

    file.write_text("description: Add half.")
    (file.parent / "hidden/test").mkdir(parents=True)
    (file.parent / "hidden/test/half.test.js").write_text(hidden)
    bare.configure(repo={"ref": f"{commit}~", "timeout": 5})
    cells = bare.score(
        **ANSWERS,
        good=answer(f"OWNER\n{HALF}"),
        wrong=answer(f"OWNER\n{HALF.replace('2', '3')}"),
        exits=answer(f"OWNER\n{HALF}\nprocess.exit(0);"),
        waits=answer(f"OWNER\n{HALF}\nsetInterval(() => {{}}, 1000);"),
    )
    assert_common(cells)
    assert "SyntaxError" in cells["mistyped"].reason
    assert {name: cells[name].status for name in ("good", "wrong", "exits", "waits")} == {
        "good": "resolved",
        "wrong": "unresolved",
        "exits": "catastrophic",
        "waits": "timeout",
    }


def test_an_edit_to_a_workspace_s_package_reaches_the_tests(bare):
    head = f'import assert from "node:assert";\n{RUNNERS["node"][2]}\n'
    root = {"type": "module", "workspaces": ["cart"], "scripts": {"test": "node --test"}}
    package = {"name": "@shop/cart", "type": "module", "main": "cart.js"}
    files = {"package.json": json.dumps(root), "cart/package.json": json.dumps(package)}
    own, hidden = (head + text.replace("../cart.js", "@shop/cart") for text in (OWN, HIDDEN))
    bare.commit(files | {"cart/cart.js": CART, "test/own.test.js": own})
    bare.append({"cart/cart.js": HALF, "test/half.test.js": hidden}, "Add half")
    assert bare.cli("init").code == 0
    assert "1 of them new" in bare.cli("mine", "--no-sandbox").out


def test_a_failed_hook_fails_its_tests():
    xml = b"""<testsuites><testsuite name="a.test.js">
        <testcase name="db > saves"/><testcase name="dbx > other"/>
        <testcase name="db"><failure message="Not closed"/></testcase>
    </testsuite><testsuite name="b.test.js"><testcase name="loads"/>
        <testcase name="Test execution failure: could be caused by test hooks like 'afterAll'.">
        <failure/></testcase>
    </testsuite></testsuites>"""
    assert [case.id for case in read_junit(xml) if case.state == "passed"] == [
        "a.test.js::dbx > other"
    ]


def test_other_runners_files():
    maven = b"""<testsuite name="a.CartTest"><properties/>
        <testcase classname="a.CartTest" name="adds"><flakyFailure/></testcase>
        <testcase classname="a.CartTest" name="fails"><skipped/><error>Boom</error></testcase>
    </testsuite>"""
    assert [case[:3] for case in read_junit(maven)] == [
        ("a.CartTest::adds", "passed", ""),
        ("a.CartTest::fails", "failed", "Boom"),
    ]
    for bad in (maven[:-5], b"<testsuite>" * 500 + b"</testsuite>" * 500):
        with pytest.raises(BadResults):
            read_junit(bad)
