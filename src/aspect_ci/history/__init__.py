"""Nightly runs over time: their records, the branch that keeps them, and what they show."""
