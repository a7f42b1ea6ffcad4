"""A scripted model. No two cells get the same edit, so no stored outcome serves twice."""

import ast
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from aspect_ci.edits import without_each_hunk
from aspect_ci.pipeline.untouched import solution_of
from aspect_ci.records.suite import Task

Texts = dict[str, str]
# mixed: the shares below. inert: edits that change no result. reference: solutions as they are.
Mix = Literal["mixed", "inert", "reference"]
SHARES = {"whole": 12, "without a hunk": 4, "with a function that raises": 3, "with bad syntax": 1}


@dataclass(frozen=True)
class Script:
    """What the model may answer to one task."""

    label: str
    cue: str  # text that only this task's prompts hold
    tree: Path
    kinds: Mapping[str, Texts]


def _decoded(files: Mapping[str, bytes | None]) -> Texts:
    return {path: data.decode() for path, data in files.items() if data is not None}


def _raising(files: Texts, tree: Path) -> Texts:
    """The last function that was there before fails, which breaks the tests of its callers."""

    def functions(text: str) -> list[ast.FunctionDef]:
        return [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]

    for path in reversed(files):
        if path.endswith(".py") and (tree / path).exists():
            known = {node.name for node in functions((tree / path).read_text())}
            if old := [node for node in functions(files[path]) if node.name in known]:
                first, lines = old[-1].body[0], files[path].splitlines(keepends=True)
                lines.insert(first.lineno - 1, f"{' ' * first.col_offset}raise RuntimeError\n")
                return files | {path: "".join(lines)}
    return files


def script_for(task: Task, shown: str = "") -> Script:
    """A task with no solution gets edits to `shown`, or to the first of its files."""
    tree, shown = task.tree.path, shown or next(p for p in task.files if p.endswith(".py"))
    inert = {shown: (tree / shown).read_text()}
    solution = solution_of(task) or {}
    whole = _decoded(solution) or inert
    shorter = [_decoded(less) for _, less in without_each_hunk(solution, tree)]
    edited = next(path for path in whole if path.endswith(".py") and (tree / path).exists())
    damaged = (
        (shorter and shorter[-1]) or inert,
        _raising(whole, tree),
        whole | {edited: f"{whole[edited]}\ndef unfinished(:\n"},
    )
    kinds = dict(zip(SHARES, (whole, *damaged), strict=True)) | {"inert": inert}
    return Script(task.label, task.description.strip(), tree, kinds)


class Model:
    """A `reply` for FakeModels. Equal arguments give equal answers, whichever tool asks."""

    def __init__(
        self,
        scripts: Sequence[Script],
        write: Callable[[Texts, Path], str],
        mix: Mix,
        salt: str,
        kb_cue: str = '<kb file="',
    ) -> None:
        self._scripts, self._write, self._mix = scripts, write, mix
        self._salt, self._kb_cue = salt, kb_cue
        self._asked: Counter[tuple[str, bool]] = Counter()
        self._deck = list(Counter(SHARES).elements())
        random.Random(0).shuffle(self._deck)

    def __call__(self, prompt: str) -> str:
        [(index, script)] = [pair for pair in enumerate(self._scripts) if pair[1].cue in prompt]
        has_kb = self._kb_cue in prompt
        sample = self._asked[script.label, has_kb]
        self._asked[script.label, has_kb] += 1
        cell = f"{self._salt} {script.label} {has_kb} {sample}"
        if self._mix == "reference":
            return f"Answer {cell}.\n\n{self._write(script.kinds['whole'], script.tree)}"
        card = self._deck[(2 * index + has_kb + 7 * sample) % len(self._deck)]
        files = script.kinds[card if self._mix == "mixed" else "inert"]
        marked = {
            path: f"{text}\n# {cell}\n" if path.endswith(".py") else text
            for path, text in files.items()
        }
        return self._write(marked, script.tree)
