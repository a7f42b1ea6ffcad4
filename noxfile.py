"""The sessions `tests`, `benchmark` and `readme`, and one for each repo in aspect-ci.yaml.

They run in nox's own Python, so install aspect-ci and its dev group there first.
"""

import sys
from pathlib import Path

import nox
import yaml

nox.options.default_venv_backend = "none"
REPOS = yaml.safe_load(Path(__file__).with_name("aspect-ci.yaml").read_bytes())["repos"]


@nox.session
def tests(session: nox.Session) -> None:
    """Run aspect-ci's own tests. Arguments go to pytest."""
    session.run(sys.executable, "-m", "pytest", *session.posargs)


@nox.session(default=False)
def benchmark(session: nox.Session) -> None:
    """Measure speed and cost on the bundled suites. Arguments name rows."""
    session.run(sys.executable, "-m", "benchmarks.speed", *session.posargs)


@nox.session(default=False)
def readme(session: nox.Session) -> None:
    """Run the demo, and write its comment to README.md and its chart to docs/demo.svg."""
    session.run(sys.executable, "-P", "tests/support/readme.py")


def _add_session(repo: str) -> None:
    def validate(session: nox.Session) -> None:
        session.run(sys.executable, "-m", "aspect_ci", "validate", "--repo", repo, *session.posargs)

    validate.__doc__ = f"Run and prove the tasks of {repo}, through the packaged noxfile."
    nox.session(name=repo)(validate)


for name in REPOS:
    _add_session(name)
