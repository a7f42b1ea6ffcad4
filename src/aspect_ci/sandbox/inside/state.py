"""Digests of what the repo's modules hold, and of what tests then change there.

Each top-level name of a module owns what it is the first to reach. Nothing here calls the repo's
code, so a lazy object stays as it is.
"""

from __future__ import annotations

import gc
import io
import logging
import os
import re
import sys
import types
import weakref
import zlib
from contextlib import suppress
from operator import is_
from typing import Any, Collection, Iterator

from .growth import gains, grows

MAX_OBJECTS = 1_000_000
REPLACED = "<replaced>"
_ATOMS = {type(None), bool, int, float, complex, str, bytes}
_NOT_STATE = {"__builtins__", "__cached__", "__loader__", "__spec__", "__warningregistry__"}
_NOT_STATE |= {"_abc_impl", "__firstlineno__", "__static_attributes__", "__slotnames__"}
_OPAQUE = (types.CodeType, types.FrameType, types.TracebackType, io.IOBase, weakref.ref)
_ADDRESS = re.compile(r"0x[0-9a-f]+")
_HASH = re.compile(r"-?\d{12,}")  # or an address: either differs from one process to the next
_PLAIN_BASES = ("builtins", "abc", "typing", "typing_extensions", "collections.abc")


class TooLarge(Exception):
    pass


def _attributes(value: object) -> dict[str, Any]:
    if issubclass(type(value), type):
        return gc.get_referents(vars(type)["__dict__"].__get__(value))[0]  # type: ignore[no-any-return]
    if "__dict__" not in vars(type(value)) and not type(value).__dictoffset__:
        return {}
    with suppress(Exception):
        found = object.__getattribute__(value, "__dict__")
        if type(found) is dict:
            return found
    return {}


def _home(value: object) -> tuple[object, object]:
    """The module and the name that a function, a class or a wrapper of one was defined with."""
    if type(value) is types.FunctionType:
        return value.__module__, value.__name__
    found = _attributes(value)
    name = value.__name__ if issubclass(type(value), type) else found.get("__name__")  # type: ignore[attr-defined]
    return found.get("__module__"), name


def _contents(value: Any) -> str:
    """Of an object that holds no others, as far as it shows them."""
    if issubclass(type(value), logging.Logger):
        return f"{value.name} {value.level} {value.disabled} {value.propagate}"
    with suppress(Exception):
        return str(zlib.crc32(memoryview(value).tobytes()))
    with suppress(Exception):
        if type(value).__name__ == "ContextVar":
            value = value.get(None)
            return repr(value) if type(value) in _ATOMS else type(value).__name__
        if type(type(value).__repr__) is not types.FunctionType:
            return _ADDRESS.sub("", repr(value))
    return ""


def _process_state() -> dict[str, str]:
    variables = {f"${name}": value for name, value in os.environ.items()}
    variables.pop("$PYTEST_CURRENT_TEST", None)
    return {**variables, "getcwd": os.getcwd(), "sys.path": repr(sys.path)}


