"""Rust from `init` to scores, Go's toolchain in the sandbox, and the bundled reporters."""

import json
import subprocess
import sys
from pathlib import Path

import yaml
from support.shop import edit

from aspect_ci.sandbox.reporters import to_junit, unittest_junit
from aspect_ci.testing.junit import read_junit

MANIFEST = (
    '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ntwo = "1"\n'
)
LIBRARY = """\
// The shop.
/// ```
/// assert_eq!(shop::double(2), 4);
/// ```
pub fn double(n: u32) -> u32 {
    n * two::TWO
}
"""
HALF = "pub fn half(n: u32) -> u32 { n / 2 }"
UNITTESTS = """\
import unittest

class Cart(unittest.TestCase):
    def test_adds(self): pass
    def test_rows(self):
        for row in (1, 2):
            with self.subTest(row=row): self.assertEqual(row, 2)
    @unittest.skip("later")
    def test_later(self): pass
"""


def test_cargo_with_a_dependency_from_the_users_own_source(bare, tmp_path):
    crate = tmp_path / "crates/two"
    (crate / "src").mkdir(parents=True)
    (crate / "Cargo.toml").write_text('[package]\nname = "two"\nversion = "1.0.0"\n')
    (crate / "src/lib.rs").write_text("pub const TWO: u32 = 2;")
    (crate / ".cargo-checksum.json").write_text(json.dumps({"files": {}, "package": "0" * 64}))
    (tmp_path / "config.toml").write_text(
        f'[source.crates-io]\nreplace-with = "own"\n[source.own]\ndirectory = "{crate.parent}"\n'
    )
    env = {"CARGO_HOME": str(tmp_path), "CARGO_NET_OFFLINE": "true"}
    bare.commit({"Cargo.toml": MANIFEST, "src/lib.rs": LIBRARY})
    test = "#[test]\nfn halves() { assert_eq!(shop::half(4), 2); }\n"
    commit = bare.append({"src/lib.rs": HALF, "tests/half.rs": test}, "Add half")
    result = bare.cli("init", env=env)
    assert "2 tests pass, 0 fail" in result.out, result.out + result.err

    bare.config = yaml.safe_load((bare.root / "aspect-ci.yaml").read_text())
    bare.write({"tasks/shop/half/task.yaml": f"description: Add half.\ncommit: {commit}"})
    adds_half = edit("// The shop.", f"{HALF}\n\n", "src/lib.rs")  # which moves the doctest
    careless = adds_half + edit("    n * two::TWO", "    n", "src/lib.rs")
    more = adds_half + edit('two = "1"', 'two = "1"\nthree = "1"', "Cargo.toml")
    cells = bare.run(*bare.record(careless=careless, more=more), env=env, code=3).cells
    assert (cells[0].fixed, cells[0].broken) == (
        ("half tests/half.rs::halves",),
        ("shop doctests::src/lib.rs - double",),
    )
    assert (cells[1].status, "three" in cells[1].reason) == ("missing", True)


def test_go_and_its_library_are_mounted(bare):
    report = """echo '<testsuite><testcase name="a"/></testsuite>' > out.xml"""
    bare.configure(repo={"test_command": f"go list fmt && {report}", "junit": "out.xml"})
    bare.commit()
    result = bare.cli("init", "--no-workflows", env={"GOPROXY": "off"})
    assert "1 tests pass" in result.out, result.out + result.err


def states(xml):
    return {case.id: "unloaded" if case.whole_file else case.state for case in read_junit(xml)}


def test_go_s_output_on_a_bad_day():
    """Go 1.26 wrote it, for a failing subtest, a package that doesn't build, and `os.Exit`."""
    output = (Path(__file__).parents[1] / "fixtures/go-test.jsonl").read_bytes()
    done = subprocess.run(
        [sys.executable, to_junit.__file__, "go"], input=output, capture_output=True
    )
    assert (done.returncode, b"undefined: Half" in done.stdout) == (1, True)
    assert states(done.stdout) == {
        "shop/a::TestAdds": "failed",
        "shop/a::TestAdds/one": "passed",
        "shop/a::TestAdds/two": "failed",
        "shop/a::TestLater": "skipped",
        "shop/b": "unloaded",
        "shop/c::TestFirst": "passed",
        "shop/c::TestExits": "failed",
    }


def test_unittest_s_own_runner(tmp_path):
    (tmp_path / "test_cart.py").write_text(UNITTESTS)
    (tmp_path / "test_new.py").write_text("import not_there")
    command = [sys.executable, unittest_junit.__file__, "out.xml", "-m", "unittest"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 1
    assert states((tmp_path / "out.xml").read_bytes()) == {
        "test_cart.py::Cart::test_adds": "passed",
        "test_cart.py::Cart::test_rows": "failed",
        "test_cart.py::Cart::test_later": "skipped",
        "test_new.py": "unloaded",
    }
