"""Narrows a plan to the cells where an edit can show, before any of them is answered."""

from aspect_ci.pipeline.aiming.aim import aim
from aspect_ci.pipeline.aiming.reading import read_kb

__all__ = ["aim", "read_kb"]
