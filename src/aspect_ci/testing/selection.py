"""Chooses the test files that an answer can reach. Whatever the traces can't vouch for runs.

A suite is traced twice: in its usual order, which is its untouched run anyway, and with each file
apart, once an answer comes that would gain from it.
"""

import asyncio
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from aspect_ci.common.file_roles import is_prose, is_test_file, is_test_module
from aspect_ci.common.text import decode
from aspect_ci.records.suite import Files
from aspect_ci.sandbox.inside.state import REPLACED
from aspect_ci.sandbox.inside.tracing import NESTED, TOP_LEVEL
from aspect_ci.testing.ids import file_of
from aspect_ci.testing.outcome import Outcome
from aspect_ci.testing.runner import Job, Runner
from aspect_ci.testing.source_change import Surroundings, TooWide, source_change, words_by_function
from aspect_ci.testing.trace import FileTrace, Selection, Trace

# Code that uses these words can see docstrings, names or files without naming them.
_SEES_DOCS = {"__doc__", "getdoc", "pydoc", "doctest"}
_SEES_NAMES = {"dir", "vars", "globals", "getmembers", "__all__", "__subclasses__"}
_SEES_DEFINITIONS = _SEES_DOCS | _SEES_NAMES | {"autospec", "create_autospec"}
_SEES_FILES = {"glob", "rglob", "iglob", "listdir", "scandir", "walk", "iterdir"}
_SEES_FILES |= {"iter_modules", "walk_packages", "import_module"}
# These only look into what they are given, so in source they count only beside `getattr`.
_READS_SIGNATURES = {"signature", "getfullargspec", "__defaults__", "__kwdefaults__"}
_READS_SIGNATURES |= {"get_type_hints", "get_annotations", "__annotations__"}
LEAST_SAVING = 0.35  # of the tests' time, and at least as many seconds
_LONGEST_APART = 3, 10  # times the usual run, plus seconds
_MOST_SPILLS = 2
_CHURNING = 3  # files that each grow some state in a way of their own, with no test the worse


@dataclass
class _Change:
    """All of an answer's files."""

    paths: set[str]
    functions: set[str] = field(default_factory=set)  # as `path::Class.name`
    mentioned: set[str] = field(default_factory=set)  # by those functions
    defined: set[str] = field(default_factory=set)  # top-level names, as `path::name`
    new: set[str] = field(default_factory=set)  # names and files
    names: set[str] = field(default_factory=set)  # code that uses one of these is reached
    readers: set[str] = field(default_factory=set)  # words that would show what changed


def _merged(usual: Trace, apart: Trace) -> Trace:
    def both(one: FileTrace, other: FileTrace) -> FileTrace:
        names = ("called", "read", "unseen", "shares")
        return other.model_copy(update={n: getattr(one, n) | getattr(other, n) for n in names})

    files = {name: both(usual.files[name], found) for name, found in apart.files.items()}
    collection = both(usual.collection, apart.collection)
    return apart.model_copy(
        update={"files": files, "collection": collection, "serving": usual.serving}
    )


def _named_in_source(dirtied: frozenset[str]) -> Iterator[str]:
    """Source has no way to name an attribute of a test's own class."""
    for path, _, name in (entry.rpartition("::") for entry in dirtied):
        if not (path and is_test_file(path)):
            yield name


def _churning(trace: Trace) -> tuple[str, ...]:
    """Caches and counters. Each test gave one result both with them fresh and with them used."""
    ways = {way for file in trace.files.values() for way in file.leaves.items()}
    counts = Counter(place for place, _ in ways if place != REPLACED)
    return tuple(sorted(place for place, count in counts.items() if count >= _CHURNING))


