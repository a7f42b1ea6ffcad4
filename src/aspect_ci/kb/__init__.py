"""Generates a knowledge base by parsing code. Nothing is imported, and no model is asked."""

from pathlib import Path

from aspect_ci.common.errors import InputError

DEFAULT_BUDGET = 6000
LARGEST_FILE = 2_000_000
# Raise it whenever the same input would give other text; a test holds it to the sample's KB.
GENERATOR_VERSION = 2
Parsed = dict[str, tuple[bytes, bytes]]  # by path: the code last seen there, and its facts


def generate(
    root: Path,
    *,
    budget: int = DEFAULT_BUDGET,
    history: tuple[Path, str, str] | None = None,
    parsed: Parsed | None = None,
) -> dict[str, str]:
    """The KB of a plain folder, as file name to text. Nothing around the folder affects it.

    `history` is a git directory, a commit, and the folder's path in that repository. Files that
    change together are read from that commit and its ancestors only. Give calls for similar
    folders the same `parsed`, empty at first, and a file that they share is parsed once.
    """
    from aspect_ci.kb import files
    from aspect_ci.kb.codebase import Codebase
    from aspect_ci.kb.history import committed, pairs
    from aspect_ci.kb.render import render

    if not root.is_dir():
        raise InputError(f"{root} is not a folder, so no KB can be generated for it.")
    # git ignores no file that it tracks, whatever .gitignore says.
    paths = files.walk(root) + (committed(history) if history else [])
    codebase = Codebase(root, files.select(root, paths), parsed)
    found = pairs(history, codebase.files, codebase.main) if history else None
    return render(codebase, budget, found)
