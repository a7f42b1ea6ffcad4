"""pytest plugins that run a suite file by file: to trace it, or to run only some of it.

A file that runs apart is forked from the state that collection left. No cache that another file
filled can then hide what it depends on, and what it leaves behind can be compared between runs.
"""

from __future__ import annotations

import gc
import itertools
import os
import random
import re
import sys
import threading
import time
import traceback
import warnings
import zlib
from typing import Any, Callable

import pytest

from .state import REPLACED, State, TooLarge
from .tracing import TOP_LEVEL, Tracer

Write = Callable[..., None]
_IMPORT = re.compile(rb"^\s*(?:from|import) [^(\n]*(?:\([^)]*)?", re.MULTILINE)
_IMMUTABLE = (type(None), bool, int, float, str, bytes)


def _garbage_complains() -> bool:
    """Such as a file left open. In a whole run, a later test would get the warning."""
    complaints: list[object] = []
    hook, sys.unraisablehook = sys.unraisablehook, complaints.append
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for name in ("last_type", "last_value", "last_traceback", "last_exc"):
            vars(sys).pop(name, None)  # pytest keeps a failure's frames there until the next test
        gc.collect()
    sys.unraisablehook = hook
    return bool(complaints)


class _ByFile:
    def __init__(self, root: str, write: Write, adopt: Callable[[], None]) -> None:
        """`adopt` lets the forked process that calls it report results."""
        self._root, self._write, self._adopt = root, write, adopt
        self._tracer = Tracer(root)
        self._clock = time.clock_gettime

    def _path(self, node: Any) -> str:
        return os.path.relpath(getattr(node, "path", None) or node.fspath, self._root)

    def _files(self, session: Any) -> dict[str, list[Any]]:
        """Empty where files can't run apart."""
        groups = itertools.groupby(session.items, self._path)
        runs = [(name, list(items)) for name, items in groups]
        return dict(runs) if len(runs) == len(dict(runs)) and threading.active_count() == 1 else {}

    def _state(self, files: dict[str, list[Any]]) -> State | None:
        """Leaves out each test module that no other imports. One with only doctests is source."""
        tests = [name for name, items in files.items() if isinstance(items[-1], pytest.Function)]
        imported: set[bytes] = set()
        for name in filter(lambda name: name.endswith(".py"), tests):
            with open(f"{self._root}/{name}", "rb") as file:
                imported.update(re.findall(rb"\w+", b" ".join(_IMPORT.findall(file.read()))))
        private = {n for n in tests if os.fsencode(os.path.basename(n)[:-3]) not in imported}
        try:
            return State(self._root, private) if files else None
        except TooLarge:
            return None

    def _run(self, items: list[Any], following: Any = None) -> float:
        start = self._clock(time.CLOCK_MONOTONIC)
        for item, after in zip(items, [*items[1:], following]):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=after)
        return self._clock(time.CLOCK_MONOTONIC) - start

    def _apart(self, work: Callable[[], bool]) -> bool:
        gc.freeze()  # or each fork would walk, and so copy, all that collection left
        if process := os.fork():
            return not os.waitpid(process, 0)[1]
        try:
            self._adopt()
            random.seed(0)  # or no two runs would leave the same state
            os._exit(0 if work() else 1)
        except BaseException:
            traceback.print_exc()
        os._exit(1)

    def _left_behind(self, state: State, wrote: list[str]) -> tuple[dict[str, int], list[str]]:
        left, names = state.changes()
        rest = " ".join([*wrote, str(_garbage_complains())])
        left[REPLACED] = zlib.crc32(os.fsencode(rest), left[REPLACED])
        return left, names


