"""Small repos for the KB generator's tests."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from aspect_ci.kb import files, generate
from aspect_ci.kb.codebase import Codebase

SHOP = {
    "shop/__init__.py": "",
    "shop/money.py": '''
        def cents(amount: str, *, exact: bool = False) -> int:
            """Money is kept in whole cents."""
    ''',
    "shop/cart.py": "from shop.money import cents\n\ndef total(items):\n    return cents(items)\n",
    "shop/tax.py": "from . import money\n\ndef vat(amount):\n    return money.cents(amount)\n",
    "README.md": "A shop.\n",
}


def write(root: Path, tree: dict) -> Path:
    for name, content in tree.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return root


def codebase(root: Path, tree: dict) -> Codebase:
    return Codebase(write(root, tree), files.select(root, files.walk(root)))


def kb_text(root: Path, tree: dict, **options) -> str:
    return "".join(generate(write(root, tree), **options).values())


def line_with(text: str, part: str) -> str:
    (line,) = [line for line in text.splitlines() if part in line]
    return line


def git(root: Path, *args: str) -> str:
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", "-C", str(root), *identity, *args]
    return subprocess.run(
        command, check=True, capture_output=True, text=True, env=env
    ).stdout.strip()


def commit(root: Path, tree: dict) -> str:
    write(root, tree)
    if not (root / ".git").exists():
        git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", "Change")
    return git(root, "rev-parse", "HEAD")


def change_together(root: Path, *paths: str, times: int = 4) -> str:
    for _ in range(times):
        head = commit(root, {path: (root / path).read_bytes() + b"\n" for path in paths})
    return head


def run_kb(cwd: Path, *args: str, **env: str) -> subprocess.CompletedProcess:
    command = [sys.executable, "-m", "aspect_ci", "kb", *args]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, env=os.environ | env)


def pages(folder: Path) -> dict:
    return {path.name: path.read_bytes() for path in sorted(folder.glob("*.md"))}
