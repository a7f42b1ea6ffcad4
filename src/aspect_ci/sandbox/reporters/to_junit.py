"""`RUNNER 2>&1 | python to_junit.py go|cargo > junit.xml`, for runners that write no JUnit XML.

Go's tests are written as gotestsum writes them. It exits with 1 if the runner would have.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree import ElementTree

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_GO_STATES = {"pass": "passed", "fail": "failure", "skip": "skipped"}
_GO_PACKAGE = "TestMain"  # stands for a package that fails outside its tests
_GO_FRAMING = re.compile(r"\s*(=== \w+|--- \w+:) ")
_CARGO_STATES = {"ok": "passed", "FAILED": "failure", "ignored": "skipped"}
_CARGO_TARGET = re.compile(r" +(?:Running (?:unittests )?(\S+) \(.*/(\S+)-\w+\)|Doc-tests (\S+))$")
_CARGO_TEST = re.compile(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b")
_CARGO_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_DOC_LINE = re.compile(r" ?\(line (\d+)\)")


class Case(NamedTuple):
    suite: str
    name: str
    state: str
    message: str


def read_go(lines: Iterable[str]) -> list[Case]:
    """From `go test -json`."""
    states: dict[tuple[str, str], str] = {}
    output: dict[tuple[str, str], list[str]] = {}
    loose = []  # before Go 1.24, the compiler's messages are not events
    for line in lines:
        try:
            event = dict(json.loads(line))
        except (ValueError, TypeError):
            if failed := re.match(r"FAIL\s+(\S+) \[\w+ failed\]", line):
                states[failed[1], ""] = "failure"
            loose.append(line)
            continue
        key = (event.get("Package", ""), event.get("Test", ""))
        action, text = event.get("Action", ""), event.get("Output", "")
        if action == "build-output":
            loose.append(text)
        elif action == "output" and not _GO_FRAMING.match(text):
            output.setdefault(key, []).append(text)
        elif action in _GO_STATES or action == "run":  # a test that never ends has failed
            states[key] = _GO_STATES.get(action, "failure")
    sys.stderr.writelines(loose)
    explained = {
        package for (package, test), state in states.items() if test and state == "failure"
    }
    cases = []
    for (package, test), state in states.items():
        said = output.get((package, test), [])
        if test:
            cases.append(Case(package, test, state, "".join(said)))
        elif state == "failure" and package not in explained:
            cases.append(Case(package, _GO_PACKAGE, state, "".join([*loose, *said])))
    return cases


def read_cargo(lines: Iterable[str]) -> list[Case]:
    """From `cargo test`. A doctest's name loses its line number, which any edit would change."""
    states: dict[tuple[str, str], str] = {}
    output: dict[tuple[str, str], list[str]] = {}
    said: list[str] = []
    suite, explained = "", False
    for line in lines:
        sys.stderr.write(line)
        if target := _CARGO_TARGET.match(line):
            suite = f"{target[2]} {target[1]}" if target[1] else f"{target[3]} doctests"
            explained, said = False, []
        elif test := _CARGO_TEST.match(line):
            states[suite, test[1]] = _CARGO_STATES[test[2]]
        elif heading := _CARGO_OUTPUT.match(line):
            said = output.setdefault((suite, heading[1]), [])
        elif line.startswith(("failures:", "test result:", "running ")):
            explained, said = line.startswith("test result: FAILED"), []
        elif re.match(r"error: (doc)?test failed", line) and not explained:  # such as an abort
            states[suite, "(the test program)"] = "failure"
            output[suite, "(the test program)"] = said
        else:
            said.append(line)

    def position(key: tuple[str, str]) -> tuple[str, str, list[int]]:
        return key[0], _DOC_LINE.sub("", key[1]), list(map(int, _DOC_LINE.findall(key[1])))

    return [
        Case(*position(key)[:2], states[key], "".join(output.get(key, ())))
        for key in sorted(states, key=position)
    ]


def as_xml(cases: list[Case]) -> bytes:
    root = ElementTree.Element("testsuites")
    suites: dict[str, ElementTree.Element] = {}
    for case in cases:
        suite, name, state, message = (_NOT_XML.sub("?", text) for text in case)
        if suite not in suites:
            suites[suite] = ElementTree.SubElement(root, "testsuite", name=suite)
        group = "" if name == _GO_PACKAGE else suite
        element = ElementTree.SubElement(suites[suite], "testcase", classname=group, name=name)
        if state != "passed":
            ElementTree.SubElement(element, state).text = message.strip()[:4000]
    xml: bytes = ElementTree.tostring(root, encoding="utf-8")
    return xml


def main() -> int:
    lines = (line.decode(errors="replace") for line in sys.stdin.buffer)
    cases = {"go": read_go, "cargo": read_cargo}[sys.argv[1]](lines)
    sys.stdout.buffer.write(as_xml(cases))
    return int(not cases or any(case.state == "failure" for case in cases))


if __name__ == "__main__":
    sys.exit(main())