class Recording(_ByFile):
    """Traces each file: in the usual order, or with `apart` each in a fork, for that long."""

    def __init__(self, root: str, write: Write, adopt: Callable[[], None], apart: float) -> None:
        super().__init__(root, write, adopt)
        self._apart_for = apart
        self._shared_fixtures: set[str] = set()
        self._collecting: dict[str, set[str]] = {}  # what each file calls as it is collected
        self._importing: set[str] = set()  # what may have run as any other module was imported
        self._tracer.watch_code()
        self._tracer.watch_files()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        self._importing |= self._tracer.take_calls()
        yield
        called = self._tracer.take_calls()
        self._collecting.setdefault(self._path(collector), set()).update(called)
        if any(key.endswith(f"::{TOP_LEVEL}") for key in called):
            self._importing |= called

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Any:
        """What a fixture of several files holds or starts can carry anything between them."""
        tracer = self._tracer
        before, tracer.unseen, threads = tracer.unseen, False, threading.active_count()
        outcome = yield
        is_pytests = getattr(fixturedef.func, "__module__", "").startswith("_pytest.")
        if fixturedef.scope in ("session", "package") and not is_pytests:
            is_inert = not outcome.excinfo and type(outcome.get_result()) in _IMMUTABLE
            if tracer.unseen or threading.active_count() > threads or not is_inert:
                self._shared_fixtures.add(fixturedef.argname)
        tracer.unseen |= before

    def _trace(self, name: str, items: list[Any], following: Any, state: State | None) -> bool:
        self._tracer.take()
        self._tracer.unit = name
        seconds, found = self._run(items, following), self._tracer.take()
        found["called"] = sorted(self._collecting.get(name, set()).union(found["called"]))
        used = {fixture for item in items for fixture in getattr(item, "fixturenames", ())}
        found["shares"] |= bool(self._shared_fixtures if state else used & self._shared_fixtures)
        # Random inputs reach other code in each run.
        functions = (getattr(item, "function", None) for item in items)
        found["unseen"] |= any(hasattr(function, "hypothesis") for function in functions)
        wrote = found.pop("wrote")
        if state:
            found["leaves"], found["dirtied"] = self._left_behind(state, wrote)
        self._write(event="file", id=name, file={**found, "seconds": seconds, "tests": len(items)})
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool | None:
        files, collection = self._files(session), self._tracer.take()
        libraries = sorted({name.partition(".")[0] for name in sys.modules})
        if not (state := self._state(files)):
            return True if self._apart_for else None
        deadline = self._clock(time.CLOCK_MONOTONIC) + self._apart_for
        firsts = [items[0] for items in files.values()]
        for (name, items), following in zip(files.items(), [*firsts[1:], None]):
            if not self._apart_for:
                self._trace(name, items, following, None)
            elif self._clock(time.CLOCK_MONOTONIC) > deadline or not self._apart(
                lambda: self._trace(name, items, None, state)  # noqa: B023
            ):
                return True
        del collection["wrote"]
        of_no_file = (called for name, called in self._collecting.items() if name not in files)
        collection["called"] = sorted(self._importing.union(collection["called"], *of_no_file))
        trace = {
            "collecting": sorted(set().union(*self._collecting.values())),
            "collection": collection,
            "libraries": libraries,
            "serving": sorted(self._tracer.serving),
            "digests": state.digests,
            "holds": {name: sorted(held - {name}) for name, held in state.holds.items()},
            "foreign": sorted(state.foreign),
        }
        self._write(event="trace", trace=trace)
        return True


class Selecting(_ByFile):
    """Runs the chosen files apart, until one leaves other state than it did untouched."""

    def __init__(
        self,
        root: str,
        write: Write,
        adopt: Callable[[], None],
        selection: dict[str, Any],
        check_runner: Callable[[Any], None],
    ) -> None:
        super().__init__(root, write, adopt)
        self._selection, self._check_runner = selection, check_runner

    def _imports_as_expected(self, state: State) -> bool:
        """Whether importing the answer changed only the names that its text shows."""
        before, now = self._selection["digests"], state.digests
        if not before:
            return True
        changed, new = set(self._selection["changed"]), set(self._selection["new"])
        differing = {owner for owner, _ in before.items() ^ now.items()}
        return all(
            name in changed or (owner not in before and (name in new or path in new))
            for owner in differing
            for path, _, name in [owner.rpartition("::")]
        )

    def _run_chosen(
        self, session: Any, items: list[Any], state: State, expected: dict[str, int]
    ) -> bool:
        self._tracer.watch_files()
        self._run(items)
        left, _ = self._left_behind(state, self._tracer.take()["wrote"])
        self._check_runner(session)
        differing = {place for place, _ in left.items() ^ expected.items()}
        return differing.issubset(self._selection["churning"])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool | None:
        files, chosen = self._files(session), self._selection["leaves"]
        same = {name: len(items) for name, items in files.items()} == self._selection["tests"]
        state = self._state(files) if same else None
        if not state or not self._imports_as_expected(state):
            return None  # pytest then runs them all
        for name, items in files.items():
            if name not in chosen:
                self._write(event="unreached", id=name)
            elif not self._apart(
                lambda: self._run_chosen(session, items, state, chosen[name])  # noqa: B023
            ):
                self._write(event="spilled", id=name)
                break
        return True
