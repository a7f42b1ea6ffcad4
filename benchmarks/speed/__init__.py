"""Speed and cost on the bundled suites: `nox -s benchmark`, or `python -m benchmarks.speed`."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests"))  # for the fake model server
