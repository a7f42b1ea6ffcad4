"""Turns an npm project's own test script into a command that writes JUnit XML."""

import json
import re
from pathlib import Path

from aspect_ci.common.errors import InputError

_JUNIT = "junit.xml"
_VARIABLE = re.compile(r"""(?<!\S)[A-Z_][A-Z0-9_]*=("[^"]*"|'[^']*'|\S*)""")
_RUNNER = re.compile(
    r"(?<!\S)(?:(?P<vitest>vitest)(?: +(?:run|dev|watch))?|"
    r"(?P<jest>(?:node +(?:-\S+ +)*\S*/)?jest(?:\.js)?)|"
    r"(?P<node>(?:node|tsx)(?: +\S+)*? +--test))(?!\S)"
)
# What only reports, watches or stops early.
_LEFT_OUT = re.compile(
    r" +(--(coverage\S*|collect-?[cC]overage\S*|watch\w*(=\S+)?|ui|run|ci|bail(=\S+| +\d+)?|"
    r"typecheck|(experimental-)?test-coverage\S*|"
    r"(reporters?|outputFile\S*?|test-reporter(-destination)?)[= ]\S+))(?!\S)"
)
_OPTIONS = {
    "vitest": f"run --coverage.enabled=false --reporter=junit --outputFile={_JUNIT}",
    "jest": "--ci --coverage=false --reporters=jest-junit --watchman=false",
    "node": f'--test-reporter="$NODE_JUNIT" --test-reporter-destination={_JUNIT}',
}


def _from_script(script: str) -> str:
    for step in re.split(r"&&|\|\||[;|]", script):
        if found := _RUNNER.search(step):
            variables = [one[0] for one in _VARIABLE.finditer(step[: found.start()])]
            kind = str(found.lastgroup)
            program, rest = (_LEFT_OUT.sub("", text) for text in (found[kind], step[found.end() :]))
            words = [*variables, program, _OPTIONS[kind], rest.strip(), "{tests}"]
            return " ".join(filter(None, words))
    return ""


def npm_command(file: Path) -> dict[str, object]:
    """`test_command` and `junit`, or nothing if the project uses no runner that is known."""
    try:
        package = json.loads(file.read_bytes()) if file.is_file() else {}
        scripts = dict(package.get("scripts") or {})
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{file}: is not a valid package.json: {error}") from None
    first = [
        name for name in ("test", "test:unit", "unit", "test:run", "test:ci") if name in scripts
    ]
    others = [name for name in scripts if "test" in name and not re.search("e2e|bench", name)]
    listed = {**package.get("dependencies", {}), **package.get("devDependencies", {})}
    lines = [str(scripts[name]) for name in (*first, *others)]
    lines += [name for name in ("vitest", "jest") if name in listed]
    command = next(filter(None, map(_from_script, lines)), "")
    return {"test_command": command, "junit": _JUNIT} if command else {}
