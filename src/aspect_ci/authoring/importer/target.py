"""Pins a target repo to a commit, and reads that commit."""

import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from aspect_ci.authoring.importer.checkout import Checkout, OldRepo
from aspect_ci.common.errors import InputError
from aspect_ci.common.text import decode
from aspect_ci.suite.objects import Entry, list_tree, read_blobs
from aspect_ci.suite.source import Source, is_url

# Aspect-Bench pins nothing, and its tests no longer fit these repositories' heads.
_FITTING = {
    "fastapi/full-stack-fastapi-template": "1d95d01fc706a2c687bf83a3cba4b545177b93c9",
    "djangopackages/djangopackages": "5dc92ccf42a768a398bec52821776e6f9ad2d1da",
}
_PACKAGING = ("requirements.txt", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile")


@dataclass(frozen=True)
class Target:
    source: str  # as the config gives it
    commit: str
    workdir: str
    notes: tuple[str, ...] = ()
    repository: Path | None = None  # None if it could not be reached
    entries: Mapping[str, Entry] = field(default_factory=dict)

    def find(self, path: str) -> str | None:
        """A file's path from the root, given from there or from the workdir."""
        options = (posixpath.normpath(posixpath.join(start, path)) for start in ("", self.workdir))
        return next((option for option in options if option in self.entries), None)

    def text(self, path: str) -> str:
        assert self.repository
        [(_, data)] = read_blobs(self.repository, [self.entries[path].blob])
        return decode(data)

    def settings(self) -> dict[str, object]:
        """What the config has to say about its environment, beyond what detection finds."""
        found: dict[str, object] = {"workdir": self.workdir} if self.workdir != "." else {}
        if version := self._python():
            found["python"] = version
        if not any(f"{self.workdir}/{name}" in self.entries for name in _PACKAGING):
            up = posixpath.relpath("/", f"/{self.workdir}")
            above = [name for name in _PACKAGING[:3] if name in self.entries and up != "."]
            if above:
                what = f"-e {up}" if above[0] == "setup.py" else f"-r {up}/{above[0]}"
                found["install"] = [f"uv pip install {what}"]
        return found

    def _python(self) -> str:
        """The version that it runs on. Its pinned packages may not exist for a newer one."""
        if path := self.find(".python-version"):
            versions = re.findall(r"^(3\.\d+)", self.text(path))
        else:
            versions = [
                version
                for path in self.entries
                if posixpath.basename(path) == "Dockerfile"
                for version in re.findall(r"^FROM\s+python:(3\.\d+)", self.text(path), re.M)
            ]
        return versions[0] if len(set(versions)) == 1 else ""


def pin(
    checkout: Checkout,
    name: str,
    old: OldRepo,
    source: str | None,
    ref: str | None,
    out: Path,
    cache: Path,
) -> Target:
    """`source` and `ref` are what the user chose, if anything."""
    url = old.git_url if old.git_url and is_url(old.git_url) else ""
    clone = checkout.root / "repos" / old.path
    where = source or (str(clone) if (clone / ".git").exists() else url)
    if not where:
        raise InputError(
            f"{name}: has no git_url, and no clone in repos/{old.path}. Name one with "
            f"--source {name}=PATH."
        )
    fitting = _FITTING.get("/".join(re.split("[/:]", url.lower().removesuffix(".git"))[-2:]))
    if not is_url(where):
        folder = Path(where).expanduser().resolve()
        if not folder.is_dir():
            raise InputError(
                f"--source {name}: there is no folder {folder}. Give a clone or a URL."
            )
        near = folder.is_relative_to(out.parent)
        written = os.path.relpath(folder, out) if near else str(folder)
    else:
        written = where
    opened = Source.open(name, where, Path.cwd(), cache, os.environ)
    try:
        at = opened.locate(ref or fitting or "HEAD")
    except InputError as error:
        if ref or source or not fitting or where != url:
            raise InputError(
                f"{error}\nChoose with --source {name}=PATH and --ref {name}=COMMIT."
            ) from None
        note = (
            f"{url} could not be reached, so its file lists and its Python version are unchecked. "
            f"To use a clone, import again with --source {name}=PATH."
        )
        return Target(url, fitting, old.backend_path, (note,))
    notes = []
    if not (ref or fitting):
        notes.append(
            f"Pinned to its HEAD, {at.commit[:8]}. If its tests were written for another commit, "
            "change `ref`."
        )
    entries = list_tree(at.repository, at.commit, opened.prefix)
    return Target(written, at.commit, old.backend_path, tuple(notes), at.repository, entries)
