"""A small git repository with a suite in it, driven through the real command line.

shop.task("second", ...)            # the task "discount" is there already
shop.configure(samples=1, repo={"timeout": 2})
cells = shop.score(good=FIX, idle="Which one?")
result = shop.cli("run", env=models.env)
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from textwrap import dedent

import yaml

from aspect_ci.records.run import load_run

CART = """\
def total(prices, discount=0):
    return sum(prices)


def can_edit(user, owner):
    return user == owner
"""
OWN_TESTS = """\
from shop.cart import can_edit, total


def test_total():
    assert total([1, 2]) == 3


def test_owner_can_edit():
    assert can_edit("a", "a")


def test_stranger_cannot_edit():
    assert not can_edit("b", "a")


def test_guest_cannot_edit():
    assert not can_edit(None, "a")
"""
HIDDEN_TESTS = """\
from shop.cart import total


def test_half_off():
    assert total([10], discount=0.5) == 5


def test_free():
    assert total([10], discount=1) == 0
"""
SOLUTION = """\
--- a/shop/cart.py
+++ b/shop/cart.py
@@ -1,3 +1,3 @@
 def total(prices, discount=0):
-    return sum(prices)
+    return sum(prices) * (1 - discount)
\x20
"""
TARGETS = ("tests/test_discount.py::test_free", "tests/test_discount.py::test_half_off")
OWNERSHIP = (
    "tests/test_cart.py::test_guest_cannot_edit",
    "tests/test_cart.py::test_stranger_cannot_edit",
)


def edit(search, replace, path="shop/cart.py"):
    search = f"{search}\n" if search else ""
    return f"{path}\n```\n<<<<<<< SEARCH\n{search}=======\n{replace}\n>>>>>>> REPLACE\n```\n"


def on_import(code):
    """An edit that runs `code` when the shop is imported."""
    return edit(
        "def can_edit(user, owner):", f"{dedent(code).strip()}\n\n\ndef can_edit(user, owner):"
    )


FIX = edit("    return sum(prices)", "    return sum(prices) * (1 - discount)")
DROP_OWNERSHIP = edit("    return user == owner", "    return True")


@dataclass
class Result:
    code: int
    out: str
    err: str


class Shop:
    def __init__(self, folder, envs):
        self.folder = folder
        self.root, self.cache, self.out = folder / "repo", folder / "cache", folder / "out"
        self.cache.mkdir()
        (self.cache / "envs").symlink_to(envs)
        self.config = {
            "models": ["anthropic:claude-sonnet-5-6"],
            "samples": 1,
            "reader": False,
            "repos": {"shop": {"source": ".", "kb": ["AGENTS.md"], "tests": ["tests"]}},
        }
        self.write(
            {
                "shop/__init__.py": "",
                "shop/cart.py": CART,
                "tests/test_cart.py": OWN_TESTS,
                "AGENTS.md": "Discounts are fractions of one.\n",
            }
        )
        self.configure()
        self.task("discount")
        self.git("init", "-q", "-b", "main")
        self.commit()

    def write(self, files):
        """None deletes."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink(missing_ok=True)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def configure(self, repo=None, **top):
        self.config |= top
        self.config["repos"].get("shop", {}).update(repo or {})
        self.write({"aspect-ci.yaml": yaml.safe_dump(self.config, sort_keys=False)})

    def task(self, name, hidden=HIDDEN_TESTS, solution=SOLUTION, **fields):
        """`hidden` is the text of tests/test_discount.py, or a mapping of files."""
        fields = {
            "description": f"Apply the discount ({name}).",
            "files": ["shop/cart.py"],
            **fields,
        }
        hidden = {"tests/test_discount.py": dedent(hidden)} if isinstance(hidden, str) else hidden
        files = {"task.yaml": yaml.safe_dump(fields), "solution.patch": solution}
        files |= {f"hidden/{path}": text for path, text in hidden.items()}
        self.write({f"tasks/shop/{name}/{path}": text for path, text in files.items()})

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def start(self, *args, env=None, cwd=None):
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "aspect_ci", *map(str, args)],
            cwd=cwd or self.root,
            env={**os.environ, "ASPECT_CI_CACHE": str(self.cache), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def cli(self, *args, **how):
        process = self.start(*args, **how)
        out, err = process.communicate(timeout=600)
        assert "Traceback (most recent call last)" not in err, err
        return Result(process.returncode, out, err)

    def run(self, *args, code=0, **how):
        """`aspect-ci run`, which has to exit with `code`. Returns the stored run."""
        result = self.cli("run", "--out", self.out, *args, **how)
        assert result.code == code, result.err
        return load_run(self.out)

    def record(self, **answers):
        """Makes an arm for each answer to every task. Returns the options that score them."""
        self.configure(arms={name: {"optional": True} for name in answers})
        for task in (self.root / "tasks/shop").iterdir():
            folder = self.folder / "answers/shop" / task.name
            folder.mkdir(parents=True, exist_ok=True)
            for name, text in answers.items():
                (folder / f"{name}.md").write_text(text)
        return ["--answers", self.folder / "answers", "--arms", *answers]

    def score(self, *args, env=None, **answers):
        """The cell of each named answer. The whole run is left in `self.last`."""
        self.last = self.run(*self.record(**answers), *args, env=env)
        return {cell.arm: cell for cell in self.last.cells}
