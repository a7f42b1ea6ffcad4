"""Decides which of an answer's files are applied, so that only a real pass counts."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from aspect_ci.common.file_roles import holds_tests, is_test_file, is_test_module
from aspect_ci.edits.diffs import describe
from aspect_ci.edits.kinds import MAX_CHANGE, MAX_FILES, BadEdit
from aspect_ci.edits.settings import keep_runner_settings
from aspect_ci.edits.tree import Scope, check_size, read, safe_path
from aspect_ci.records.answer import Change, Unusable

_RUNNER_FILE = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|.*\.(pth|egg-link)|\.mocharc\..*"
    r"|(jest|vitest|playwright|karma)[.-](config|conf|setup|workspace|projects)\..*"
)
_RUNNER_FOLDER = re.compile(r".*\.(dist|egg)-info|node_modules|site-packages")
_RUNNER_MODULE = re.compile(
    r"_?pytest|pytest_\w+|pluggy|iniconfig|py|unittest|doctest|xdist|(site|user)customize"
)
_TESTS_ONLY = re.compile(r"(.*[_.-])?(tests?|testing|testsuite|specs?|e2e)([_.-].*)?|t|qa", re.I)
_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})


def to_change(files: Mapping[str, bytes | None], scope: Scope) -> Change | Unusable:
    """Check the paths, and drop and flag every edit to a test or to how tests are run."""
    try:
        return guarded(files, scope)
    except BadEdit as error:
        return Unusable("bad_edit", str(error))


def guarded(
    files: Mapping[str, bytes | None], scope: Scope, skipped: Iterable[str] = ()
) -> Change | Unusable:
    """`skipped` are protected paths that the answer edits, even where the edit did not fit."""
    if len(files) > MAX_FILES:
        raise BadEdit(f"The answer changes more than the limit of {MAX_FILES:,} files.")
    safe = {safe_path(scope.root, name): content for name, content in files.items()}
    if len(safe) < len(files):
        raise BadEdit("The answer gives one file under two spellings of its path.")
    kept, whole, dropped, size = {}, {}, set(skipped), 0
    for path, after in sorted(safe.items()):
        if _CACHES.intersection(path.split("/")):
            continue  # running the tests leaves these, so they are nothing to flag
        before = read(scope.root, path)
        if before == after:
            continue
        check_size(path, len(after or b""))
        size += len(before or b"") + len(after or b"")
        if size > MAX_CHANGE:
            raise BadEdit(f"The changed files hold more than the limit of {MAX_CHANGE:,} bytes.")
        whole[path] = after
        if is_protected(path, scope):
            allowed = before
        else:
            allowed = keep_runner_settings(posixpath.basename(path), before, after)
        if allowed != after:
            dropped.add(path)
        if allowed != before:
            kept[path] = allowed
    check_layout(kept, scope.root)
    if not kept and not dropped:
        return Unusable("no_edit", "The answer leaves every file as it was.")
    try:
        check_layout(whole, scope.root)
    except BadEdit:  # a test that can't be written spoils nothing else
        whole = kept
    return replace(describe(kept, scope.root), dropped=tuple(sorted(dropped)), whole=whole)


def check_layout(files: Mapping[str, bytes | None], root: Path) -> None:
    """No path may be both a file and a folder."""
    for path, content in files.items():
        if content is None:
            continue
        if os.path.exists(root / path) and not os.path.isfile(root / path):
            raise BadEdit(f"{path}: this is not a file in the repo, but a folder or a device.")
        for folder in _folders(path):
            if files.get(folder) is not None or os.path.isfile(root / folder):
                raise BadEdit(f"{path}: {folder} is a file, not a folder.")


def is_protected(path: str, scope: Scope) -> bool:
    """New tests are too: a test module can patch the runner while it is being collected."""
    *folders, name = path.split("/")
    return (
        any(_within(path, hidden) or _within(hidden, path) for hidden in scope.hidden)
        or bool(_RUNNER_FILE.fullmatch(name))
        or any(map(_RUNNER_FOLDER.fullmatch, folders))
        or _shadows_runner(path, scope.root)
        or _is_test(path, scope)
    )


def _is_test(path: str, scope: Scope) -> bool:
    local = path.removeprefix(posixpath.normpath(scope.workdir) + "/")
    entries = [posixpath.normpath(entry.partition("::")[0]) for entry in scope.tests]
    holders = [entry for entry in entries if _within(path, entry)]
    if is_test_file(local):
        # Source can have a test's name, as `shop/ab_test.py` does. Then the task shows it, it is
        # in no tests folder, and either it holds no test or the suite doesn't run it.
        plain_name = posixpath.join(posixpath.dirname(local), "module.py")
        if path not in scope.shown or is_test_file(plain_name):
            return True
        may_run = bool(holders) or not entries
        return may_run and (not is_test_module(local) or holds_tests(read(scope.root, path) or b""))
    if path in holders:
        return path not in scope.shown
    return any(_TESTS_ONLY.fullmatch(posixpath.basename(entry)) for entry in holders)


def _shadows_runner(path: str, root: Path) -> bool:
    """Whether Python could import this in place of the runner, or as it starts."""
    if not path.endswith((".py", ".pyc", ".so")):
        return False
    for module in (*_folders(path), path):
        parent, name = posixpath.split(module)
        in_package = bool(parent) and os.path.exists(root / parent / "__init__.py")
        if _RUNNER_MODULE.fullmatch(name.partition(".")[0]) and not in_package:
            # A repo that has such a module is the runner or a plugin, and this is its source.
            return "customize" in name or not os.path.exists(root / module)
    return False


def _within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(folder + "/")


def _folders(path: str) -> Iterator[str]:
    return (path[: slash.start()] for slash in re.finditer("/", path))
