"""Makes every number and decision of a run. The task is the unit of every test."""

from aspect_ci.compare.estimates import detectable_effect
from aspect_ci.compare.groups import cell_score
from aspect_ci.compare.significance import ALPHA, paired_test
from aspect_ci.compare.verdicts import compare, conclude

__all__ = ["ALPHA", "cell_score", "compare", "conclude", "detectable_effect", "paired_test"]
