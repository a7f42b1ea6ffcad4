"""Reads a reference solution, by running `git apply` on copies of the files that it names."""

import codecs
import os
import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from aspect_ci.common.errors import InputError
from aspect_ci.common.git import GitError, git
from aspect_ci.edits.guard import check_layout
from aspect_ci.edits.kinds import MAX_CHANGE, BadEdit
from aspect_ci.edits.text import to_bytes, to_lines
from aspect_ci.edits.tree import read, safe_path

_REMEDY = (
    "Make the patch with `git diff --binary` at the repo's root, on the commit that the task "
    "starts at."
)
_LINK = re.compile(rb"^(index \S+|(new|old|deleted)( file)? mode) 1[26]0000$", re.MULTILINE)
_HEADER = re.compile(rb'^(?:diff --git|\+\+\+|--- (?!/dev/null)) ?"?([abci]/)?', re.MULTILINE)


def read_patch(patch: bytes, root: Path) -> dict[str, bytes | None]:
    """The files that a unified diff changes, as they are after it. File modes are not kept."""
    try:
        patch = _as_git_wrote_it(patch)
        before = {path: read(root, path) for path in _paths(patch, root)}
        try:
            after = _applied(patch, before)
        except GitError:  # the files may have been checked out with CRLF, or saved with a BOM
            plain = {path: data and _plain(data) for path, data in before.items()}
            after = _applied(patch, plain)
            for path, old in before.items():
                if old and old != plain[path] and (new := after[path]):
                    after[path] = to_bytes(to_lines(new), old)
        check_layout(after, root)
    except (BadEdit, GitError) as error:
        raise InputError(f"{' '.join(str(error).split()).rstrip('.')}. {_REMEDY}") from None
    return {path: data for path, data in after.items() if data != before[path]}


def _plain(data: bytes) -> bytes:
    return data if b"\0" in data else data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def _as_git_wrote_it(patch: bytes) -> bytes:
    """Undoes what an editor did on saving it. git ends every header with LF."""
    if len(patch) > MAX_CHANGE:
        raise BadEdit(f"The patch is larger than the limit of {MAX_CHANGE:,} bytes.")
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BadEdit("The patch is UTF-16, as PowerShell's > writes it; it must be UTF-8.")
    if patch.count(b"\n") == patch.count(b"\r\n"):
        patch = _plain(patch)
    if _LINK.search(patch):
        raise BadEdit("A patch can't change a symlink or a submodule.")
    return patch.removeprefix(codecs.BOM_UTF8).removesuffix(b"\n") + b"\n"


def _git_apply(folder: str, patch: bytes, *options: str) -> bytes:
    """With no repository or settings in sight, which could convert line ends."""
    env = {"GIT_DIR": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    first = _HEADER.search(patch)
    strip = "-p1" if first and first[1] else "-p0"
    return git(Path(folder), "apply", strip, "--unidiff-zero", *options, stdin=patch, env=env)


def _paths(patch: bytes, root: Path) -> set[str]:
    """A renamed file's old path is listed only for the reversed patch."""
    rows = b"".join(_git_apply("/", patch, "--numstat", "-z", *way) for way in ((), ("-R",)))
    return {safe_path(root, os.fsdecode(row.split(b"\t", 2)[2])) for row in rows.split(b"\0")[:-1]}


def _applied(patch: bytes, files: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
    with TemporaryDirectory() as folder:
        for path, data in files.items():
            if data is not None:
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, path).write_bytes(data)
        _git_apply(folder, patch, "--whitespace=nowarn")
        return {path: read(Path(folder), path) for path in files}
