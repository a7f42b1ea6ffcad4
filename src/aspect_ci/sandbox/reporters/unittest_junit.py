"""`python unittest_junit.py OUT.xml SCRIPT ...`, or `... OUT.xml -m MODULE ...`.

Runs a program that runs unittest's tests, as Django's runner does, and writes their results.
"""

from __future__ import annotations

import os
import runpy
import sys
import traceback
import unittest
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or __package__:
    from aspect_ci.sandbox.reporters.to_junit import Case, as_xml
else:  # run as a script
    from to_junit import Case, as_xml

_STATES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "failure",
    "addFailure": "failure",
    "addError": "failure",
    "addSubTest": "failure",
}


def _case(test: Any, state: str, detail: Any) -> Case:
    test = getattr(test, "test_case", test)  # a subtest counts toward its test
    if isinstance(detail, tuple):
        detail = "".join(traceback.format_exception_only(detail[0], detail[1]))
    message, kind = str(detail or ""), type(test)
    if kind.__name__ == "_FailedTest":  # a module that can't be imported, named as its file
        file = test._testMethodName.replace(".", "/") + ".py"
        return Case(file, file, state, message.strip().splitlines()[-1])
    source = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    if not os.path.abspath(source).startswith(os.getcwd() + "/"):  # a doctest, or a setUpClass
        return Case("", test.id(), state, message)
    name = test.id().partition(f"{kind.__module__}.")[2].replace(".", "::", 1)
    return Case(os.path.relpath(source), name or test.id(), state, message)


def _record(method: str, cases: dict[tuple[str, str], Case], results: list[object]) -> None:
    original = getattr(unittest.TextTestResult, method)

    def recording(self: object, test: object, *more: Any) -> Any:
        if not results:
            results.append(self)
        passing_subtest = method == "addSubTest" and more[-1] is None
        if self is results[0] and not passing_subtest:  # and not a run inside a test
            case = _case(test, _STATES[method], more[-1] if more else "")
            if cases.get(case[:2], case._replace(state="")).state != "failure":
                cases[case[:2]] = case
        return original(self, test, *more)

    setattr(unittest.TextTestResult, method, recording)


def main() -> None:
    out, *arguments = os.path.abspath(sys.argv[1]), *sys.argv[2:]
    cases: dict[tuple[str, str], Case] = {}
    results: list[object] = []
    for method in _STATES:
        _record(method, cases, results)
    is_module = arguments[0] == "-m"
    sys.argv = arguments[1:] if is_module else arguments
    sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.abspath(sys.argv[0]))
    try:
        if is_module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        if cases:
            with open(out, "wb") as file:
                file.write(as_xml(list(cases.values())))


if __name__ == "__main__":
    main()
