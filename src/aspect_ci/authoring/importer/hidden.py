"""Chooses a task's hidden files, which stay as they were written.

Aspect-Bench's tests find their target by their own position. So they keep that position, in a
folder that stands for the checkout, and each cell links the target to where its clone would be.
"""

import posixpath
import re
import shlex

from aspect_ci.authoring.importer.checkout import Checkout, OldRepo, OldTask
from aspect_ci.common.file_roles import is_test_module

FOLDER = "aspect_bench"
REGRESSION = "test_aspect_bench_regression.py"
_HOLDS_TESTS = re.compile(rb"^\s*((async )?def test|class Test)", re.M)


def link_command(old: OldRepo) -> str:
    """For `setup`, which starts in the workdir, and also runs where there are no hidden files."""
    folder = posixpath.relpath(f"/{FOLDER}", f"/{old.backend_path}")
    link = f"repos/{old.path}"
    parent = posixpath.dirname(link)
    root = posixpath.relpath("/", f"/{FOLDER}/{parent}")
    make = f"mkdir -p {shlex.quote(parent)} && ln -s {root} {shlex.quote(link)}"
    return f"if cd {folder} 2>/dev/null; then {make}; fi"


class RepoTests:
    """Files are by path from the repo's tests folder."""

    def __init__(self, checkout: Checkout, repo: str) -> None:
        self._folder = f"src/repos/{repo}/tests"
        self._map = checkout.test_map()
        files = {n: checkout.read(f"{self._folder}/{n}") for n in checkout.files(self._folder)}
        self.modules = {
            name: data
            for name, data in files.items()
            if is_test_module(name) and _HOLDS_TESTS.search(data)
        }
        self.support = {name: data for name, data in files.items() if name not in self.modules}
        above = (
            f"{folder}/{name}"
            for folder in ("src", "src/repos", f"src/repos/{repo}")
            for name in ("pytest.ini", "conftest.py")
        )
        self._above = {name: checkout.read(name) for name in above if checkout.has(name)}
        # Without one, pytest would go on to the target's own settings and conftest.py.
        self._above.setdefault("src/pytest.ini", b"[pytest]\n")

    def of(self, task: OldTask) -> list[str]:
        """The runner's own map comes first, as most `test_command` values name no real file."""
        words = re.findall(r"[^\s\"':]+\.py\b", task.test_command.replace("\\", "/"))
        named = {posixpath.basename(word) for word in words}
        stem = task.id.replace("-", "_")
        for wanted in (
            {self._map.get(task.id, "")},
            named,
            {f"test_aspect_bench_{stem}.py", f"test_{stem}.py"},
        ):
            if found := [n for n in self.modules if {n, posixpath.basename(n)} & wanted]:
                return found
        return []

    def hidden(self, modules: list[str]) -> dict[str, bytes]:
        """By path from the target's root."""
        chosen = self.support | {name: self.modules[name] for name in modules}
        files = self._above | {f"{self._folder}/{name}": data for name, data in chosen.items()}
        return {f"{FOLDER}/{name}": data for name, data in files.items()}
