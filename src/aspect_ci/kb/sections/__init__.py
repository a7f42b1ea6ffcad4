"""Turns what was found into the ranked entries of each page."""
