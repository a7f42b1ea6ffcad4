"""One run, from its plan to its record. Start at `run.py`."""
