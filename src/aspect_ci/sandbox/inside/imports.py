"""Decides which imports a warm worker may do ahead of its cells.

A cold run lists what the tests import, and the variables that those imports read after the
target changed them. The worker then loads only what needs neither these nor the target's code.
"""

from __future__ import annotations

import importlib
import os
import sys
import threading
from contextlib import contextmanager
from importlib import metadata
from types import FrameType
from typing import Any, Callable, Iterator

_Environ: Any = type(os.environ)


class _NotAhead(BaseException):
    """Stops an import. Libraries catch Exception and carry on in some other way."""


@contextmanager
def _watching(method: str, notice: Callable[..., None]) -> Iterator[None]:
    original = getattr(_Environ, method)

    def watched(self: object, key: str, *value: str) -> object:
        if self is os.environ:
            notice(key, *value)
        return original(self, key, *value)

    setattr(_Environ, method, watched)
    try:
        yield
    finally:
        setattr(_Environ, method, original)


@contextmanager
def watch_changes(notice: Callable[[str], None]) -> Iterator[None]:
    start = dict(os.environ)

    def written(key: str, value: str | None = None) -> None:
        if value != start.get(key):
            notice(key)

    with _watching("__setitem__", written), _watching("__delitem__", written):
        yield


def _is_library(file: object) -> bool:
    return isinstance(file, str) and file.startswith((sys.prefix, sys.base_prefix))


def _importing_library() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code.co_name == "<module>":
            return _is_library(frame.f_code.co_filename)
        frame = frame.f_back
    return False


@contextmanager
def survey(report: Callable[[dict[str, list[str]]], None]) -> Iterator[None]:
    changed: set[str] = set()
    settings = {"DJANGO_SETTINGS_MODULE"}

    def read(key: str) -> None:
        if key in changed and _importing_library():
            settings.add(key)

    with watch_changes(changed.add), _watching("__getitem__", read):
        yield
    modules, own = [], set()
    for name, module in list(sys.modules.items()):
        if not issubclass(type(module), type(sys)):
            continue
        # A lazy module runs code on any other way of reading an attribute.
        attributes = object.__getattribute__(module, "__dict__")
        if not _is_library(attributes.get("__file__")):
            if attributes.get("__file__") and "." not in name:
                own.add(name)
        elif getattr(attributes.get("__spec__"), "name", None) == name:
            modules.append(name)
    own -= {"__main__", str(__package__)}
    report(
        {
            "modules": modules,
            "refused": sorted(own),
            "settings": sorted(settings),
            "changed": sorted(changed),
        }
    )


class _Refuse:
    def __init__(self, names: set[str]) -> None:
        self._names = names

    def find_spec(self, name: str, *_: object) -> None:
        if name in self._names:
            raise _NotAhead


def _footprint() -> tuple[int, int]:
    """A thread would be lost in a fork, and an open file would be shared between cells."""
    return threading.active_count(), len(os.listdir("/proc/self/fd"))


def preload(plan: dict[str, list[str]]) -> tuple[list[str], set[str]]:
    """Returns the modules that can't be loaded ahead, and the variables that the others read."""
    settings, refused = set(plan["settings"]), set(plan["refused"])
    variables: set[str] = set()

    def read(key: str) -> None:
        if key in settings:
            raise _NotAhead
        variables.add(key)

    finder: Any = _Refuse(refused)
    sys.meta_path.insert(0, finder)
    with _watching("__getitem__", read):
        for name in plan["modules"]:
            if name not in sys.modules and name not in refused and not _loads_cleanly(name):
                refused.add(name)
    sys.meta_path.remove(finder)
    return sorted(refused.difference(plan["refused"])), variables


def _loads_cleanly(name: str) -> bool:
    before = _footprint()
    try:
        importlib.import_module(name)
    except BaseException:
        return False
    return _footprint() == before


def remember_entry_points() -> None:
    """The environment can't change, so its packages' entry points need parsing only once."""
    kind: Any = metadata.PathDistribution
    parse = kind.entry_points.fget
    known = {
        str(package._path): parse(package)  # type: ignore[attr-defined]
        for package in metadata.distributions(path=list(filter(_is_library, sys.path)))
    }
    kind.entry_points = property(
        lambda self: known[path] if (path := str(self._path)) in known else parse(self)
    )
