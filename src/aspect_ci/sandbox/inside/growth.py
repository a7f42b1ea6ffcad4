"""Tells the changes that a cache or a counter makes from those that replace or remove state."""

from __future__ import annotations

import types
from typing import Any, Callable

_CODE = (types.FunctionType, types.BuiltinFunctionType, type)
_SET_LIKE = ("set", "_lru_cache_wrapper")
_NO_VALUE_HASH: tuple[object, ...] = (None, object.__hash__)
IsKnown = Callable[[object], bool]  # whether an object is watched in its own right


def _is_fixed(value: Any, is_known: IsKnown) -> bool:
    """Whether none who gets it can change it unseen. What hashes by value is taken as frozen."""
    kind = type(value)
    if issubclass(kind, (tuple, frozenset)):
        return all(_is_fixed(item, is_known) for item in value)
    if value is None or is_known(value) or issubclass(kind, _CODE):
        return True
    return kind.__name__ == "_lru_list_elem" or kind.__hash__ not in _NO_VALUE_HASH


def grows(old: object, new: object, is_known: IsKnown) -> bool:
    """Of one value. `old` is None where there was none."""
    return type(old) is type(new) is int or (old is None and _is_fixed(new, is_known))


def gains(value: object, old: Any, new: Any, is_known: IsKnown) -> list[tuple[Any, Any]] | None:
    """The keys and values that it gained between two shallow copies; None if it did more."""
    if isinstance(old, dict):
        found = [(key, item) for key, item in new.items() if old.get(key, new) is not item]
        only_grew = all(grows(old.get(key), item, is_known) for key, item in found)
        return found if only_grew and old.keys() <= new.keys() else None
    if type(value).__name__ in _SET_LIKE:
        known = set(map(id, old))
        found = [(None, item) for item in new if id(item) not in known]
        only_grew = all(grows(None, item, is_known) for _, item in found)
        return found if only_grew and known <= set(map(id, new)) else None
    if len(old) != len(new) or issubclass(type(value), (list, types.FunctionType)):
        return None
    slots = [(was, now) for was, now in zip(old, new) if was is not now]
    only_grew = all(grows(was, now, is_known) for was, now in slots)
    return [(type(value).__name__, now) for _, now in slots] if only_grew else None
