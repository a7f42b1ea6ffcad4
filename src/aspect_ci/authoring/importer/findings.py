"""Faults of the old suite that can be seen without running it."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from itertools import pairwise

from aspect_ci.authoring.importer.target import Target

_MOST = 3
_DEFINITION = re.compile(r"^\s*(?:export |async )*(?:def|class|function) (\w+)", re.M)
_SETTINGS_MODULE = re.compile(rb"DJANGO_SETTINGS_MODULE\W+([\w.]+)")
_SETTING = re.compile(rb"\bsettings(?:\.|,\s*[\"'])([A-Z][A-Z0-9_]+)")
_WEAK_TESTS = {
    "Some tests search source text, so a comment can pass them.": re.compile(
        rb"getsource\(|open\([^)]*(source|__file__)"
    ),
    "Some tests time the code, so their results can vary.": re.compile(
        rb"(time\.time|perf_counter|monotonic)\(\) - "
    ),
}
_PATH = re.compile(r"[\w@.$-]{1,80}(?:[/\\][\w@.$-]{1,80}){1,20}\.(?:py|[jt]sx?)\b")


def some(names: Iterable[str], most: int = _MOST) -> str:
    listed = list(dict.fromkeys(names))
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" * (len(listed) > most))


def extra_definitions(shown: str, real: str) -> list[str]:
    """What an old prompt's copy of a file defines beyond the real one: an answer left behind."""
    known = set(_DEFINITION.findall(real))
    return [name for name in _DEFINITION.findall(shown) if name not in known]


def weaknesses(tests: list[bytes]) -> list[str]:
    return [note for note, sign in _WEAK_TESTS.items() if any(map(sign.search, tests))]


def out_of_reach(tests: list[bytes], support: Mapping[str, bytes], files: Iterable[str]) -> str:
    """Why a task can't be passed: its tests bring Django settings that replace the repo's."""
    modules = _SETTINGS_MODULE.findall(b"\n".join(support.values()))
    names = [f"{module.decode().replace('.', '/')}.py" for module in modules]
    name = next((name for name in names if name in support), None)
    if name is None or re.search(rb"^from [\w.]*settings[\w.]* import \*", support[name], re.M):
        return ""
    read = (setting for test in tests for setting in _SETTING.findall(test))
    unset = [setting.decode() for setting in read if setting not in support[name]]
    if unset:
        return f"Can't be passed: its tests look for {some(unset)} in their own {name}."
    for path in files:
        if posixpath.basename(path) == "settings.py":
            return f"Can't be passed by editing {path}, which it shows: its tests use {name}."
    return ""


def kb_errors(text: str, target: Target, leaked: Iterable[str]) -> list[str]:
    lines = [(line, _PATH.findall(line)) for line in text.splitlines()]
    paths = {path for _, found in lines for path in found}
    links = [pair for line, found in lines if re.search("[→↔]", line) for pair in pairwise(found)]
    tails = {
        "/".join(parts[start:])
        for parts in (path.split("/") for path in target.entries)
        for start in range(len(parts))
    }
    found = {
        "code from an earlier answer": [name for name in leaked if re.search(rf"\b{name}\b", text)],
        "files in a cycle with themselves": [a for a, b in links if a == b],
        "Python files that depend on JavaScript or TypeScript": [
            a for a, b in links if a.endswith(".py") and not b.endswith(".py")
        ],
        "importers listed twice": [
            named[0] for (a, named), (b, _) in pairwise(lines) if a == b and named
        ],
        "files that the commit lacks": sorted(
            path for path in paths if tails and path.replace("\\", "/") not in tails
        ),
        "backslash paths": sorted(path for path in paths if "\\" in path),
    }
    return [f"{kind} ({some(names, 1)})" for kind, names in found.items() if names]