class State:
    def __init__(self, root: str, left_out: Collection[str]) -> None:
        self._root, self._left_out = root + "/", left_out
        self._owners: dict[int, str] = {}
        self._values: dict[str, object] = {}
        self._watched: list[tuple[str, str, object, list[Any] | dict[Any, Any] | str]] = []
        self._keep: list[object] = []  # so that no id is used again
        self._process = _process_state()
        self.holds: dict[str, set[str]] = {}  # the names whose objects each name refers to
        self.foreign: set[str] = set()  # classes with a library's among their bases
        self.modules = self._find_modules()
        self._names = {found.get("__name__") for found in self.modules.values()}
        self._copies = {path: dict(found) for path, found in self.modules.items()}
        self.digests = self._digest_modules(self.modules)

    def _find_modules(self) -> dict[str, dict[str, Any]]:
        found = {}
        for module in list(sys.modules.values()):
            file = _attributes(module).get("__file__")
            if type(file) is str and file.startswith(self._root):
                found[file[len(self._root) :]] = _attributes(module)
        return {path: found[path] for path in sorted(found) if path not in self._left_out}

    def _digest_modules(self, modules: dict[str, dict[str, Any]]) -> dict[str, int]:
        values, at_home = {}, []
        for path, found in modules.items():
            for name in sorted(key for key in found if type(key) is str and key not in _NOT_STATE):
                values[f"{path}::{name}"] = value = found[name]
                if type(value) not in _ATOMS and _home(value) == (found.get("__name__"), name):
                    at_home.append(f"{path}::{name}")
        for owner in (*at_home, *values):
            if type(values[owner]) is not tuple and not self._label(values[owner]):
                self._owners.setdefault(id(values[owner]), owner)
        self._values.update(values)
        return {owner: self._digest(owner, value, watch=True) for owner, value in values.items()}

    def _label(self, value: Any) -> str:
        """Stands for an object that is not looked into."""
        kind = type(value)
        if kind in _ATOMS:
            is_huge = kind is int and value.bit_length() > 64  # repr refuses the longest
            text = hex(value) if is_huge else repr(value).replace(self._root, "")
            return _HASH.sub("#", text) if kind in (int, str) and not is_huge else text
        if issubclass(kind, types.ModuleType):
            return f"module {_attributes(value).get('__name__')}"
        if issubclass(kind, _OPAQUE) or kind.__module__ in ("_pytest.config", "_pytest.fixtures"):
            return kind.__name__
        if issubclass(kind, type) or kind is types.FunctionType:
            module, name = _home(value)
            wraps = kind is types.FunctionType and value.__closure__
            if not wraps and (type(module) is not str or module not in self._names):
                return f"{name} of a library"
        return ""

    def _edges(self, name: str, value: Any) -> Iterator[tuple[str, Any]]:
        kind = type(value)
        if issubclass(kind, dict):
            for key, child in dict.items(value):
                if type(key) is not str or key not in _NOT_STATE:
                    yield from ((name, key), (name or str(key), child))
            yield "", _attributes(value) or None
        elif kind is types.FunctionType:
            parts = value.__doc__, value.__defaults__, value.__kwdefaults__
            yield from ((name, part) for part in parts)
            yield "", value.__dict__
            yield from zip(value.__code__.co_freevars, value.__closure__ or ())
        elif issubclass(kind, type):
            homes = (str(_attributes(base).get("__module__", "builtins")) for base in value.__mro__)
            if any(home not in self._names and home not in _PLAIN_BASES for home in homes):
                self.foreign.add(value.__name__)
            yield from (("", _attributes(value)), (name, value.__bases__))
        elif issubclass(kind, (set, frozenset)):  # whose order depends on addresses
            members = [
                self._label(m) or self._owners.get(id(m), "") for m in gc.get_referents(value)
            ]
            yield name, " ".join(sorted(members))
        elif not issubclass(kind, logging.Logger):
            own = _attributes(value)
            name = "" if kind.__name__ == "_lru_cache_wrapper" else name  # no caller sees its hits
            yield from (("" if child is own else name, child) for child in gc.get_referents(value))

    def _digest(self, owner: str, top: object, watch: bool) -> int:
        own_name = owner.rpartition("::")[2]
        stack, seen, parts = [(own_name, top)], {}, []  # type: ignore[var-annotated]
        while stack:
            name, value = stack.pop()
            holder = self._owners.get(id(value), owner)
            if label := self._label(value):
                parts.append(label)
            elif holder != owner:
                parts.append(holder)
                self.holds.setdefault(own_name, set()).add(holder.rpartition("::")[2])
            elif id(value) in seen:
                parts.append(str(seen[id(value)]))
            else:
                seen[id(value)] = len(seen)
                edges = list(self._edges(name, value))
                is_leaf = not issubclass(type(value), (dict, list, tuple)) and all(
                    child is type(value) for _, child in edges
                )
                contents = _contents(value) if is_leaf else ""
                parts.append(f"{type(value).__name__} {len(edges)} {contents}")
                stack += edges
                self._keep.append(value)
                if watch and type(value) is not tuple:
                    self._owners[id(value)] = owner
                    self._watched.append((owner, name, value, contents or _shallow_copy(value)))
                if len(self._keep) > MAX_OBJECTS:
                    raise TooLarge
        return zlib.crc32("\0".join(parts).encode(errors="replace"))

    def _is_known(self, value: object) -> bool:
        return id(value) in self._owners

    def changes(self) -> tuple[dict[str, int], list[str]]:
        """Digests of all that has changed since the start, and the names that it is read by.

        What only grew has a digest for each place. The rest is under `REPLACED`. The name of a
        class's attribute comes after its file, as `path::name`.
        """
        changed: dict[str, object] = {}
        grown: dict[str, list[int]] = {}
        names: set[str] = set()

        def add(place: str, owner: str, key: object, item: object) -> None:
            # Under no owner, or each of a class's cached instances would walk all the others.
            grown.setdefault(place, []).append(self._digest("", (owner, key, item), False))

        for owner, name, value, before in self._watched:
            if keys := _changed_keys(value, before):
                gained = None
                if not isinstance(before, str):
                    gained = gains(value, before, _shallow_copy(value), self._is_known)
                if gained is None:
                    changed[owner] = self._values[owner]
                for key, item in gained or ():
                    is_attribute = not name and type(key) is str
                    add(f".{key}" if is_attribute else owner, owner, key, item)
                top = self._values[owner]
                if issubclass(type(top), type) and value is _attributes(top):
                    names.update(f"{owner.rpartition('::')[0]}::{key}" for key in keys)
                elif not callable(value):  # a function's code, or a wrapper's, is not read as data
                    names.update([name] if name else keys)
                if not callable(top):  # its methods may read that state
                    names.add(owner.rpartition("::")[2])
        for path, before in self._copies.items():
            for key in _changed_keys(self.modules[path], before):
                owner, value = f"{path}::{key}", self.modules[path].get(key)
                if key in self.modules[path] and grows(before.get(key), value, self._is_known):
                    add(owner if key in before else path, owner, key, value)
                else:
                    changed[owner] = value
                names.update([] if issubclass(type(value), types.ModuleType) else [key])
        digests: dict[str, object] = {
            owner: found
            for owner in sorted(changed)
            if (found := self._digest(owner, changed[owner], False)) != self.digests.get(owner)
        }
        later = {p: found for p, found in self._find_modules().items() if p not in self.modules}
        self._names.update(found.get("__name__") for found in later.values())
        digests.update(self._digest_modules(later))
        now = _process_state()
        digests.update((key, now.get(key)) for key, _ in now.items() ^ self._process.items())
        text = repr(sorted(digests.items())).replace(self._root, "")
        left = {place: zlib.crc32(repr(sorted(found)).encode()) for place, found in grown.items()}
        left[REPLACED] = zlib.crc32(text.encode(errors="replace"))
        return left, sorted(names - {""})


def _shallow_copy(value: Any) -> list[Any] | dict[Any, Any]:
    if type(value) is types.FunctionType:  # Python fills in its other parts as they are used
        return [value.__doc__, value.__defaults__, value.__kwdefaults__, value.__dict__]
    return value.copy() if type(value) is dict else gc.get_referents(value)


def _same(new: Collection[Any], old: Collection[Any]) -> bool:
    return len(new) == len(old) and all(map(is_, new, old))


def _changed_keys(value: Any, before: list[Any] | dict[Any, Any] | str) -> list[str]:
    """Empty if it is as it was. A change that has no key of its own gives one empty text."""
    if isinstance(before, str):
        return [""] if _contents(value) != before else []
    if isinstance(before, list):
        return [] if _same(_shallow_copy(value), before) else [""]
    if _same(value.values(), before.values()) and _same(value, before):
        return []
    keys = {key for key in (*value, *before) if type(key) is str}
    if len(keys) < max(len(value), len(before)):
        return [""]
    absent = object()
    return [k for k in keys - _NOT_STATE if value.get(k, absent) is not before.get(k, absent)]
