"""What the reader is shown. No hidden test or solution is part of it."""

import difflib
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from aspect_ci.common.file_roles import is_code, is_test_file
from aspect_ci.common.store import digest
from aspect_ci.common.text import code_block
from aspect_ci.records.answer import Prompt
from aspect_ci.records.suite import Task
from aspect_ci.rules.replies import prompt_from

MAX_TEXT = 80_000  # characters of a KB or its diff
_WHOLE_FILE = 12_000  # characters: a shorter file is its diff's context
_CONTEXT, _OPENING = 20, 12  # lines, in a longer one
_MOST_FILES, _MOST_TASKS = 160, 150
_SHOWN_BYTES = range(400, 30_000)  # of a file that suits a probe

Kb = Mapping[str, str]


@dataclass(frozen=True)
class RepoView:
    name: str
    layout: str
    sizes: Mapping[str, int]  # of the files of the current code that a probe may show
    tasks: Sequence[Task]
    written: Sequence[str] = ()  # the words of the rules that the user has written


def changed_files(before: Kb, after: Kb) -> list[str]:
    return [path for path in {**before, **after} if before.get(path) != after.get(path)]


def _cut(text: str) -> str:
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}\n[The rest is left out.]"


def _file_diff(path: str, before: Kb, after: Kb) -> str:
    old, new = before.get(path, "").splitlines(), after.get(path, "").splitlines()
    whole = max(len(before.get(path, "")), len(after.get(path, ""))) <= _WHOLE_FILE
    source, target = (path if path in kb else "/dev/null" for kb in (before, after))
    context = len(old) + len(new) if whole else _CONTEXT
    lines = list(difflib.unified_diff(old, new, source, target, n=context, lineterm=""))
    if not whole and old and new:
        lines[2:2] = ["@@ the file's opening @@", *(f" {line}" for line in new[:_OPENING])]
    return "\n".join(lines)


def _files(view: RepoView, kb_paths: Iterable[str], text: str) -> str:
    """Files for probes: those near the KB files or named in the text, then a spread of others."""
    near = tuple(f"{folder}/" for path in kb_paths if (folder := posixpath.dirname(path)))

    def rank(path: str) -> tuple[bool, bool, str]:
        folder = posixpath.dirname(path)
        concerned = path.startswith(near) or bool(folder and f"{folder}/" in text)
        return path not in text, not concerned, digest(path)

    fitting = sorted((p for p, size in view.sizes.items() if size in _SHOWN_BYTES), key=rank)
    source = [p for p in fitting if is_code(p) and not is_test_file(p)][: _MOST_FILES * 5 // 8]
    tests = [p for p in fitting if is_code(p) and is_test_file(p)][: _MOST_FILES // 4]
    others = [p for p in fitting if not is_code(p)][: _MOST_FILES // 8]
    folders: dict[str, list[str]] = {}
    for path in sorted([*source, *tests, *others]):
        folders.setdefault(posixpath.dirname(path) or ".", []).append(posixpath.basename(path))
    return "\n".join(f"{folder}/: {', '.join(names)}" for folder, names in folders.items())


def _about(view: RepoView, kb_paths: Iterable[str], text: str) -> dict[str, str]:
    tasks = [
        f"- {task.id}: {' '.join((task.name or task.description).split())[:140]}"
        for task in view.tasks[:_MOST_TASKS]
    ]
    written = [f"- {' '.join(says.split())[:200]}" for says in view.written]
    return {
        "repo": view.name,
        "layout": view.layout,
        "files": _files(view, kb_paths, text),
        "tasks": "\n".join(tasks) or "There are none.",
        "written": "\n".join(written) or "There are none.",
    }


def edit_prompt(view: RepoView, before: Kb, after: Kb) -> Prompt:
    paths = changed_files(before, after)
    diff = _cut("\n".join(_file_diff(path, before, after) for path in paths))
    about = _about(view, paths, "\n".join(n for n in diff.split("\n") if n.startswith(("+", "-"))))
    return prompt_from("edit", "checks", "repo", text=code_block(diff, "diff"), **about)


def kb_prompt(view: RepoView, kb: Kb) -> Prompt:
    text = _cut("\n\n".join(f"{path}\n{code_block(text)}" for path, text in kb.items()))
    return prompt_from("kb", "checks", "repo", text=text, **_about(view, kb, text))
