"""Chooses the files that a KB may describe."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from aspect_ci.common.git import GitError, git
from aspect_ci.common.text import decode

_VENDORED = {
    *("node_modules", "bower_components", "site-packages", "__pycache__", "__pypackages__"),
    *("_vendor", "vendored", "third_party", "third-party", "thirdparty"),
    *(".venv", ".tox", ".nox", ".eggs", ".yarn", ".next", ".nuxt", ".svelte-kit", ".cache"),
    *(".gradle", ".mvn", ".turbo", ".mypy_cache", ".pytest_cache", ".ruff_cache"),
}
# Also names of business code, so they count only where nothing marks them as the codebase's own.
_VENDORED_OR_OWN = {"vendor", "vendors"}
_OUTPUT = {"dist", "build", "out", "target", "obj", "coverage", "htmlcov"}
_EXAMPLES = re.compile(
    r"(\.[^/]+|bench(marks?)?|demos?|docs?(_src)?|examples?|playground|samples?)/"
)
_MANIFEST = re.compile(
    r"package\.json|pyproject\.toml|setup\.(py|cfg)|pom\.xml|build\.gradle(\.kts)?|.*\.csproj"
)
_NEVER_BUILT = re.compile(r"(?<!\.d)\.ts$|\.(py|java|csproj)$")
_GENERATED_NAME = re.compile(
    r"(_pb2(_grpc)?\.py|[.-](min|bundle|gen|generated)\.[cm]?[jt]sx?"
    r"|\.(g|g\.i|designer|generated)\.cs)$|(^|/)(__generated__|generated)/",
    re.IGNORECASE,
)
_GENERATED_HEADER = re.compile(
    rb"^[ \t]*(#|//|/\*|\*|\"\"\")[\s*/#!-]*(.*@generated\b|<auto-?generated"
    rb"|(this (file|code|class) (is|was|has been) |code )?(auto(matically)?[- ]?)?generated"
    rb" (by|from|using|with|code|file|automatically)\b(?! 'django-admin)"
    rb"|(this (file|code|class) (is|was) )?auto(matically)?[- ]?generated\b"
    rb"|.*generated.*do not (edit|modify))",
    re.IGNORECASE | re.MULTILINE,
)


def is_generated(path: str, code: bytes) -> bool:
    return bool(_GENERATED_NAME.search(path) or generated_header(code))


def generated_header(code: bytes) -> str:
    """The comment line that says a file is generated, and often by what; or ""."""
    found = _GENERATED_HEADER.search(code[:600])
    line = code[found.start(2) : found.start(2) + 160].partition(b"\n")[0] if found else b""
    return decode(line).strip('/*#"!-<> ')


def example_folder(path: str) -> str:
    """The top folder of a path, if its name says that it holds examples or docs; or ""."""
    found = _EXAMPLES.match(path)
    return found[0] if found else ""


def is_tooling(path: str) -> bool:
    """Whether a file helps to build the product, and is no part of it."""
    return path.startswith("scripts/") or ("/" not in path and ".config." in path)


def ancestors(path: str) -> Iterator[str]:
    """The folders that hold `path`, nearest first, ending with the root, ""."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def normalized(content: bytes) -> bytes:
    """The same bytes, whichever line ends git checked the file out with."""
    return content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def read_text(root: Path, path: str) -> str:
    return decode(normalized((root / path).read_bytes()))


def listed_by_git(folder: Path, *args: str) -> list[str]:
    return [os.fsdecode(path) for path in git(folder, *args).split(b"\0") if path]


def tracked(root: Path) -> list[str]:
    """What git tracks under `root`; nothing if it is a plain folder."""
    try:
        return listed_by_git(root, "ls-files", "-z")
    except GitError as error:
        if "not a git repository" in str(error):
            return []
        raise


