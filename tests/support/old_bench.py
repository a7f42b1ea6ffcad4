"""A small checkout in the shape of Aspect-Bench's, with a target cloned where it keeps them."""

import subprocess

from support.shop import CART

REGISTRY = """\
open(__file__ + ".ran", "w")
REPO_REGISTRY = {
    "corner-shop": {"name": "Shop", "path": "till", "backend_path": "server", "git_url": None},
    "no-tasks": {"path": "absent", "backend_path": ""},
}
"""
TEST_MAP = """\
open(__file__ + ".ran", "w")
def test_file(task):
    task_to_test = {"discount": "test_aspect_bench_prices.py"}
    return task_to_test[task]
"""
# Its tests reach the code and a data file only through their own position.
CONFTEST = """\
import sys
from pathlib import Path

import pytest

TARGET = Path(__file__).parents[4] / "repos" / "till"
sys.path.insert(0, str(TARGET / "server" / "lib"))


@pytest.fixture
def currency():
    return (TARGET / "currency.txt").read_text()
"""
MARKED = "import pytest\nfrom cart import *\n\npytestmark = pytest.mark.aspect_bench\n\n"
PRICES = f"""{MARKED}
def test_currency(currency):
    assert currency == "EUR"

def test_half_off():
    assert total([10], discount=0.5) == 5
"""
GUESTS = f"{MARKED}def test_guest():\n    assert can_edit(None, 'a')\n"
PROMPT = f"""\
# Relevant source files

## server\\lib\\cart.py
```python
{CART}
# Task: a comment, not the request
def discounted(prices):
    return "left by an earlier answer"
```

## server\\gone.py
```python
x = 1
```

# Request

Apply the discount, in €.

# Output Format

Whole files.
"""
KB = """\
Prices are in cents.
- `server\\lib\\cart.py` ↔ `server\\lib\\cart.py`
- discounted(prices)
"""
TASK_LIST = """\
tasks:
  - id: discount
    description: The task's own file wins over this.
  - id: guest_edits
    description: Let guests edit, in `lib/cart.py`.
    test_command: pytest some\\old\\place\\test_guests.py -v
  - id: 404
    description: Has no tests.
"""
FIXED = CART.replace("sum(prices)", "sum(prices) * (1 - discount)")
OLD = "src/repos/corner-shop"


def whole_file(text, marker="//"):
    return f"Here it is.\n\n```python\n{marker} filepath: server/lib/cart.py\n{text}```\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def commit(folder, files):
    write(folder, files)
    for command in ("init -q", "add -A", "commit -qm Change", "rev-parse HEAD"):
        done = subprocess.run(
            ["git", *command.split()], cwd=folder, capture_output=True, check=True
        )
    return done.stdout.decode().strip()


def make_checkout(root):
    """Returns the target's commit."""
    write(
        root,
        {
            ".env": "ANTHROPIC_API_KEY=dummy-old-key\n",
            "example_kb/AGENTS.md": "Left out.\n<!-- ASPECT_CODE_START -->\nBe brief.\n"
            "<!-- ASPECT_CODE_END -->\n",
            "example_kb/kb_corner.txt": KB,
            "src/scripts/load_task_defs.py": REGISTRY,
            "src/scripts/run_tests_for_task.py": TEST_MAP,
            f"{OLD}/tasks/task01.YML": "\ufeffid: discount\r\nname: Discounts\r\ntags: [money]\r\n"
            "description: Not the request.\r\ntest_command: pytest test_absent.py\r\n",
            f"{OLD}/tasks/task_defs.yaml": TASK_LIST,
            f"{OLD}/prompts/discount_baseline.txt": "\ufeff" + PROMPT.replace("\n", "\r\n"),
            f"{OLD}/prompts/discount_kb_new.txt": f"A newer KB.\n\n{PROMPT}",
            f"{OLD}/tests/conftest.py": CONFTEST,
            f"{OLD}/tests/test_aspect_bench_prices.py": PRICES,
            f"{OLD}/tests/test_guests.py": GUESTS,
            f"{OLD}/tests/test_aspect_bench_regression.py": f"{MARKED}def test_sum(): total([])\n",
            "src/responses/corner-shop_discount_baseline_20250101_120000.txt": "Which discount?",
            "src/responses/corner-shop_discount_aspect_20250101_120000.txt": whole_file(FIXED, "#"),
        },
    )
    target = {
        "server/lib/cart.py": CART,
        "currency.txt": "EUR",
        "conftest.py": "raise SystemExit('the old tests never loaded this')\n",
    }
    return commit(root / "repos/till", target)
