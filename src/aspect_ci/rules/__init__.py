"""Turns KB text into rules with checks, and decides whether an answer follows them. No I/O."""
