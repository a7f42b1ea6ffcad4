"""The tests that an answer breaks are those that a plain run of the suite newly fails."""

import os
import random
import re
import shutil
import subprocess
import sys

from support.damage import damaged

SOURCE = '''\
import functools

RATES = {"low": 5, "high": 20}
STATE = {"currency": "EUR"}


@functools.cache
def rate(name):
    return RATES[name] * 1


def gross(net, name="low"):
    """
    >>> gross(100)
    105
    """
    if net < 0:
        raise ValueError("negative")
    return net + net * rate(name) // 100


def label(amount):
    return str(amount) + " " + STATE["currency"]


def in_dollars(amount):
    STATE["currency"] = "USD"
    text = label(amount)
    STATE["currency"] = "EUR"
    return text


def can_edit(user, owner):
    return user == owner
'''
TESTS = {
    "tests/test_a.py": """
import pytest
from shop.cart import RATES, gross, in_dollars

@pytest.mark.parametrize("name", RATES)
def test_rate(name): assert gross(100, name) in (105, 120) and name in ("low", "high")
def test_dollars(): assert in_dollars(1) == "1 USD"
def test_negative():
    with pytest.raises(ValueError, match="negative$"):
        gross(-1)
""",
    "tests/test_b.py": """
import unittest, pytest
from shop.cart import can_edit, label, rate

@pytest.fixture
def high(): return rate("high") + 0
def test_high(high): assert high == 20
def test_label(): assert label(1) == "1 EUR"
def test_fails_anyway(): assert False

class Owners(unittest.TestCase):
    def test_all(self):
        for user in "ab":
            with self.subTest(user):
                self.assertIs(can_edit(user, "a"), user == "a")
""",
}
VAT = "\n\ndef vat(x):\n    return x / 5\n"
KINDS = ("number", "text", "operator", "comparison", "return", "raise", "statement")
PLAIN = ("-m", "pytest", "-q", "-rA", "--doctest-modules", "--continue-on-collection-errors")


def plain_run(folder, source):
    """The tests that pass, and those that fail."""
    (folder / "shop/cart.py").write_text(source)
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    shutil.rmtree(folder / "shop/__pycache__", ignore_errors=True)
    done = subprocess.run([sys.executable, *PLAIN], cwd=folder, env=env, capture_output=True)
    found = re.findall(r"^(\w+)(?:\[.*?\]|\(.*?\))? (\S+::\S+)", done.stdout.decode(), re.M)
    failed = {test for word, test in found if word in ("FAILED", "ERROR", "SUBFAILED")}
    return {test for word, test in found if word == "PASSED"} - failed, failed


def test_damaged_answers_of_many_kinds(shop, tmp_path):
    shop.configure(repo={"tests": ["shop", "tests"], "pytest_args": ["--doctest-modules"]})
    shop.commit({"shop/cart.py": SOURCE, "tests/test_cart.py": None, **TESTS})
    shop.git("rm", "-rq", "tasks")
    plain = shutil.copytree(shop.root, tmp_path / "plain")
    hidden = TESTS["tests/test_a.py"] + "from shop.cart import vat\ndef test_vat(): assert vat(5)"
    commit = shop.commit({"shop/cart.py": SOURCE + VAT, "tests/test_a.py": hidden})
    shop.write({"tasks/shop/vat/task.yaml": f"description: Add vat.\ncommit: {commit}"})

    chance, sources = random.Random(12), {}
    for number, kind in enumerate(KINDS * 2):  # the first seven leave the task undone
        source = damaged(SOURCE.encode(), chance, kind)[1].decode()
        sources[f"{kind}{number}"] = source + (VAT if number >= len(KINDS) else "")
    cells = shop.score(**{arm: f"shop/cart.py\n```\n{text}```\n" for arm, text in sources.items()})

    passed, failed = plain_run(plain, SOURCE)
    assert (len(passed), len(failed)) == (8, 1)
    expected = {}
    for arm, source in sources.items():
        now_passed, now_failed = plain_run(plain, source)
        expected[arm] = sorted((passed - now_passed) | (now_failed - failed))
    assert {arm: list(cell.broken) for arm, cell in cells.items()} == expected
    assert len(set(map(tuple, expected.values()))) >= 6
