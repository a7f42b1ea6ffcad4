"""Runs pytest in this process, writing one JSON line for each event as it happens."""

from __future__ import annotations

import importlib
import json
import os
import sys
import time
import traceback
from contextlib import nullcontext
from typing import Any, Callable, Generator

import pytest

from . import imports
from .by_file import Recording, Selecting
from .tampering import TamperCheck

MAX_MESSAGE = 1000
_WAIT = 0.005  # seconds off the CPU, past which load may have changed a test's result
_RETRIED = ("rerun", "retried")  # as pytest-rerunfailures and pytest-retry report a try
_RANK = {"": 0, "skipped": 1, "passed": 2, "error": 3, "failed": 4}
Wrapper = Generator[None, Any, None]
# Every test runs, in this process and in file order, whatever the repo's own options say.
_OPTIONS = {
    "maxfail": 0,
    "stepwise": False,
    "numprocesses": 0,
    "dist": "no",
    "randomly_reorganize": False,
    "randomly_seed": 1,
    "random_order_enabled": False,
    "random_order_bucket": "none",
}


def _why_skip(report: Any) -> str:
    return str(report.longrepr[2]) if isinstance(report.longrepr, tuple) else "expected to fail"


class Recorder:
    """A pytest plugin. Test ids are node ids, with the path taken from the repo's root."""

    def __init__(self, root: str, write: Callable[..., None], only: list[str]) -> None:
        self._root = root
        self._only = set(only)
        self._clock = time.clock_gettime  # tests replace the usual clocks
        self._idle_at_start = 0.0
        self._write = write
        self._ids: dict[str, str] = {}
        self._state = self._message = self._fallback = ""

    def _path(self, node: Any) -> str:
        return os.path.relpath(getattr(node, "path", None) or node.fspath, self._root)

    def _idle(self) -> float:
        return self._clock(time.CLOCK_MONOTONIC) - self._clock(time.CLOCK_THREAD_CPUTIME_ID)

    def _describe(self, error: BaseException) -> str:
        """The error, and the last place in the repo that it passed through."""
        while type(error).__name__ in ("CollectError", "ConftestImportFailure") and error.__cause__:
            error = error.__cause__
        if isinstance(error, SyntaxError):
            return f"{type(error).__name__}: {error.msg} ({error.filename}:{error.lineno})"
        text = "".join(traceback.format_exception_only(type(error), error)).strip()[:MAX_MESSAGE]
        places = [
            f" ({frame.f_code.co_filename}:{line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename.startswith(self._root + "/")
        ]
        first, newline, rest = text.partition("\n")
        return first + "".join(places[-1:]) + newline + rest

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Wrapper:
        early_config.known_args_namespace.cov_source = []  # coverage only costs time here
        outcome = yield
        if outcome.excinfo:
            self._write(event="fatal", message=self._describe(outcome.excinfo[1]))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        vars(config.option).update(_OPTIONS)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        outcome = yield
        if not outcome.excinfo and (report := outcome.get_result()).skipped:
            self._write(event="skipped_file", id=self._path(collector), message=_why_skip(report))

    def pytest_itemcollected(self, item: Any) -> None:
        self._ids[item.nodeid] = f"{self._path(item)}::{item.nodeid.partition('::')[2]}"

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        def is_wanted(item: Any) -> bool:
            name = item.nodeid.partition("::")[2].partition("[")[0]
            return f"{self._path(item)}::{name}" in self._only

        if self._only:
            items[:] = filter(is_wanted, items)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        # Files outside pytest's rootdir can share a node id, and plugins can change one.
        self.pytest_itemcollected(item)
        yield

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        message = self._describe(call.excinfo.value)
        if report.when == "collect":
            self._write(event="uncollected", id=self._path(node), message=message)
        else:
            self._message = self._message or message

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._state = self._message = self._fallback = ""
        self._idle_at_start = self._idle()
        self._write(event="start", id=self._ids.get(nodeid, nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome in _RETRIED:  # only the last try counts
            self._state = self._message = self._fallback = ""
            return
        # Subtests report under their parent's id, and the parent may then say that it passed.
        if report.failed:
            state = "failed" if report.when == "call" else "error"
            self._fallback = str(report.longrepr).strip().rpartition("\n")[2]
        elif report.skipped:
            state = "skipped"
            self._fallback = self._fallback or _why_skip(report)
        else:
            is_test = report.when == "call" and not hasattr(report, "context")
            state = "passed" if report.passed and is_test else ""
        self._state = max(self._state, state, key=_RANK.__getitem__)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        state = self._state or "skipped"
        message = "" if state == "passed" else self._message or self._fallback[:MAX_MESSAGE]
        test, waited = self._ids.get(nodeid, nodeid), self._idle() - self._idle_at_start > _WAIT
        self._write(event="test", id=test, state=state, message=message, waited=waited)


def warm_up() -> None:
    """Does once, in a warm worker, what pytest would do again in every cell."""
    # Plugins are imported before pytest can rewrite their asserts, so it need not try, or warn.
    hook = importlib.import_module("_pytest.assertion.rewrite").AssertionRewritingHook
    config = importlib.import_module("_pytest.config").Config
    hook._warn_already_imported = config._mark_plugins_for_rewrite = lambda *args, **_: None
    imports.remember_entry_points()


def run(job: dict[str, Any], root: str, results: int, preloaded: set[str] | None) -> int:
    """`preloaded` holds the variables that a warm worker's imports read; None when cold."""
    process = os.getpid()
    getpid, send, dumps = os.getpid, os.write, json.dumps  # a fixture may patch these for a while

    def write(**event: object) -> None:
        if getpid() == process:  # not in a child that a test forked
            send(results, dumps(event, ensure_ascii=False).encode(errors="replace") + b"\n")

    def adopt() -> None:
        nonlocal process
        process = getpid()

    def changed(key: str) -> None:
        if preloaded and key in preloaded:
            write(event="stale")
            os._exit(0)

    if preloaded is not None:
        watch = imports.watch_changes(changed)
    elif job["survey"]:
        watch = imports.survey(lambda found: write(event="imports", imports=found))
    else:
        watch = nullcontext()  # type: ignore[assignment]
    arguments = ["--continue-on-collection-errors", "--tb=native", "--color=no", "-q"]
    sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *arguments]
    sys.argv += job["arguments"]
    sys.path.insert(0, os.getcwd())  # as `python -m pytest` does
    tamper_check = TamperCheck(
        root, job["edited"], lambda cause: write(event="tampered", message=cause)
    )
    plugins: list[object] = [Recorder(root, write, job["only"]), tamper_check]
    if job["selection"]:
        plugins.append(Selecting(root, write, adopt, job["selection"], tamper_check.check))
    elif job["trace"]:
        plugins.append(Recording(root, write, adopt, job["apart"]))
    with watch:
        code = int(pytest.main(sys.argv[1:], plugins=plugins))
    write(event="finish", code=code)
    return code


def main() -> None:
    root, results = sys.argv[2], int(sys.argv[3])
    with open(int(sys.argv[4])) as options:
        options.seek(0)
        job = json.load(options)
    os.set_inheritable(results, False)
    code = run(job, root, results, None)
    sys.stdout.flush()
    os._exit(code)  # threads that the tests left would keep the process alive
