"""Reads JUnit XML, as test runners in any language write it."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from aspect_ci.common.file_roles import is_test_module

MAX_DEPTH = 100
_FILE = re.compile(r".+\.[cm]?[jt]sx?")
_JEST_HOOK = "::Test execution failure: could be caused by test hooks"
_CAUSE = re.compile(r"^(?:E?[ \t]*)((?:\w*Error\b(?! while)|Cannot find ).*)", re.MULTILINE)
_NOT_RUN = ("disabled", "notrun", "skipped", "suppressed")  # CTest's and GoogleTest's words
_OTHER_FORMATS = {
    "test-run": "NUnit 3's",
    "test-results": "NUnit 2's",
    "assemblies": "xUnit.net's",
    "TestRun": "Visual Studio's TRX",
    "testng-results": "TestNG's",
    "Site": "CTest's dashboard",
}


class BadResults(Exception):
    pass


class Case(NamedTuple):
    id: str
    state: Literal["passed", "failed", "error", "skipped"]
    message: str
    whole_file: bool = False  # the runner could not load a file, and reports that as a case
    seconds: float = 0


def _seconds(element: Element) -> float:
    try:
        return float(element.get("time", "").replace(",", ""))
    except ValueError:
        return math.inf


def _unloaded(element: Element, suites: tuple[str, ...], detail: Element) -> str:
    """The file, module or package, if this failed case stands for one."""
    file, group, name = (element.get(key, "").strip() for key in ("file", "classname", "name"))
    if name == "TestMain" and not group and suites:  # gotestsum
        return suites[-1]
    if detail.get("message") == "collection failure":  # pytest
        return ".".join(filter(None, (group, name)))
    named_as_file = _FILE.fullmatch(name) and name in (file, *suites)
    return name if named_as_file or (is_test_module(name) and " " not in name) else ""


def _case(element: Element, suites: tuple[str, ...]) -> Case:
    file, group, name = (element.get(key, "").strip() for key in ("file", "classname", "name"))
    test = "::".join([*dict.fromkeys(filter(None, (file, *suites, group))), name])
    for tag in ("failure", "error"):
        if (detail := element.find(tag)) is not None:
            said, text = detail.get("message", ""), (detail.text or "").strip()
            message = (text or said) if said in ("", "Failed", "collection failure") else said
            if place := _unloaded(element, suites, detail):
                cause = _CAUSE.search(message)
                return Case(place, "error", cause[1].strip() if cause else message, True)
            return Case(test, "failed", message, seconds=_seconds(element))
    if (detail := element.find("skipped")) is not None:
        return Case(test, "skipped", detail.get("message") or "")
    for word in (element.get("status"), element.get("result")):
        if word in _NOT_RUN:
            return Case(test, "skipped", word)
        if word in ("fail", "failed"):
            return Case(test, "failed", "", seconds=_seconds(element))
    return Case(test, "passed", "")


def _repeats_are_retries(suite: Element) -> bool:
    """pytest and Go give each test a name of its own. pytest's count leaves retries out."""
    cases = suite.findall("testcase")
    names = {(case.get("classname"), case.get("name")) for case in cases}
    counted_once = "hostname" in suite.attrib and suite.get("tests") == str(len(names))
    is_go = suite.find("properties/property[@name='go.version']") is not None
    return is_go or suite.get("name") == "pytest" or counted_once


def _cases(element: Element, suites: tuple[str, ...]) -> Iterator[Case]:
    if len(suites) > MAX_DEPTH:
        raise BadResults(f"its suites nest more than {MAX_DEPTH} deep")
    if element.tag == "testcase":
        yield _case(element, suites)
    elif element.tag in ("testsuite", "testsuites"):
        name = element.get("name", "").strip() if element.tag == "testsuite" else ""
        cases = (case for child in element for case in _cases(child, (*suites, name)))
        if element.tag == "testsuite" and _repeats_are_retries(element):
            yield from {case.id: case for case in cases}.values()  # the last try counts
        else:
            yield from cases


def _with_failed_hooks(cases: list[Case]) -> list[Case]:
    """Vitest and Jest report a failed `afterAll` as one more case. It fails the tests it is for."""
    hooks: dict[str, str] = {}  # each comes after its tests
    settled, used = [], set()
    for case in reversed(cases):
        if case.state in ("failed", "error"):
            hooks[case.id.partition(_JEST_HOOK)[0]] = case.message
        elif hooks and case.state == "passed":
            file = case.id.split("::")[:-1][:1]
            groups = [case.id[: gap.start()] for gap in re.finditer(" > ", case.id)]
            for group in filter(hooks.__contains__, [*file, *groups]):
                case = case._replace(state="failed", message=hooks[group])
                used.add(group)
        settled.append(case)
    return [case for case in reversed(settled) if case.id.partition(_JEST_HOOK)[0] not in used]


def read_junit(data: bytes) -> list[Case]:
    """Most runners let tests share a name. Each keeps its own result, under `name #2` and so on."""
    try:
        root = fromstring(data)
    except (ParseError, ValueError, LookupError) as error:
        raise BadResults(str(error)) from None
    if (tag := root.tag.rpartition("}")[2]) not in ("testsuites", "testsuite", "testcase"):
        kind = f"{_OTHER_FORMATS[tag]} format" if tag in _OTHER_FORMATS else f"a <{tag}> format"
        raise BadResults(f"it is in {kind}, not JUnit's. Have the runner write JUnit XML")
    found = _with_failed_hooks(list(_cases(root, ())))
    seen: Counter[str] = Counter()
    cases = []
    for case in found:
        seen[case.id] += 1
        if seen[case.id] == 1:
            cases.append(case)
        elif not case.whole_file:
            cases.append(case._replace(id=f"{case.id} #{seen[case.id]}"))
    return cases