class Selector:
    """For one untouched job."""

    def __init__(self, runner: Runner, job: Job, untouched: Outcome, usual: Trace) -> None:
        self._runner, self._job, self._untouched, self._usual = runner, job, untouched, usual
        self._tracing = asyncio.Lock()
        self._is_traced = False
        self._trace: Trace | None = None
        self._words: dict[str, set[str]] = {}
        self._spills: Counter[str] = Counter()

    def _source(self, path: str) -> bytes:
        job = self._job
        if path in job.hidden:
            return job.hidden[path] or b""
        file = job.tree.path / path
        if path not in job.tree.blobs or file.is_symlink():
            raise TooWide  # such as a file that installing made
        return file.read_bytes()

    @cached_property
    def _surroundings(self) -> Surroundings:
        """A top-level folder or module of the repo, or one in a folder such as `src`."""
        modules = {key.partition("::")[0] for key in self._usual.digests}
        packages = {part for path in modules for part in path.removesuffix(".py").split("/")[:1]}
        roots = {posixpath.dirname(path) for path in modules if path.endswith("/__init__.py")}
        packages |= {posixpath.basename(r) for r in roots if posixpath.dirname(r) not in roots}
        return Surroundings(packages, self._usual.libraries, self._usual.foreign)

    def _change(self, files: Files) -> _Change:
        change, tree = _Change(set(files)), self._job.tree
        for path, data in files.items():
            is_new = path not in tree.blobs
            if data is None or path in self._job.hidden:
                raise TooWide
            if is_new:
                change.new |= {path, _stem(path)}
                change.names |= {*_SEES_FILES, _stem(path)}
            if path.endswith(".py"):
                self._add_source(change, path, b"" if is_new else self._source(path), data)
            elif not is_prose(path) and not path.endswith(".pyi"):
                raise TooWide  # compiled code can read a data file unseen
        return change

    def _add_source(self, change: _Change, path: str, old: bytes, new: bytes) -> None:
        found = source_change(old, new, self._surroundings)
        change.functions |= {f"{path}::{name}" for name in found.functions}
        change.mentioned |= found.mentioned
        change.defined |= {f"{path}::{name}" for name in found.defined}
        change.new |= found.new | found.imported
        change.names |= found.new | found.members
        if found.defined - {"__all__"}:
            change.names |= _SEES_DOCS if found.only_docs else _SEES_DEFINITIONS
            change.readers |= set() if found.only_docs else _READS_SIGNATURES
        if found.new or found.imported or "__all__" in found.defined:
            change.names |= _SEES_NAMES

    @cached_property
    def _test_words(self) -> dict[str, set[str]]:
        """Of the files that pytest compiles itself, whose functions leave no trace."""
        paths = {*self._usual.files, *self._usual.collection.read}
        there = self._job.tree.blobs.keys() | self._job.hidden.keys()
        return {
            path: set(re.findall(r"\w+", decode(self._source(path))))
            for path in paths & there
            if path.endswith(".py") or path in self._usual.files
        }

    @cached_property
    def _test_modules(self) -> set[str]:
        """Also those that are skipped or hold no test, which matter only to their importers."""
        return {*self._usual.files, *filter(is_test_module, self._test_words)}

    def _linked(self, name: str) -> set[str]:
        """A test file, and those that it imports."""
        found, left = {name}, [name]
        while left:
            words = self._test_words.get(left.pop(), set())
            left += [p for p in self._test_modules if p not in found and _stem(p) in words]
            found.update(left)
        return found

    @cached_property
    def _imported_tests(self) -> dict[str, set[str]]:
        return {name: self._linked(name) for name in self._usual.files}

    def _words_of(self, key: str) -> set[str]:
        if key not in self._words:
            path, _, function = key.partition("::")
            self._words[key] = words_by_function(self._source(path)).get(function, set())
        return self._words[key]

    def _reached(self, trace: Trace, change: _Change, unstable: set[str]) -> set[str]:
        at_import = trace.collection
        later = {f"{path}::{TOP_LEVEL}" for path in change.paths} - at_import.called
        if at_import.unseen or at_import.shares or at_import.read & change.paths:
            raise TooWide
        if any(key.removesuffix(NESTED) in change.functions for key in at_import.called):
            raise TooWide
        names = {key.rpartition("::")[2] for key in change.defined} | unstable
        while holders := {n for n, held in trace.holds.items() if n not in names and held & names}:
            names |= holders
        names |= change.names
        in_tests = names | change.readers
        for path in self._test_words.keys() - self._test_modules:
            if any(in_tests & words for words in words_by_function(self._source(path)).values()):
                raise TooWide  # a conftest.py, whose fixtures any file may use
        changed = change.functions | change.defined
        inside = tuple(f"{key}." for key in change.defined)

        def is_changed(key: str) -> bool:
            if key.removesuffix(NESTED) in changed or key.startswith(inside):
                return True
            words = self._words_of(key) if names else set()
            return bool(names & words or ("getattr" in words and change.readers & words))

        hot = set(filter(is_changed, set().union(*(f.called for f in trace.files.values()))))
        collected = hot & trace.collecting
        sources = {path for path, words in self._test_words.items() if in_tests & words}
        sources |= {name for name, file in trace.files.items() if file.called & collected}
        reached, is_dirty = set(), False
        for name, file in trace.files.items():
            sees = file.unseen or file.called & hot or file.read & change.paths
            if is_reached := bool(sees or self._imported_tests[name] & sources):
                reached.add(name)
            # A file apart never meets a cache that another has filled, or a module it loaded.
            if (is_reached and is_dirty) or file.called & later:
                raise TooWide
            is_dirty |= not change.mentioned.isdisjoint(_named_in_source(file.dirtied))
        return reached

    def _worthwhile(self, trace: Trace, change: _Change, unstable: set[str]) -> set[str]:
        """The files to run. Raises TooWide, also if too little would be saved."""
        reached = self._reached(trace, change, unstable)
        for name in reached:
            if trace.files[name].shares or name in trace.serving:
                raise TooWide
            if self._spills[name] >= _MOST_SPILLS:
                raise TooWide
        whole = sum(file.seconds for file in self._usual.files.values())
        saved = whole - sum(trace.files[name].seconds for name in reached)
        if saved < LEAST_SAVING * max(whole, 1):
            raise TooWide
        return reached

    async def _trace_apart(self) -> None:
        factor, more = _LONGEST_APART
        longest = factor * self._untouched.seconds + more
        job = replace(self._job, trace=True, apart=longest)
        apart = await self._runner.run(job)
        varied = apart.varies_from(self._untouched)
        if apart.trace and varied:  # they may only be flaky
            files = tuple(sorted(set(map(file_of, varied))))
            again = await self._runner.run(replace(job, paths=files), 1)
            varied = {test for test in varied if again.passed(test) != self._untouched.passed(test)}
        # A test that needs an earlier file depends on more than any trace shows.
        if apart.trace and not varied:
            same_files = apart.trace.files.keys() == self._usual.files.keys()
            self._trace = _merged(self._usual, apart.trace) if same_files else None

    async def select(self, files: Files, may_trace: bool = True) -> Selection | None:
        """None if everything has to run. `may_trace`: more answers are coming, so it would pay."""
        try:
            change = self._change(files)
            self._worthwhile(self._usual, change, set())
            async with self._tracing:
                if may_trace and not self._is_traced:
                    await self._trace_apart()
                    self._is_traced = True
            if (trace := self._trace) is None:
                return None
            collected = {key.removesuffix(NESTED) for key in trace.collecting}
            redefines = bool(change.defined or change.new or change.functions & collected)
            differing = trace.digests.items() ^ self._usual.digests.items() if redefines else set()
            unstable = {key.rpartition("::")[2] for key, _ in differing}
            reached = self._worthwhile(trace, change, unstable)
        except (TooWide, RecursionError):
            return None
        changed = {key.rpartition("::")[2] for key in change.defined} | unstable
        return Selection(
            tests={name: file.tests for name, file in trace.files.items()},
            leaves={name: trace.files[name].leaves for name in sorted(reached)},
            churning=_churning(trace),
            digests=trace.digests if redefines else {},
            changed=tuple(sorted(changed)),
            new=tuple(sorted(change.new)),
        )

    async def run(self, files: Files, may_trace: bool) -> Outcome | None:
        """The answer's results, with the untouched ones for what it can't reach; or None."""
        if not (selection := await self.select(files, may_trace)):
            return None
        outcome = await self._runner.run(replace(self._job, answer=files, selection=selection))
        if outcome.spilled:
            self._spills[outcome.spilled] += 1
            return None
        rest = self._untouched.without(selection.tests.keys() - outcome.unreached)
        return outcome.changed(
            tests=rest.tests | outcome.tests, messages=rest.messages | outcome.messages
        )


def _stem(path: str) -> str:
    return posixpath.basename(path.removesuffix("/__init__.py")).partition(".")[0]
