"""Tally, an expense tracking API."""
