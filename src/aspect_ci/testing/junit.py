"""Reads JUnit XML, as test runners in any language write it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from aspect_ci.test_paths import is_test_module

MAX_DEPTH = 100


class BadResults(Exception):
    pass


class Case(NamedTuple):
    id: str
    state: Literal["passed", "failed", "error", "skipped"]
    message: str
    whole_file: bool  # the runner could not load the file, and reports that as a case


def _case(element: Element, suites: tuple[str, ...]) -> Case:
    names = (
        element.get("file", ""),
        *suites,
        element.get("classname", ""),
        element.get("name", ""),
    )
    parts = list(dict.fromkeys(filter(None, (name.strip() for name in names[:-1]))))
    name = names[-1].strip()
    for tag in ("failure", "error", "skipped"):
        if (detail := element.find(tag)) is not None:
            message = detail.get("message") or (detail.text or "").strip()
            if tag == "skipped":
                return Case("::".join([*parts, name]), "skipped", message, False)
            if is_test_module(name) and " " not in name:
                return Case(name, "error", message, True)
            return Case("::".join([*parts, name]), "failed", message, False)
    return Case("::".join([*parts, name]), "passed", "", False)


def _cases(element: Element, suites: tuple[str, ...]) -> Iterator[Case]:
    if len(suites) > MAX_DEPTH:
        raise BadResults(f"its suites nest more than {MAX_DEPTH} deep")
    if element.tag == "testcase":
        yield _case(element, suites)
    elif element.tag in ("testsuite", "testsuites"):
        name = element.get("name", "") if element.tag == "testsuite" else ""
        for child in element:
            yield from _cases(child, (*suites, name))


def read_junit(data: bytes) -> list[Case]:
    try:
        return list(_cases(fromstring(data), ()))
    except (ParseError, ValueError, LookupError) as error:
        raise BadResults(str(error)) from None
