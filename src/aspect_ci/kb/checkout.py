"""The KB that is kept in a user's checkout.

History can't be part of what `--check` verifies: a shallow clone lacks it, and each commit adds to
it. So it is read once, and from then on the pairs in the written KB stand in for it.
"""

from dataclasses import dataclass
from pathlib import Path

from aspect_ci.common.align import changed_spans
from aspect_ci.common.errors import InputError
from aspect_ci.common.git import GitError, git_text
from aspect_ci.kb import files, history
from aspect_ci.kb.codebase import Codebase
from aspect_ci.kb.languages import language_of
from aspect_ci.kb.render import MARK, render
from aspect_ci.kb.sections import together


@dataclass(frozen=True)
class Built:
    pages: dict[str, str]
    edges: list[tuple[str, str]]
    notes: list[str]


def build(root: Path, out: Path, budget: int, *, check: bool, refresh: bool) -> Built:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give the folder that holds the code.")
    tracked = files.tracked(root)
    codebase = Codebase(root, files.select(root, tracked or files.walk(root)))
    if not codebase.sources and not codebase.skipped:
        raise InputError(
            f"{root} holds no Python, TypeScript, JavaScript, Java or C# file"
            f"{' that git tracks' if tracked else ''}. Give the folder that holds the code."
        )
    notes = _untracked(root) if tracked else []
    pairs = together.read(_written(out / "context.md") or "")
    if refresh or (pairs is None and not check):
        fresh = _history(root, codebase) if tracked else None
        if fresh is None and refresh:
            raise InputError(
                "--refresh-history needs the whole git history. "
                "In a shallow clone, run `git fetch --unshallow` first."
            )
        if fresh is None and tracked:
            notes.append("Files that change together are left out: the git history is not whole.")
        pairs = fresh
    if pairs:
        pairs = [pair for pair in pairs if codebase.files.issuperset(pair)]
    pages = render(codebase, budget, pairs)
    notes += [f"Skipped {path}: it {why}." for path, why in sorted(codebase.skipped.items())]
    return Built(pages, codebase.edges(), notes)


def _history(root: Path, codebase: Codebase) -> list[history.Pair] | None:
    try:
        commit = git_text(root, "rev-parse", "--verify", "HEAD")
    except GitError:
        return None
    top = root / git_text(root, "rev-parse", "--show-cdup")
    prefix = git_text(root, "rev-parse", "--show-prefix")
    return history.pairs((top, commit, prefix), codebase.files, codebase.main)


def _untracked(root: Path) -> list[str]:
    others = files.listed_by_git(root, "ls-files", "-z", "--others", "--exclude-standard")
    code = [path for path in files.select(root, others) if language_of(path)]
    if not code:
        return []
    more = f" and {len(code) - 3} more" if len(code) > 3 else ""
    return [f"Left out until you `git add` them: {', '.join(code[:3])}{more}."]


def _written(path: Path) -> str | None:
    return files.read_text(path.parent, path.name) if path.is_file() else None


def differences(out: Path, pages: dict[str, str]) -> dict[Path, list[str]]:
    """Each page that is stale or missing, with its changed lines."""
    stale: dict[Path, list[str]] = {}
    for name, text in pages.items():
        old = _written(out / name)
        if old != text:
            before, after = (old or "").splitlines(), text.splitlines()
            changed = stale[out / name] = []
            for span in changed_spans(before, after) if old is not None else ():
                changed += [f"-{line}" for line in before[span.old_start : span.old_end]]
                changed += [f"+{line}" for line in after[span.new_start : span.new_end]]
    return stale


def refuse_to_overwrite(out: Path, pages: dict[str, str]) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    for name in pages:
        old = _written(out / name)
        if old and MARK not in old:
            raise InputError(
                f"{out / name} was not written by `aspect-ci kb`, and would be lost. "
                "Move it, or choose another --out."
            )
