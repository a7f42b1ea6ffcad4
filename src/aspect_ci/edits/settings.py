"""Undoes edits to a test runner's settings in files that hold other settings too."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

_HEADER = re.compile(r"^(?=[ \t]*\[)", re.MULTILINE)
_PYTEST_HEADER = re.compile(r"""[ \t]*\[[ \t"']*(tool[ \t"'.:]+)?pytest\b|[ \t]*\[.*pytest11""")
_PLUGINS = re.compile(r"pytest11.*(?:\n[ \t]+\S.*)*")
_TOML_KEYS = (
    ("tool", "pytest"),
    ("project", "entry-points", "pytest11"),
    ("tool", "poetry", "plugins", "pytest11"),
)
_RUNNER_KEYS = ("jest", "jest-junit", "vitest", "mocha", "ava")
_TEST_SCRIPT = re.compile(r"(pre|post)?test\b")


def keep_runner_settings(name: str, before: bytes | None, after: bytes | None) -> bytes | None:
    """`after` with the runner's settings of `before`, or `before` if they can't be separated."""
    kind = _KINDS.get("vite.config" if name.startswith("vite.config.") else name)
    if kind is None:
        return after
    same, restore = kind
    old, new = (
        (content or b"").decode("utf-8-sig", "surrogateescape") for content in (before, after)
    )
    if same(old, new):
        return after
    restored = restore(old, new) if restore and after is not None else None
    if restored is None or not same(old, restored) or restored.split() == old.split():
        return before
    return restored.encode(errors="surrogateescape")


def _pytest_sections(text: str) -> list[str]:
    return [section for section in _HEADER.split(text) if _PYTEST_HEADER.match(section)]


def _restore_sections(old: str, new: str) -> str:
    kept, pending = [], _pytest_sections(old)
    for section in _HEADER.split(new):
        if not _PYTEST_HEADER.match(section):
            kept.append(section)
        elif pending:
            kept.append(pending.pop(0))
    end = "\r\n" if "\r\n" in new else "\n"
    return "".join(part if part.endswith("\n") else part + end for part in kept + pending if part)


def _same_sections(old: str, new: str) -> bool:
    def settings(text: str) -> list[list[str]]:
        return [part.split() for part in _pytest_sections(text) + _PLUGINS.findall(text)]

    return settings(old) == settings(new)


def _same_toml(old: str, new: str) -> bool:
    try:
        before, after = tomllib.loads(old), tomllib.loads(new)
    except (ValueError, RecursionError):
        # A file that the answer broke should fail its tests, but their Python may read newer TOML.
        return _same_sections(old, new) and old.count("pytest") == new.count("pytest")
    return all(_dig(before, *keys) == _dig(after, *keys) for keys in _TOML_KEYS)


def _dig(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _json_object(text: str) -> dict[str, Any] | None:
    try:
        data = json.loads(text or "{}")
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict) else None


def _scripts(package: dict[str, Any], *, tests: bool) -> dict[str, Any]:
    scripts = package.get("scripts")
    items = scripts.items() if isinstance(scripts, dict) else ()
    return {name: line for name, line in items if bool(_TEST_SCRIPT.match(name)) == tests}


def _same_package(old: str, new: str) -> bool:
    before, after = _json_object(old) or {}, _json_object(new)
    return after is None or (  # a broken file fails its tests
        _scripts(before, tests=True) == _scripts(after, tests=True)
        and all(before.get(key) == after.get(key) for key in _RUNNER_KEYS)
    )


def _restore_package(old: str, new: str) -> str:
    before, after = _json_object(old) or {}, _json_object(new) or {}
    wanted = {key: before.get(key) for key in _RUNNER_KEYS}
    scripts = _scripts(after, tests=False) | _scripts(before, tests=True)
    if isinstance(before.get("scripts"), dict):  # keep their order
        scripts = {name: scripts[name] for name in before["scripts"] if name in scripts} | scripts
    wanted["scripts"] = scripts or None
    merged = {k: v for k, v in (after | wanted).items() if v is not None or k not in wanted}
    if merged == before:
        return old
    indent = re.search(r"\n([ \t]{1,8})", new)
    text = json.dumps(merged, indent=indent[1] if indent else 2) + "\n"
    return text.replace("\n", "\r\n") if "\r\n" in new else text


def _same_vite(old: str, new: str) -> bool:
    """The file is code, so everything from its `test:` key on counts as Vitest's."""
    return re.split(r"\btest[\"']?\s*:", old)[1:] == re.split(r"\btest[\"']?\s*:", new)[1:]


_KINDS: dict[str, tuple[Callable[[str, str], bool], Callable[[str, str], str] | None]] = {
    "pyproject.toml": (_same_toml, _restore_sections),
    "setup.cfg": (_same_sections, _restore_sections),
    "setup.py": (lambda old, new: old.count("pytest11") == new.count("pytest11"), None),
    "package.json": (_same_package, _restore_package),
    "vite.config": (_same_vite, None),
}
