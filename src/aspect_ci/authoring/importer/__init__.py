"""Converts an Aspect-Bench checkout into suite files. It reads the checkout and runs none of it."""

from aspect_ci.authoring.importer.convert import Choices, Converted, convert
from aspect_ci.authoring.importer.write import write_new

__all__ = ["Choices", "Converted", "convert", "write_new"]
