"""What the README shows of the demo. Run as a program, this runs the demo and writes it there."""

import re
from pathlib import Path

from aspect_ci.pipeline.demo import run_pull_request
from aspect_ci.report import comment, net_tests_svg

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?<=<!-- demo -->\n).*(?=<!-- /demo -->)", re.DOTALL)
# Folded parts, and the last line, whose commit ids change with any bundled file.
LEFT_OUT = re.compile(r"<details>.*?</details>\n+|<sub>aspect-ci .*", re.DOTALL)
CHART = '<img src="docs/demo.svg" width="480" alt="The net tests of the table above, as bars">'


def files(run):
    """The text that each file should have."""
    lines = LEFT_OUT.sub("", comment(run)).strip().split("\n")
    quote = "".join(f"> {line}".rstrip() + "\n" for line in lines)
    block = f"\n{quote}\n{CHART}\n\n"
    readme, count = BLOCK.subn(lambda _: block, (ROOT / "README.md").read_text())
    assert count == 1, "README.md needs the lines <!-- demo --> and <!-- /demo -->."
    return {ROOT / "README.md": readme, ROOT / "docs/demo.svg": net_tests_svg(run)}


if __name__ == "__main__":
    for path, text in files(run_pull_request()).items():
        path.write_text(text)