def walk(root: Path) -> list[str]:
    """The files of a plain folder, by its own .gitignore files and nothing outside it."""
    found = []
    pending: list[tuple[str, list[tuple[str, GitIgnoreSpec]]]] = [("", [])]
    while pending:
        folder, rules = pending.pop()
        with os.scandir(root / folder) as listing:
            entries = {entry.name: entry for entry in listing if not entry.is_symlink()}
        if folder and (".git" in entries or "pyvenv.cfg" in entries):
            continue
        if ".gitignore" in entries and entries[".gitignore"].is_file():
            lines = read_text(root, folder + ".gitignore").splitlines()
            rules = [(folder, _patterns(lines)), *rules]
        for name, entry in entries.items():
            path = folder + name + ("/" if entry.is_dir() else "")
            if name == ".git" or name in _VENDORED or _matches(rules, path):
                continue
            if entry.is_dir():
                pending.append((path, rules))
            else:
                found.append(path)
    return found


def _patterns(lines: Iterable[str]) -> GitIgnoreSpec:
    """Like git, passes over a line that is no pattern."""
    valid = []
    for line in lines:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            continue
        valid.append(line)
    return GitIgnoreSpec.from_lines(valid)


def _matches(rules: list[tuple[str, GitIgnoreSpec]], path: str) -> bool:
    for folder, spec in rules:
        if path.startswith(folder):
            verdict = spec.check_file(path[len(folder) :]).include
            if verdict is not None:
                return verdict
    return False


def select(root: Path, paths: Iterable[str]) -> list[str]:
    """`paths` without links, vendored code, build output and tasks, in a fixed order."""
    real = os.path.realpath(root)
    present = sorted(path for path in set(paths) if _is_plain_file(f"{real}/{path}"))
    folders: dict[str, set[str]] = {"": set()}
    for path in present:
        for folder in ancestors(path):
            known = folder in folders
            folders.setdefault(folder, set()).add(path.rpartition("/")[2])
            path = folder
            if known:
                break
    dropped: set[str] = set()
    for folder in sorted(folders):
        parent = posixpath.dirname(folder)
        if folder and (
            parent in dropped
            or _is_foreign(folder, folders)
            or os.path.islink(f"{real}/{folder}")
            or _is_task_part(folder, folders)
        ):
            dropped.add(folder)
    marked = _marked_in_attributes(root, present)
    return [
        path
        for path in present
        if posixpath.dirname(path) not in dropped
        and posixpath.basename(path).lower() not in ("task.yaml", "task.yml", "solution.patch")
        and not _matches(marked, path)
    ]


def _is_plain_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def _is_foreign(folder: str, folders: dict[str, set[str]]) -> bool:
    parent, _, name = folder.rpartition("/")
    inside = folders[folder]
    if name in _VENDORED or "pyvenv.cfg" in inside:
        return True
    if name not in _OUTPUT and name not in _VENDORED_OR_OWN:
        return False
    if name in _OUTPUT:
        beside_manifest = not parent or any(map(_MANIFEST.fullmatch, folders[parent]))
        return beside_manifest and not any(map(_NEVER_BUILT.search, inside))
    own = {"models.py", "apps.py", "views.py", "router.py", "routes.py"} & inside
    return (
        not own and (name == "vendor" or "static" in folder.split("/")) and "/java/" not in folder
    )


def _is_task_part(folder: str, folders: dict[str, set[str]]) -> bool:
    def holds(place: str, *names: str) -> bool:
        return any(name.lower() in names for name in folders[place])

    parent, _, name = folder.rpartition("/")
    if name.lower() == "hidden":
        return holds(parent, "task.yaml", "task.yml")
    return holds(folder, "task.yaml", "task.yml") and holds(folder, "hidden", "solution.patch")


def _marked_in_attributes(root: Path, paths: list[str]) -> list[tuple[str, GitIgnoreSpec]]:
    """Rules for what .gitattributes calls vendored or generated, the deepest file first."""
    rules = []
    for path in paths:
        if posixpath.basename(path) == ".gitattributes":
            found = re.findall(
                r"^([^\s#]\S*)[^\n]*?[ \t]([-!]?)linguist-(?:vendored|generated)(=false)?",
                read_text(root, path),
                re.MULTILINE,
            )
            lines = [("!" if minus or false else "") + glob for glob, minus, false in found]
            rules.append((path.removesuffix(".gitattributes"), _patterns(lines)))
    return sorted(rules, key=lambda rule: -len(rule[0]))
