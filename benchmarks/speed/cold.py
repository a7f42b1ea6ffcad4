"""One ordinary pytest run, and its results."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree


def pytest_command(python: Path, paths: Sequence[str], report: Path) -> list[str]:
    options = ["-q", "--tb=native", "--continue-on-collection-errors", f"--junitxml={report}"]
    return [str(python), "-m", "pytest", *options, *paths]


def passing(report: Path) -> set[str]:
    """Removes the report. pytest writes none if a conftest.py can't be imported."""
    if not report.exists():
        return set()
    cases = ElementTree.parse(report).iter("testcase")
    report.unlink()
    return {f"{case.get('classname')}::{case.get('name')}" for case in cases if not len(case)}
