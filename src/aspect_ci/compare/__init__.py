"""Turns scored cells into verdicts. The task is the unit of every test."""

from aspect_ci.compare.estimates import detectable_effect
from aspect_ci.compare.significance import ALPHA, paired_test
from aspect_ci.compare.verdicts import cell_score, compare, conclude

__all__ = ["ALPHA", "cell_score", "compare", "conclude", "detectable_effect", "paired_test"]
