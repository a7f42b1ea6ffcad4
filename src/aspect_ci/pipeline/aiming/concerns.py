"""Which tasks an edit concerns, and which start from code that the edit does not describe."""

import posixpath
from collections.abc import Mapping, Sequence
from contextlib import suppress

from aspect_ci.common.file_roles import agent_file, is_instructions
from aspect_ci.common.text import read_text
from aspect_ci.kb.references import WORD, Reference, locate, references_in
from aspect_ci.records.rules import ActiveRule, Edit
from aspect_ci.records.suite import Arm, Repo, Task, Tree
from aspect_ci.rules.patterns import BadPattern, matching_paths
from aspect_ci.rules.reader_prompt import changed_files


def kb_text(repo: Repo, arm: Arm) -> dict[str, str]:
    """By path from the repo's root, where a file lies in it."""

    def place(name: str) -> str:
        inside = posixpath.relpath(f"/_/_/_/{name}", f"/_/_/_/{repo.kb_root or '.'}")
        return name if inside.startswith("../") else inside

    return {place(name): text for name, text in {**arm.kb, **arm.imported}.items()}


class NewNames:
    """The paths and symbols that only the edited text names, and that the current code has."""

    def __init__(self, tree: Tree, before: Mapping[str, str], after: Mapping[str, str]) -> None:
        found: list[Reference] = []
        for path in changed_files(before, after):
            old, new = before.get(path, ""), after.get(path, "")
            old_lines, lines = set(old.split("\n")), new.split("\n")
            gone = set(references_in("\n".join(old_lines.difference(lines))))
            reworded = {reference.name for reference in gone}
            found += [
                reference
                for reference in references_in(new)
                if lines[reference.line - 1] not in old_lines and reference.name not in reworded
            ]
        self._tree = tree
        self._places = {
            n: at for n, at in (locate(tree.path, found) if found else {}).items() if at
        }
        self._references = [reference for reference in found if reference.name in self._places]
        self._lacking: dict[str, str] = {tree.digest: ""}

    @property
    def paths(self) -> list[str]:
        named = (r.name for r in self._references if r.kind == "path")
        return [place for name in named for place in self._places[name]]

    @property
    def symbols(self) -> list[str]:
        return [r.name for r in self._references if r.kind == "symbol"]

    def lacking_in(self, tree: Tree) -> str:
        """One that this tree lacks. Most are where they are today, so few trees are searched."""
        if tree.digest not in self._lacking:
            doubtful = [r for r in self._references if not self._in_place(r, tree)]
            found = locate(tree.path, doubtful) if doubtful else {}
            self._lacking[tree.digest] = next((n for n, at in found.items() if not at), "")
        return self._lacking[tree.digest]

    def _in_place(self, reference: Reference, tree: Tree) -> bool:
        places = self._places[reference.name]
        if reference.kind == "path":
            return any((tree.path / place).exists() for place in places)
        word = reference.name.rpartition(".")[2]
        return any(
            tree.blobs[place] == self._tree.blobs.get(place)
            or word in WORD.findall(read_text(tree.path / place))
            for place in places
            if place in tree.blobs and not (tree.path / place).is_symlink()
        )


def with_places(edit: Edit, names: NewNames, changed: Sequence[str]) -> Edit:
    """Adds what the text names. Nested instruction files concern only their own folders."""
    folders = [
        posixpath.dirname(path) if is_instructions(path) and _is_nested(path) else ""
        for path in changed
    ]
    found: dict[str, object] = {
        "paths": tuple(dict.fromkeys([*filter(None, folders), *edit.paths, *names.paths])),
        "symbols": tuple(dict.fromkeys([*edit.symbols, *names.symbols])),
    }
    if edit.reach == "any" and folders and all(folders):
        found["reach"] = "some"
    return edit.model_copy(update=found)


def _is_nested(path: str) -> bool:
    entry = agent_file(path)
    folder = posixpath.dirname(path)
    return bool(entry and entry.kind == "instructions" and folder and not folder.startswith("."))


def _touches(task: Task, patterns: Sequence[str]) -> bool:
    paths = [*(task.touches.paths or task.files), *task.hidden]
    with suppress(BadPattern):
        return bool(matching_paths(patterns, paths))
    return False


def is_concerned(task: Task, edit: Edit) -> bool:
    words = {word for name in task.touches.symbols for word in name.split(".")}
    named = any(symbol.rpartition(".")[2] in words for symbol in edit.symbols)
    return named or bool(edit.paths and _touches(task, edit.paths))


def tasks_for(rule: ActiveRule, tasks: Sequence[Task]) -> list[Task]:
    """Those that are meant for the rule, then any that work where it holds."""
    meant = [task for task in tasks if task.id in rule.tasks or rule.id in task.rules]
    rest = [task for task in tasks if task not in meant and _touches(task, rule.paths)]
    return [*sorted(meant, key=lambda task: task.is_probe), *rest]
