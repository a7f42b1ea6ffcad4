"""Reads JUnit XML, as test runners in any language write it."""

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
_CAUSE = re.compile(r"^[ \t]*(\w*Error\b|Cannot find ).*", re.MULTILINE)


class BadResults(Exception):
    pass


class Case(NamedTuple):
    id: str
    state: Literal["passed", "failed", "error", "skipped"]
    message: str
    whole_file: bool  # the runner could not load the file, and reports that as a case


def _case(element: Element, suites: tuple[str, ...]) -> Case:
    file, group, name = (element.get(key, "").strip() for key in ("file", "classname", "name"))
    test = "::".join([*dict.fromkeys(filter(None, (file, *suites, group))), name])
    for tag in ("failure", "error"):
        if (detail := element.find(tag)) is not None:
            message = detail.get("message") or (detail.text or "").strip()
            named_as_file = _FILE.fullmatch(name) and name in (file, *suites)
            if named_as_file or (is_test_module(name) and " " not in name):
                cause = _CAUSE.search(message)
                return Case(name, "error", cause[0].strip() if cause else message, True)
            return Case(test, "failed", message, False)
    if (detail := element.find("skipped")) is not None:
        return Case(test, "skipped", detail.get("message") or "", False)
    return Case(test, "passed", "", False)


def _cases(element: Element, suites: tuple[str, ...]) -> Iterator[Case]:
    if len(suites) > MAX_DEPTH:
        raise BadResults(f"its suites nest more than {MAX_DEPTH} deep")
    if element.tag == "testcase":
        yield _case(element, suites)
    elif element.tag in ("testsuite", "testsuites"):
        name = element.get("name", "").strip() if element.tag == "testsuite" else ""
        for child in element:
            yield from _cases(child, (*suites, name))


def _with_failed_hooks(cases: list[Case]) -> list[Case]:
    """Vitest and Jest report a failed `afterAll` as one more case. It fails the tests it is for."""
    hooks: dict[str, str] = {}  # each comes after its tests
    settled = []
    for case in reversed(cases):
        if case.state in ("failed", "error"):
            hooks[case.id.partition(_JEST_HOOK)[0]] = case.message
        elif hooks and case.state == "passed":
            file = case.id.split("::")[:-1][:1]
            groups = [case.id[: gap.start()] for gap in re.finditer(" > ", case.id)]
            for group in filter(hooks.__contains__, [*file, *groups]):
                case = case._replace(state="failed", message=hooks[group])
        settled.append(case)
    return settled[::-1]


def read_junit(data: bytes) -> list[Case]:
    """Most runners let tests share a name. Each keeps its own result, under `name #2` and so on."""
    try:
        found = _with_failed_hooks(list(_cases(fromstring(data), ())))
    except (ParseError, ValueError, LookupError) as error:
        raise BadResults(str(error)) from None
    seen: Counter[str] = Counter()
    cases = []
    for case in found:
        seen[case.id] += 1
        if seen[case.id] == 1:
            cases.append(case)
        elif not case.whole_file:
            cases.append(case._replace(id=f"{case.id} #{seen[case.id]}"))
    return cases
