"""A route, whichever framework declared it."""

from typing import NamedTuple

from aspect_ci.kb.facts import Ref

# Routers mounted many times over multiply; past this, further paths to one are dropped.
MOST_MOUNTS = 16


class Route(NamedTuple):
    # Empty where the framework leaves methods to the handler.
    method: str
    path: str
    # Where it is declared.
    file: str
    handler: Ref | None
    # Dependencies and middleware that run first.
    guards: tuple[str, ...] = ()


def slashed(prefix: str, path: str) -> str:
    """Joins two parts of a path with one slash."""
    return f"{prefix.rstrip('/')}/{path.lstrip('/')}" if prefix and path else prefix + path
